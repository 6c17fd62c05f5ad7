//! The little that is read from a store's XML before `object_store` gets it.

use std::borrow::Cow;

use object_store::path::Path;

/// The elements of a listing, each with the element that names it.
const ENTRIES: [(&str, &str); 4] =
    [("Contents", "Key"), ("CommonPrefixes", "Prefix"), ("Blob", "Name"), ("BlobPrefix", "Name")];

/// Of the first element of that name, if it has no attributes.
pub fn text_of<'a>(xml: &'a str, name: &str) -> Option<Cow<'a, str>> {
    let (_, rest) = xml.split_once(&format!("<{name}>"))?;
    quick_xml::escape::unescape(rest.split_once('<')?.0).ok()
}

/// `object_store` refuses a whole listing for one key like `a//b`. No path of Hadoop's leads to such a key, so it is
/// no table's file.
pub fn without_odd_keys(listing: &str) -> String {
    let is_path = |key: Cow<str>| !key.starts_with('/') && Path::parse(key).is_ok();
    ENTRIES.iter().fold(listing.to_owned(), |listing, (entry, name)| {
        let (start, end) = (format!("<{entry}>"), format!("</{entry}>"));
        let kept = listing.split_inclusive(&end).map(|piece| match piece.split_once(&start) {
            Some((before, inside)) if !text_of(inside, name).is_some_and(is_path) => before,
            _ => piece,
        });
        kept.collect()
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_keys_that_no_path_leads_to_are_left_out() {
        let file = |key| format!("<Contents><Key>{key}</Key><Size>1</Size></Contents>");
        let folder = |key| format!("<CommonPrefixes><Prefix>{key}</Prefix></CommonPrefixes>");
        let listing = |entries: &[String]| format!("<R><Prefix>t/</Prefix>{}</R>", entries.concat());
        let (first, second) = (file("t/a &amp; b"), folder("t/p=1/"));
        let odd = [file("t/.."), first.clone(), file("t/a&#x1;"), folder("t//"), second.clone(), folder("/")];
        assert_eq!(super::without_odd_keys(&listing(&odd)), listing(&[first, second]));
    }
}
