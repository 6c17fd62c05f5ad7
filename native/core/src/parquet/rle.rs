//! The hybrid of repeated and bit-packed runs that holds levels and dictionary indices.

use arrow_buffer::Buffer;

use super::cursor::{Cursor, put_varint};
use crate::Result;
use crate::error::corrupt;

pub fn bit_width(max: u32) -> usize {
    (u32::BITS - max.leading_zeros()) as usize
}

/// The `width` bits, at most 57, that start at `bit`. Bits past the end are zero.
#[inline]
pub fn bits_at(bytes: &[u8], bit: usize, width: usize) -> u64 {
    let rest = bytes.get(bit / 8..).unwrap_or_default();
    let word = match rest.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => rest.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)),
    };
    word >> (bit % 8) & ((1 << width) - 1)
}

/// Unpacks whole groups of eight for as long as `bytes` has room to read a word past each.
fn unpack_groups<const WIDTH: usize>(bytes: &[u8], out: &mut [u32]) -> usize {
    let mut done = 0;
    for group in out.as_chunks_mut::<8>().0 {
        let Some(packed) = bytes.get(done / 8 * WIDTH..).and_then(|rest| rest.get(..WIDTH + 8)) else {
            break;
        };
        *group = std::array::from_fn(|index| bits_at(packed, index * WIDTH, WIDTH) as u32);
        done += 8;
    }
    done
}

/// Fills `out` with the packed values from number `first` on.
fn unpack(bytes: &[u8], width: usize, first: usize, out: &mut [u32]) {
    let one_by_one = |first: usize, out: &mut [u32]| {
        (first..).zip(out).for_each(|(index, value)| *value = bits_at(bytes, index * width, width) as u32);
    };
    let (head, body) = out.split_at_mut((first.wrapping_neg() % 8).min(out.len()));
    one_by_one(first, head);
    let first = first + head.len();
    let aligned = bytes.get(first / 8 * width..).unwrap_or_default();
    macro_rules! by_width {
        ($($width:literal)*) => {
            match width { $($width => unpack_groups::<$width>(aligned, body),)* _ => 0 }
        };
    }
    let done = by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20);
    one_by_one(first + done, &mut body[done..]);
}

enum Run {
    Repeated(u32),
    Packed { offset: usize, next: usize },
}

pub struct Decoder {
    bytes: Buffer,
    width: usize,
    next_header: usize,
    run: Run,
    left: usize,
}

impl Decoder {
    pub fn new(bytes: Buffer, width: usize) -> Result<Self> {
        if width > 32 {
            return Err(corrupt("a page has an impossible bit width"));
        }
        Ok(Self { bytes, width, next_header: 0, run: Run::Repeated(0), left: 0 })
    }

    fn start_run(&mut self) -> Result<()> {
        while self.left == 0 {
            let mut input = Cursor::new(self.bytes.get(self.next_header..).unwrap_or_default());
            let header = input.varint()? as u32 as usize;
            let offset = self.bytes.len() - input.rest.len();
            if header.is_multiple_of(2) {
                let value = input.take(self.width.div_ceil(8))?;
                (self.run, self.left) = (Run::Repeated(bits_at(value, 0, 32) as u32), header / 2);
                self.next_header = offset + value.len();
            } else {
                // The last group may be cut short of its padding.
                let present = (input.rest.len() * 8).checked_div(self.width).unwrap_or(usize::MAX);
                (self.run, self.left) = (Run::Packed { offset, next: 0 }, present.min(header / 2 * 8));
                self.next_header = offset + header / 2 * self.width;
            }
        }
        Ok(())
    }

    fn advance(&mut self, count: usize) {
        self.left -= count;
        if let Run::Packed { next, .. } = &mut self.run {
            *next += count;
        }
    }

    /// Whether the next `count` values are one run of `value`.
    pub fn repeats(&mut self, value: u32, count: usize) -> Result<bool> {
        self.start_run()?;
        Ok(self.left >= count && matches!(self.run, Run::Repeated(found) if found == value))
    }

