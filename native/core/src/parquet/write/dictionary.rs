//! Numbers the distinct values of a column chunk in the order in which they come.

/// An open-addressing table. The caller keeps the values, and says when two are the same.
pub struct Numbering {
    /// A value's number plus one, or zero.
    slots: Vec<u32>,
    hashes: Vec<u32>,
}

#[inline]
pub fn mix(low: u64, high: u64) -> u32 {
    let product = u128::from(low ^ 0x243f_6a88_85a3_08d3) * u128::from(high ^ 0x9e37_79b9_7f4a_7c15);
    (((product >> 64) as u64 ^ product as u64).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

impl Default for Numbering {
    fn default() -> Self {
        Self { slots: vec![0; 32], hashes: Vec::new() }
    }
}

impl Numbering {
    pub fn memory_bytes(&self) -> usize {
        size_of::<u32>() * (self.slots.len() + self.hashes.capacity())
    }

    /// The number of the value that `is_same` accepts. A new value gets the next number, and `true`.
    #[inline]
    pub fn number(&mut self, hash: u32, is_same: impl Fn(usize) -> bool) -> (u32, bool) {
        let mut slot = hash as usize;
        loop {
            slot &= self.slots.len() - 1;
            match self.slots[slot].checked_sub(1) {
                Some(number) if is_same(number as usize) => return (number, false),
                Some(_) => slot += 1,
                None => return (self.insert(slot, hash), true),
            }
        }
    }

    fn insert(&mut self, slot: usize, hash: u32) -> u32 {
        self.hashes.push(hash);
        self.slots[slot] = self.hashes.len() as u32;
        // A sparse table seldom needs a second probe, whose branch cannot be predicted.
        if self.hashes.len() * 4 > self.slots.len() {
            self.slots = vec![0; self.slots.len() * 4];
            let mask = self.slots.len() - 1;
            for (hash, number) in self.hashes.iter().zip(1..) {
                let free = (*hash as usize..).find(|slot| self.slots[slot & mask] == 0);
                self.slots[free.expect("the table has room") & mask] = number;
            }
        }
        self.hashes.len() as u32 - 1
    }
}

/// The numbers of integers that lie so close together that their low bits tell them apart.
#[derive(Default)]
pub struct CloseKeys {
    places: Vec<u32>,
    extremes: Option<(i128, i128)>,
    values: usize,
}

impl CloseKeys {
    pub const UNKNOWN: u32 = u32::MAX;
    /// A larger array would not stay in the processor's cache.
    const MAX_PLACES: usize = 1 << 14;

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&self.places[..])
    }

    /// Takes note of `count` more values. `None` if all so far lie too far apart, or are too few to be worth the array.
    pub fn places(&mut self, min: i128, max: i128, count: usize) -> Option<&mut [u32]> {
        let (min, max) = self.extremes.map_or((min, max), |(low, high)| (low.min(min), high.max(max)));
        (self.extremes, self.values) = (Some((min, max)), self.values + count);
        let distance =
            usize::try_from(max.abs_diff(min)).ok().filter(|it| *it < self.values.min(Self::MAX_PLACES))?;
        if distance >= self.places.len() {
            self.places = vec![Self::UNKNOWN; (distance + 1).next_power_of_two()];
        }
        Some(&mut self.places)
    }
}
