//! Decoding the values of one page.

use arrow_array::BinaryViewArray;
use arrow_array::builder::make_view;
use arrow_buffer::{Buffer, NullBuffer};
use parquet::basic::{Encoding, Type};

use super::schema::FileNode;
use super::transcode;
use crate::Result;
use crate::error::{corrupt, unsupported};
use crate::parquet::{rle, uses_dictionary};

/// How a column's values are laid out in the plain encoding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Bit,
    Four,
    Eight,
    Fixed(usize),
    Sized,
}

impl Layout {
    /// `None` for a group.
    pub fn of(leaf: &FileNode) -> Option<Self> {
        Some(match leaf.physical()? {
            Type::BOOLEAN => Self::Bit,
            Type::INT32 | Type::FLOAT => Self::Four,
            Type::INT64 | Type::DOUBLE => Self::Eight,
            Type::INT96 => Self::Fixed(12),
            Type::BYTE_ARRAY => Self::Sized,
            Type::FIXED_LEN_BYTE_ARRAY => Self::Fixed(leaf.width()?),
        })
    }

    pub fn width(self) -> Option<usize> {
        match self {
            Self::Four => Some(4),
            Self::Eight => Some(8),
            Self::Fixed(width) => Some(width),
            Self::Bit | Self::Sized => None,
        }
    }
}

/// Values that are not null, as stored. Floats are their bits.
#[derive(Clone)]
pub enum Values {
    Bit(Vec<u8>),
    Four(Vec<i32>),
    Eight(Vec<i64>),
    /// Arrow's binary views, and the pages that they point into.
    Views(Vec<u128>, Vec<Buffer>),
}

/// Runs the same code on whichever vector there is.
macro_rules! with_vector {
    ($values:expr, $vector:ident => $body:expr) => {
        match $values {
            Values::Bit($vector) => $body,
            Values::Four($vector) => $body,
            Values::Eight($vector) => $body,
            Values::Views($vector, _) => $body,
        }
    };
}
pub(super) use with_vector;

impl Values {
    pub fn with_capacity(layout: Layout, capacity: usize) -> Self {
        match layout {
            Layout::Bit => Self::Bit(Vec::with_capacity(capacity)),
            Layout::Four => Self::Four(Vec::with_capacity(capacity)),
            Layout::Eight => Self::Eight(Vec::with_capacity(capacity)),
            Layout::Fixed(_) | Layout::Sized => Self::Views(Vec::with_capacity(capacity), Vec::new()),
        }
    }

    /// A batch of a column that may have a dictionary, whose page must be its first buffer.
    pub fn using(mut self, dictionary: Option<&Self>) -> Self {
        if let (Self::Views(_, buffers), Some(Self::Views(_, shared))) = (&mut self, dictionary) {
            buffers.clone_from(shared);
        }
        self
    }

    pub fn plain(layout: Layout, bytes: Buffer, count: usize) -> Result<Self> {
        if count > bytes.len().saturating_mul(8).max(1) {
            return Err(cut());
        }
        let mut values = Self::with_capacity(layout, 0);
        Decoder::new(layout, Encoding::PLAIN, bytes, count)?.read(count, None, &mut values)?;
        Ok(values)
    }

    pub fn len(&self) -> usize {
        with_vector!(self, vector => vector.len())
    }
}

/// The array of [`Values::Views`]. Arrow's own check of the views took a ninth of the time of reading lineitem.
#[expect(unsafe_code)]
pub fn strings(views: Vec<u128>, buffers: Vec<Buffer>, nulls: Option<NullBuffer>) -> BinaryViewArray {
    assert!(nulls.as_ref().is_none_or(|nulls| nulls.len() == views.len()));
    debug_assert!(BinaryViewArray::try_new(views.clone().into(), buffers.clone(), None).is_ok());
    // SAFETY: a view is zero, or `Decoder::read` made it from a checked slice of the buffer that it names.
    // A dictionary's views name the first buffer, which `Values::using` puts there.
    unsafe { BinaryViewArray::new_unchecked(views.into(), buffers.into(), nulls) }
}

pub enum Decoder {
    Plain { layout: Layout, bytes: Buffer, offset: usize },
    Indices(rle::Decoder, Vec<u32>),
}

fn cut() -> crate::Error {
    corrupt("a page has fewer values than it claims")
}

impl Decoder {
    /// Rare encodings are turned into the plain one, and booleans into a byte each.
    pub fn new(layout: Layout, kind: Encoding, bytes: Buffer, count: usize) -> Result<Self> {
        let plain = match (kind, layout) {
            _ if count == 0 => bytes,
            _ if uses_dictionary(kind) => {
                let width = *bytes.first().ok_or_else(cut)?;
                return Ok(Self::Indices(rle::Decoder::new(bytes.slice(1), width.into())?, Vec::new()));
            }
            (Encoding::PLAIN, Layout::Bit) => {
                let packed = bytes.get(..count.div_ceil(8)).ok_or_else(cut)?;
                (0..count).map(|bit| packed[bit / 8] >> (bit % 8) & 1).collect()
            }
            (Encoding::PLAIN, _) => bytes,
            (Encoding::RLE, Layout::Bit) if bytes.len() >= 4 => {
                rle::Decoder::new(bytes.slice(4), 1)?.read_bytes(count)?.into()
            }
            (Encoding::DELTA_BINARY_PACKED, Layout::Four) => transcode::deltas(&bytes, count, 4)?.into(),
            (Encoding::DELTA_BINARY_PACKED, Layout::Eight) => transcode::deltas(&bytes, count, 8)?.into(),
            (
                Encoding::DELTA_LENGTH_BYTE_ARRAY | Encoding::DELTA_BYTE_ARRAY,
                Layout::Sized | Layout::Fixed(_),
            ) => {
                transcode::strings(&bytes, count, kind == Encoding::DELTA_BYTE_ARRAY, layout.width())?.into()
            }
            (Encoding::BYTE_STREAM_SPLIT, Layout::Four | Layout::Eight | Layout::Fixed(1..)) => {
                transcode::join_streams(&bytes, layout.width().unwrap_or(1)).into()
            }
            _ => return Err(unsupported(format!("the Parquet encoding {kind} on this column"))),
        };
        Ok(Self::Plain { layout, bytes: plain, offset: 0 })
    }

