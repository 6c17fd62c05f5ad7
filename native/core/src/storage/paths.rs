//! Storage paths, and the URI references that stand for them in the log.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

/// What `java.net.URI` quotes in a path.
const QUOTED: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

pub fn join(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.trim_end_matches('/'))
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some((folder, _))
            if folder.len() == scheme(path).map_or(0, str::len) + 1 && folder.ends_with(':') =>
        {
            &path[..=folder.len()]
        }
        Some((folder, _)) => folder,
        None => path,
    }
}

pub fn scheme(path: &str) -> Option<&str> {
    let end = path.find(|c: char| !(c.is_ascii_alphanumeric() || "+-.".contains(c)))?;
    (end > 0 && path[end..].starts_with(":/")).then(|| &path[..end])
}

/// The scheme and authority of a path.
pub fn origin(path: &str) -> &str {
    let after_scheme = scheme(path).map_or(0, |scheme| scheme.len() + 1);
    match path[after_scheme..].strip_prefix("//") {
        Some(rest) => &path[..after_scheme + 2 + rest.find('/').unwrap_or(rest.len())],
        None => &path[..after_scheme],
    }
}

/// What follows the origin.
pub fn within_origin(path: &str) -> &str {
    &path[origin(path).len()..]
}

/// Without empty parts, `.` and `..`, as Hadoop makes it.
pub fn normal(path: &str) -> String {
    let mut parts = Vec::new();
    for part in within_origin(path).split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    format!("{}/{}", origin(path), parts.join("/"))
}

/// The one storage path that all spellings of a logged path share.
pub fn resolve(root: &str, logged: &str) -> String {
    let path = percent_decode_str(logged).decode_utf8_lossy();
    match scheme(logged) {
        Some(scheme) => match path[scheme.len()..].strip_prefix(":///") {
            Some(rest) => format!("{scheme}:/{rest}"),
            None => path.into_owned(),
        },
        None if path.starts_with('/') => format!("{}{path}", origin(root)),
        None => join(root, path.trim_start_matches("./")),
    }
}

/// How the log spells a storage path.
pub fn encode(path: &str) -> String {
    let mut encoded = String::with_capacity(path.len());
    for character in path.chars() {
        if character.is_ascii() || character.is_whitespace() || character.is_control() {
            encoded.extend(utf8_percent_encode(character.encode_utf8(&mut [0; 4]), QUOTED));
        } else {
            encoded.push(character);
        }
    }
    encoded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_file_resolve_alike() {
        for logged in ["a%20b/x+y", "/t/a%20b/x+y", "file:/t/a%20b/x+y", "file:///t/a%20b/x+y", "./a b/x+y"] {
            assert_eq!(resolve("file:/t", logged), "file:/t/a b/x+y");
        }
        assert_eq!(resolve("s3a://bucket/t", "/other/f"), "s3a://bucket/other/f");
    }

    #[test]
    fn a_path_is_decoded_once() {
        assert_eq!(encode("k=a%3Ab c/é"), "k=a%253Ab%20c/é");
        assert_eq!(resolve("file:/t%20", "k=a%253Ab%20c"), "file:/t%20/k=a%3Ab c");
    }

    #[test]
    fn the_parent_of_a_top_folder_is_the_root() {
        assert_eq!(parent("file:/t/x"), "file:/t");
        assert_eq!(parent("file:/t"), "file:/");
        assert_eq!(parent("file:/D:/lake"), "file:/D:");
        assert_eq!(parent("s3a://bucket/t"), "s3a://bucket");
    }

    #[test]
    fn a_normal_path_has_no_detours() {
        assert_eq!(normal("hdfs://name:8020/t//./a/../f/"), "hdfs://name:8020/t/f");
    }
}