    pub fn read(&mut self, mut out: &mut [u32]) -> Result<()> {
        while !out.is_empty() {
            self.start_run()?;
            let (now, later) = out.split_at_mut(self.left.min(out.len()));
            match self.run {
                Run::Repeated(value) => now.fill(value),
                Run::Packed { offset, next } => unpack(&self.bytes[offset..], self.width, next, now),
            }
            self.advance(now.len());
            out = later;
        }
        Ok(())
    }

    /// Appends one value after skipping each of the gaps.
    pub fn pick(&mut self, gaps: &[usize], out: &mut Vec<u32>) -> Result<()> {
        for &gap in gaps {
            if gap < self.left {
                self.advance(gap);
            } else {
                self.skip(gap)?;
                self.start_run()?;
            }
            out.push(match self.run {
                Run::Repeated(value) => value,
                Run::Packed { offset, next } => {
                    bits_at(&self.bytes, offset * 8 + next * self.width, self.width) as u32
                }
            });
            self.advance(1);
        }
        Ok(())
    }

    pub fn read_bytes(&mut self, count: usize) -> Result<Vec<u8>> {
        let (mut out, mut wide) = (Vec::new(), [0; 1024]);
        while out.len() < count {
            let wide = &mut wide[..(count - out.len()).min(1024)];
            self.read(wide)?;
            out.extend(wide.iter().map(|value| *value as u8));
        }
        Ok(out)
    }

    pub fn skip(&mut self, mut count: usize) -> Result<()> {
        while count > 0 {
            self.start_run()?;
            let step = self.left.min(count);
            self.advance(step);
            count -= step;
        }
        Ok(())
    }
}

pub fn put_repeated(out: &mut Vec<u8>, value: u32, count: usize, width: usize) {
    put_varint(out, count as u64 * 2);
    out.extend(&value.to_le_bytes()[..width.div_ceil(8)]);
}

fn put_packed<T: Copy + Into<u32>>(out: &mut Vec<u8>, values: &[T], width: usize) {
    if values.is_empty() {
        return;
    }
    put_varint(out, values.len().div_ceil(8) as u64 * 2 + 1);
    let end = out.len() + values.len().div_ceil(8) * width;
    let (mut word, mut used) = (0u64, 0);
    for value in values {
        word |= u64::from((*value).into()) << used;
        used += width;
        if used >= 32 {
            out.extend_from_slice(&(word as u32).to_le_bytes());
            (word, used) = (word >> 32, used - 32);
        }
    }
    out.extend_from_slice(&word.to_le_bytes());
    out.resize(end, 0);
}

pub fn encode<T: Copy + PartialEq + Into<u32>>(out: &mut Vec<u8>, values: &[T], width: usize) {
    // A shorter repeat saves less than the two headers that it costs.
    let worthwhile = (32 / width.max(1)).max(8);
    let (mut written, mut group) = (0, 0);
    while group + worthwhile <= values.len() {
        let value = values[group];
        let is_candidate = values[group + worthwhile - 1] == value;
        let length =
            if is_candidate { values[group..].iter().take_while(|v| **v == value).count() } else { 0 };
        if length < worthwhile {
            group += 8;
            continue;
        }
        put_packed(out, &values[written..group], width);
        put_repeated(out, value.into(), length, width);
        group += length;
        written = group;
    }
    put_packed(out, &values[written..], width);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_mix_of_reads_picks_and_skips_sees_what_was_encoded() {
        let mut random = fastrand::Rng::with_seed(1);
        for width in 0..=32 {
            let mut values = Vec::new();
            while values.len() < 2000 {
                let length = if random.u8(..20) == 0 { random.usize(..100) } else { 1 };
                values.extend(std::iter::repeat_n(random.u64(..1 << width) as u32, length));
            }
            let mut bytes = Vec::new();
            encode(&mut bytes, &values, width);
            let (mut decoder, mut rest) = (Decoder::new(bytes.into(), width).unwrap(), &values[..]);
            while let Some(expected) = rest.split_off(..random.usize(1..90)) {
                let mut found = vec![0; expected.len()];
                if random.bool() {
                    decoder.skip(found.len()).unwrap();
                } else if random.bool() {
                    decoder.pick(&[expected.len() - 1], &mut found).unwrap();
                    assert_eq!(found.last(), expected.last(), "width {width}");
                } else {
                    decoder.read(&mut found).unwrap();
                    assert_eq!(found, expected, "width {width}");
                }
            }
        }
    }
}
