//! Operations on strings. Those that count characters doubt a string that is not UTF-8.

use arrow_array::BinaryViewArray;
use arrow_buffer::BooleanBuffer;
use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};
use memchr::memmem::Finder;

use super::vector::Computed;
use super::{Integers, Values};
use crate::{kernels, repeats};

/// A search is quick only over a long run of bytes, so it goes this far past a string into the next ones of its page.
const BYTES_AHEAD: usize = 512;

/// Whether a view holds its whole string, so that equal strings have equal views.
pub fn is_inline(view: u128) -> bool {
    view as u32 <= MAX_INLINE_VIEW_LEN
}

/// Parts that a string must have in order, with anything between them.
pub struct Pattern {
    prefix: Vec<u8>,
    inner: Vec<Finder<'static>>,
    suffix: Vec<u8>,
}

impl Pattern {
    pub fn new(mut parts: Vec<Vec<u8>>) -> Self {
        let suffix = parts.pop().unwrap_or_default();
        let inner = parts.iter().skip(1).map(|part| Finder::new(part).into_owned()).collect();
        Self { prefix: parts.into_iter().next().unwrap_or_default(), inner, suffix }
    }

    pub fn matches(&self, strings: &BinaryViewArray) -> BooleanBuffer {
        let longest = self.inner.iter().max_by_key(|part| part.needle().len());
        // In this buffer, the longest part starts nowhere in this range.
        let (mut searched, mut clear) = (0, 0..0);
        repeats::passing(strings, |row| {
            let view = strings.views()[row];
            if let Some(part) = longest.filter(|_| !is_inline(view)) {
                let ByteView { length, buffer_index, offset, .. } = view.into();
                let (start, needle) = (offset as usize, part.needle().len());
                let Some(last) = (length as usize).checked_sub(needle).map(|spare| start + spare) else {
                    return false;
                };
                if buffer_index != searched || start < clear.start || last >= clear.end {
                    let rest = &strings.data_buffers()[buffer_index as usize][start..];
                    let window = &rest[..rest.len().min(length as usize + BYTES_AHEAD)];
                    let found = part.find(window).unwrap_or(window.len() - needle + 1);
                    (searched, clear) = (buffer_index, start..start + found);
                }
                if last < clear.end {
                    return false;
                }
            }
            self.matches_one(strings.value(row))
        })
    }

    fn matches_one(&self, text: &[u8]) -> bool {
        let between =
            text.strip_prefix(&self.prefix[..]).and_then(|rest| rest.strip_suffix(&self.suffix[..]));
        let after = |rest: &'_ [u8], part: &Finder| part.find(rest).map(|at| at + part.needle().len());
        between.is_some_and(|between| {
            self.inner.iter().try_fold(0, |done, part| Some(done + after(&between[done..], part)?)).is_some()
        })
    }
}

pub fn substring(strings: &BinaryViewArray, start: usize, length: usize) -> Computed {
    let boundary = |text: &str, at: usize| text.char_indices().nth(at).map_or(text.len(), |(byte, _)| byte);
    let parts = repeats::map(strings, |row| {
        let rest = str::from_utf8(strings.value(row)).map(|text| &text[boundary(text, start)..]).ok()?;
        Some(&rest.as_bytes()[..boundary(rest, length)])
    });
    let values = BinaryViewArray::from_iter_values(parts.iter().map(|part| part.unwrap_or_default()));
    (Values::Bytes(values), Some(kernels::passing(&parts, |part| part.is_none())))
}

pub fn character_count(strings: &BinaryViewArray) -> Computed {
    let counts = repeats::map(strings, |row| match strings.value(row) {
        bytes if bytes.is_ascii() => bytes.len() as i64,
        bytes => str::from_utf8(bytes).map_or(-1, |text| text.chars().count() as i64),
    });
    let doubts = kernels::passing(&counts, |count| count < 0);
    (Values::Whole(Integers::narrow(counts.into())), Some(doubts))
}

pub fn byte_count(strings: &BinaryViewArray) -> Values {
    Values::Whole(Integers::narrow(strings.lengths().map(i64::from).collect()))
}

#[cfg(test)]
mod tests {
    use arrow_array::UInt32Array;
    use arrow_array::cast::AsArray;

    use super::*;

    fn is_like(text: &[u8], pattern: &[u8]) -> bool {
        match pattern.split_first() {
            None => text.is_empty(),
            Some((b'%', rest)) => (0..=text.len()).any(|skipped| is_like(&text[skipped..], rest)),
            Some((byte, rest)) => text.first() == Some(byte) && is_like(&text[1..], rest),
        }
    }

    #[test]
    fn a_search_ahead_never_matches_across_strings_or_misses_one() {
        for seed in 0..200 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let mut word = |letters: &[u8], longest: usize| -> Vec<u8> {
                (0..rng.usize(..=longest)).map(|_| letters[rng.usize(..letters.len())]).collect()
            };
            let pattern = [word(b"ab", 1), word(b"abc%", 8), word(b"ab", 1)].join(&b'%');
            let in_order = BinaryViewArray::from_iter_values((0..100).map(|_| word(b"abc", 40)));
            let picks = UInt32Array::from_iter_values((0..100).map(|_| rng.u32(..100)));
            let shuffled = arrow_select::take::take(&in_order, &picks, None).unwrap();
            let parts = Pattern::new(pattern.split(|byte| *byte == b'%').map(Vec::from).collect());
            for strings in [&in_order, shuffled.as_binary_view()] {
                let expected = strings.bytes_iter().map(|text| is_like(text, &pattern));
                assert!(parts.matches(strings).iter().eq(expected), "seed {seed}");
            }
        }
    }
}
