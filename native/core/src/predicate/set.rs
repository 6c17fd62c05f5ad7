//! The values of an IN, which may be the million keys of a join.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use arrow_buffer::BooleanBuffer;
use foldhash::HashSet;

use super::Value;
use crate::kernels;

/// A bitmap may always have this many bits, and beyond them take as much memory as the list.
const FREE_BITS: u64 = 1 << 23;
/// A search through so few strings is quicker than hashing one.
const MAX_SEARCHED: usize = 8;

/// Sorted and distinct. Copies share the values, and the indexes that are built when rows are first tested.
#[derive(Clone, Debug)]
pub struct ValueSet(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    sorted: Vec<Value>,
    numbers: OnceLock<Numbers>,
    strings: OnceLock<HashSet<Box<[u8]>>>,
}

#[derive(Debug)]
enum Numbers {
    /// The last word is zero, and stands for all that lies outside.
    Bitmap {
        first: i64,
        words: Vec<u64>,
    },
    Hashed(HashSet<i64>),
}

impl FromIterator<Value> for ValueSet {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        let mut sorted = Vec::from_iter(values);
        sorted.sort_unstable();
        sorted.dedup();
        Self(Arc::new(Shared { sorted, numbers: OnceLock::new(), strings: OnceLock::new() }))
    }
}

impl Deref for ValueSet {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0.sorted
    }
}

impl PartialEq for ValueSet {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl ValueSet {
    pub(super) fn has_numbers<T: Copy>(&self, values: &[T], rank: impl Fn(T) -> i64) -> BooleanBuffer {
        match self.0.numbers.get_or_init(|| self.index_numbers()) {
            Numbers::Bitmap { first, words } => kernels::passing(values, |value| {
                let at = rank(value).wrapping_sub(*first) as u64;
                let word = words[(at / 64).min(words.len() as u64 - 1) as usize];
                word >> (at % 64) & 1 == 1
            }),
            Numbers::Hashed(known) => kernels::passing(values, |value| known.contains(&rank(value))),
        }
    }

    pub(super) fn has_bytes(&self, bytes: &[u8]) -> bool {
        let mut strings = self.iter().filter_map(Value::bytes);
        if self.len() <= MAX_SEARCHED {
            return strings.any(|known| known == bytes);
        }
        self.0.strings.get_or_init(|| strings.map(Box::from).collect()).contains(bytes)
    }

    fn index_numbers(&self) -> Numbers {
        let numbers = || self.iter().filter_map(|value| i64::try_from(value.number()?).ok());
        let (first, last) = (numbers().next().unwrap_or(0), numbers().next_back().unwrap_or(0));
        if last.abs_diff(first) > FREE_BITS + 8 * size_of_val(&self[..]) as u64 {
            return Numbers::Hashed(numbers().collect());
        }
        let mut words = vec![0; last.abs_diff(first) as usize / 64 + 2];
        numbers()
            .map(|number| number.abs_diff(first) as usize)
            .for_each(|at| words[at / 64] |= 1 << (at % 64));
        Numbers::Bitmap { first, words }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Scalar;

    #[test]
    fn a_set_has_just_its_numbers_however_they_are_spread() {
        for seed in 0..300 {
            let random = &mut fastrand::Rng::with_seed(seed);
            let (center, shift) = ([0, i64::MIN, i64::MAX][random.usize(..3)], random.u32(..64));
            let count = random.usize(..40);
            let mut number = || center.saturating_add(random.i64(..) >> shift);
            let listed: Vec<_> = (0..count).map(|_| number()).collect();
            let near = listed.iter().flat_map(|number| [0, 1, -64, 64].map(|by| number.wrapping_add(by)));
            let asked: Vec<_> = near.chain((0..70).map(|_| number())).collect();
            let set: ValueSet = listed.iter().map(|number| Scalar::Number((*number).into())).collect();
            let expected = asked.iter().map(|number| listed.contains(number));
            assert!(set.has_numbers(&asked, |number| number).iter().eq(expected), "seed {seed}");
        }
    }
}
