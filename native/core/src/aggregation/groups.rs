//! Numbers the distinct keys, from zero and in the order in which they first appear.
//!
//! Hash tables hold the numbers. Small integers and short strings find theirs in a cache first.

use std::hash::Hash;

use arrow_array::Array;
use foldhash::HashMap;

use crate::Result;
use crate::expression::{Digits, Values, Vector, is_inline, mismatch};
use crate::repeats::place_of;

/// A larger array would not stay in the processor's cache.
const MAX_DIRECT_BITS: u32 = 16;
const SHORT_STRING_BITS: u32 = 10;
const UNKNOWN: u32 = u32::MAX;

/// Each key column is numbered alone, and then together with the numbers of the columns before it.
pub struct Groups {
    columns: Vec<Numbering>,
    pairs: Vec<Numbering>,
}

impl Groups {
    pub fn new(keys: usize) -> Self {
        let numberings = |count| std::iter::repeat_with(Numbering::default).take(count).collect();
        Self { columns: numberings(keys), pairs: numberings(keys.saturating_sub(1)) }
    }

    pub fn count(&self) -> usize {
        self.pairs.last().or(self.columns.first()).map_or(1, |last| last.known.count as usize)
    }

    pub fn bytes(&self) -> usize {
        self.columns.iter().chain(&self.pairs).map(Numbering::bytes).sum()
    }

    /// The group of each row. `None` if there are no keys.
    pub fn number(&mut self, keys: &[Vector]) -> Result<Option<Vec<u32>>> {
        let mut columns = self.columns.iter_mut().zip(keys).map(|(numbering, key)| numbering.of_column(key));
        let Some(first) = columns.next().transpose()? else { return Ok(None) };
        let all = columns
            .zip(&mut self.pairs)
            .try_fold(first, |before, (next, pairs)| next.map(|next| pairs.of_pairs(before, next)));
        all.map(|all| Some(all.numbers))
    }
}

struct Numbered {
    numbers: Vec<u32>,
    /// No number has more.
    bits: u32,
}

#[derive(Default)]
struct Numbering {
    known: Known,
    /// The numbers of keys that are their own places, by how many bits each of their two parts has.
    direct: (Vec<u32>, [u32; 2]),
    /// The last view that hashed to each place, and its number.
    short_strings: Vec<(u128, u32)>,
}

impl Numbering {
    fn bytes(&self) -> usize {
        self.known.bytes() + size_of_val(&self.direct.0[..]) + size_of_val(&self.short_strings[..])
    }

    fn of_column(&mut self, key: &Vector) -> Result<Numbered> {
        let known = &mut self.known;
        let numbers = match &key.values {
            Values::Flags(flags) => known.each(key, |known, row| known.of_narrow(flags.value(row).into())),
            Values::Whole(whole) => match &whole.digits {
                Digits::Narrow(numbers) => {
                    // One more for the sign.
                    let bits = (u128::BITS - whole.magnitude.leading_zeros() + 1).max(self.direct.1[0]);
                    let numbers = &numbers[..];
                    match direct(&mut self.direct, [bits, 0]) {
                        Some(places) => known.each(key, |known, row| {
                            let place = &mut places[numbers[row] as usize & (places.len() - 1)];
                            cached(place, || known.of_narrow(numbers[row]))
                        }),
                        None => known.each(key, |known, row| known.of_narrow(numbers[row])),
                    }
                }
                // Another batch may have the same number among narrow ones.
                Digits::Wide(numbers) => known.each(key, |known, row| match numbers[row].try_into() {
                    Ok(number) => known.of_narrow(number),
                    Err(_) => look_up(&mut known.wide, numbers[row], &mut known.count),
                }),
            },
            Values::Bytes(strings) => {
                self.short_strings.resize(1 << SHORT_STRING_BITS, (u128::MAX, UNKNOWN));
                let (views, places) = (&strings.views()[..strings.len()], &mut self.short_strings[..]);
                known.each(key, |known, row| {
                    let view = views[row];
                    match &mut places[place_of(view, SHORT_STRING_BITS)] {
                        (last, number) if *last == view => *number,
                        _ if !is_inline(view) => known.of_long(strings.value(row)),
                        place => {
                            *place = (view, look_up(&mut known.wide, view as i128, &mut known.count));
                            place.1
                        }
                    }
                })
            }
            Values::Reals(_) => return Err(mismatch()),
        };
        Ok(self.known.numbered(numbers))
    }

    fn of_pairs(&mut self, mut first: Numbered, second: Numbered) -> Numbered {
        let pairs = first.numbers.iter_mut().zip(second.numbers);
        let mut number = |a: u32, b: u32| self.known.of_narrow(i64::from(a) << 32 | i64::from(b));
        match direct(&mut self.direct, [first.bits, second.bits]) {
            Some(places) => {
                pairs.for_each(|(a, b)| {
                    *a = cached(&mut places[(*a << second.bits | b) as usize], || number(*a, b))
                });
            }
            None => pairs.for_each(|(a, b)| *a = number(*a, b)),
        }
        self.known.numbered(first.numbers)
    }
}