    pub fn skip(&mut self, count: usize) -> Result<()> {
        match self {
            Self::Indices(indices, _) => indices.skip(count)?,
            Self::Plain { layout: Layout::Sized, bytes, offset } => {
                let (page, mut at) = (bytes.as_slice(), *offset);
                for _ in 0..count {
                    at += 4 + sized_at(page, at)?.len();
                }
                *offset = at;
            }
            Self::Plain { layout, offset, .. } => *offset += count * layout.width().unwrap_or(1),
        }
        Ok(())
    }

    /// Reads one value after skipping each of the gaps.
    pub fn pick(&mut self, gaps: &[usize], dictionary: Option<&Values>, out: &mut Values) -> Result<()> {
        if let Self::Indices(decoder, scratch) = self {
            scratch.clear();
            decoder.pick(gaps, scratch)?;
            return look_up(scratch, dictionary, out);
        }
        gaps.iter().try_for_each(|gap| self.skip(*gap).and_then(|()| self.read(1, None, out)))
    }

    pub fn read(&mut self, count: usize, dictionary: Option<&Values>, out: &mut Values) -> Result<()> {
        let (layout, bytes, offset) = match self {
            Self::Plain { layout, bytes, offset } => (*layout, &*bytes, offset),
            Self::Indices(decoder, scratch) => {
                scratch.resize(scratch.len().max(count), 0);
                decoder.read(&mut scratch[..count])?;
                return look_up(&scratch[..count], dictionary, out);
            }
        };
        let start = *offset;
        let length = if layout == Layout::Sized { 0 } else { count * layout.width().unwrap_or(1) };
        let packed = bytes.get(start..start + length).ok_or_else(cut)?;
        *offset += length;
        match out {
            Values::Bit(out) => out.extend(packed),
            Values::Four(out) => {
                out.extend(packed.as_chunks().0.iter().map(|word| i32::from_le_bytes(*word)))
            }
            Values::Eight(out) => {
                out.extend(packed.as_chunks().0.iter().map(|word| i64::from_le_bytes(*word)))
            }
            Values::Views(views, buffers) => {
                if !buffers.last().is_some_and(|last| last.ptr_eq(bytes)) {
                    buffers.push(bytes.clone());
                }
                let (buffer, page) = (buffers.len() as u32 - 1, bytes.as_slice());
                if let Layout::Fixed(width) = layout {
                    let view = |at: usize| make_view(&page[at..at + width], buffer, at as u32);
                    views.extend((0..count).map(|index| view(start + index * width)));
                    return Ok(());
                }
                let mut at = start;
                for _ in 0..count {
                    let length = sized_at(page, at)?.len();
                    views.push(view_of_sized(page, at, length, buffer));
                    at += 4 + length;
                }
                *offset = at;
            }
        }
        Ok(())
    }
}

#[inline]
fn sized_at(page: &[u8], at: usize) -> Result<&[u8]> {
    let (length, rest) = page.get(at..).and_then(|rest| rest.split_first_chunk()).ok_or_else(cut)?;
    rest.get(..u32::from_le_bytes(*length) as usize).ok_or_else(cut)
}

/// A view starts as a plain value does, with its length and then its first bytes.
#[inline]
fn view_of_sized(page: &[u8], at: usize, length: usize, buffer: u32) -> u128 {
    match page[at..].first_chunk().map(|start| u128::from_le_bytes(*start)) {
        Some(start) if length <= 12 => start & u128::MAX >> (96 - 8 * length),
        Some(start) => u128::from(start as u64) | u128::from(buffer) << 64 | (at as u128 + 4) << 96,
        None => make_view(&page[at + 4..][..length], buffer, at as u32 + 4),
    }
}

fn look_up(indices: &[u32], dictionary: Option<&Values>, out: &mut Values) -> Result<()> {
    fn gather<T: Copy + Default>(indices: &[u32], dictionary: &[T], out: &mut Vec<T>) -> bool {
        let mut all_known = true;
        out.extend(indices.iter().map(|index| {
            dictionary.get(*index as usize).copied().unwrap_or_else(|| {
                all_known = false;
                T::default()
            })
        }));
        all_known
    }
    let all_known = match (dictionary, out) {
        (Some(Values::Bit(dictionary)), Values::Bit(out)) => gather(indices, dictionary, out),
        (Some(Values::Four(dictionary)), Values::Four(out)) => gather(indices, dictionary, out),
        (Some(Values::Eight(dictionary)), Values::Eight(out)) => gather(indices, dictionary, out),
        (Some(Values::Views(dictionary, _)), Values::Views(out, _)) => gather(indices, dictionary, out),
        _ => indices.is_empty(),
    };
    if all_known { Ok(()) } else { Err(corrupt("a page names a value that its dictionary lacks")) }
}