/// The places for keys of these sizes, unless they are too many. They start empty whenever the sizes change.
fn direct((places, sizes): &mut (Vec<u32>, [u32; 2]), bits: [u32; 2]) -> Option<&mut [u32]> {
    let total = Some(bits[0] + bits[1]).filter(|total| *total <= MAX_DIRECT_BITS)?;
    if *sizes != bits || places.is_empty() {
        (*places, *sizes) = (vec![UNKNOWN; 1 << total], bits);
    }
    Some(places)
}

#[inline]
fn cached(place: &mut u32, number: impl FnOnce() -> u32) -> u32 {
    if *place == UNKNOWN {
        *place = number();
    }
    *place
}

#[derive(Default)]
struct Known {
    narrow: HashMap<i64, u32>,
    /// Also the views of short strings.
    wide: HashMap<i128, u32>,
    long: HashMap<Box<[u8]>, u32>,
    long_bytes: usize,
    null: Option<u32>,
    count: u32,
}

impl Known {
    fn bytes(&self) -> usize {
        fn of<K>(map: &HashMap<K, u32>) -> usize {
            map.capacity() * size_of::<(K, u32)>() / 4 * 5
        }
        of(&self.narrow) + of(&self.wide) + of(&self.long) + self.long_bytes
    }

    fn numbered(&self, numbers: Vec<u32>) -> Numbered {
        Numbered { numbers, bits: self.count.next_power_of_two().ilog2() }
    }

    #[inline]
    fn each(&mut self, key: &Vector, mut number: impl FnMut(&mut Self, usize) -> u32) -> Vec<u32> {
        let mut numbers = vec![0; key.rows()];
        for (row, found) in numbers.iter_mut().enumerate() {
            *found = match &key.nulls {
                Some(nulls) if nulls.is_null(row) => *self.null.get_or_insert_with(|| next(&mut self.count)),
                _ => number(self, row),
            };
        }
        numbers
    }

    #[inline]
    fn of_narrow(&mut self, number: i64) -> u32 {
        look_up(&mut self.narrow, number, &mut self.count)
    }

    fn of_long(&mut self, bytes: &[u8]) -> u32 {
        self.long.get(bytes).copied().unwrap_or_else(|| {
            self.long_bytes += bytes.len();
            look_up(&mut self.long, bytes.into(), &mut self.count)
        })
    }
}

#[inline]
fn look_up<K: Eq + Hash>(numbers: &mut HashMap<K, u32>, key: K, count: &mut u32) -> u32 {
    #[cold]
    fn insert<K: Eq + Hash>(numbers: &mut HashMap<K, u32>, key: K, count: &mut u32) -> u32 {
        *numbers.entry(key).or_insert(next(count))
    }
    numbers.get(&key).copied().unwrap_or_else(|| insert(numbers, key, count))
}

fn next(count: &mut u32) -> u32 {
    std::mem::replace(count, *count + 1)
}

#[cfg(test)]
mod tests {
    use arrow_array::BinaryViewArray;
    use arrow_buffer::NullBuffer;

    use super::*;
    use crate::expression::Integers;

    #[test]
    fn keys_keep_their_numbers_while_their_sizes_change_from_batch_to_batch() {
        for seed in 0..60 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let width = rng.usize(1..4);
            let (mut groups, mut expected) = (Groups::new(width), HashMap::default());
            for _ in 0..12 {
                let mut column = || {
                    let (reach, factor) =
                        (1 << rng.u32(..9), [1, 1, 1, 255, 1 << 40, 1 << 70][rng.usize(..6)]);
                    let key = |_| (rng.u8(..9) > 0).then(|| rng.i128(-reach..=reach) * factor);
                    (0..200).map(key).collect::<Vec<_>>()
                };
                let columns: Vec<_> = (0..width).map(|_| column()).collect();
                let vector = |(at, keys): (usize, &Vec<Option<i128>>)| {
                    let present = keys.iter().map(|key| key.unwrap_or(3));
                    let values = if (at as u64 + seed).is_multiple_of(3) {
                        Values::Bytes(BinaryViewArray::from_iter_values(present.map(|key| key.to_string())))
                    } else {
                        Values::Whole(Integers::wide(present.collect()))
                    };
                    Vector::new(values, Some(keys.iter().map(Option::is_some).collect::<NullBuffer>()))
                };
                let found = groups.number(&columns.iter().enumerate().map(vector).collect::<Vec<_>>());
                for (row, found) in found.unwrap().unwrap().into_iter().enumerate() {
                    let (key, count) = (Vec::from_iter(columns.iter().map(|keys| keys[row])), expected.len());
                    assert_eq!(found as usize, *expected.entry(key).or_insert(count), "seed {seed}");
                }
            }
        }
    }
}
