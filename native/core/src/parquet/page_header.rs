//! The header before each page. The crate's own is private, hides a page's size until it is unpacked, and is
//! written without a checksum.

use parquet::basic::{Encoding, PageType};
use thrift::protocol::{TCompactOutputProtocol, TInputProtocol, TOutputProtocol, TStructIdentifier, TType};

use super::MAX_PAGE_BYTES;
use super::thrift::{Input, identifier, read_struct};
use crate::Result;
use crate::error::{corrupt, unsupported};

const DATA_FIELD: i16 = 5;
const DICTIONARY_FIELD: i16 = 7;
const DATA_V2_FIELD: i16 = 8;
/// Among [`Encoding`]s, where the crate has it deprecated.
const BIT_PACKED: i32 = 4;

#[derive(Clone, Copy)]
pub struct PageHeader {
    pub kind: PageKind,
    pub unpacked_bytes: usize,
    pub stored_bytes: usize,
    pub crc: Option<u32>,
}

#[derive(Clone, Copy)]
pub enum PageKind {
    Dictionary {
        values: usize,
    },
    Data(DataPage),
    /// One that no reader needs.
    Other,
}

#[derive(Clone, Copy)]
pub struct DataPage {
    pub entries: usize,
    pub encoding: Encoding,
    pub repetitions: Levels,
    pub definitions: Levels,
    pub is_compressed: bool,
}

/// How the levels at the front of a page are stored.
#[derive(Clone, Copy)]
pub enum Levels {
    /// Runs, after their length.
    Prefixed,
    BitPacked,
    /// Runs of this many bytes, which a page of version 2 keeps outside its compressed part.
    Outside(usize),
}

impl PageHeader {
    /// Takes the header off the front of `bytes`.
    pub fn read(bytes: &mut &[u8]) -> Result<Self> {
        let (mut outer, mut inner, mut is_compressed) = (Numbers::default(), Numbers::default(), true);
        read_struct(&mut Input::new(bytes), |input, id, kind| match (id, kind) {
            (DATA_FIELD | DICTIONARY_FIELD | DATA_V2_FIELD, TType::Struct) => {
                read_struct(input, |input, inner_id, kind| match (id, inner_id, kind) {
                    (DATA_V2_FIELD, 7, TType::Bool) => {
                        is_compressed = input.read_bool()?;
                        Ok(true)
                    }
                    _ => inner.take(input, inner_id, kind),
                })?;
                Ok(true)
            }
            _ => outer.take(input, id, kind),
        })?;
        let data = |encoding: i32, [repetitions, definitions]: [Levels; 2]| -> Result<_> {
            let known = Encoding::VARIANTS.iter().find(|known| **known as i32 == encoding);
            let encoding =
                *known.ok_or_else(|| unsupported(format!("the Parquet encoding number {encoding}")))?;
            let entries = inner.count(1)?;
            Ok(PageKind::Data(DataPage { entries, encoding, repetitions, definitions, is_compressed }))
        };
        let levels = |encoding| if encoding == BIT_PACKED { Levels::BitPacked } else { Levels::Prefixed };
        let page_type = outer.get(1)?;
        let kind = match PageType::VARIANTS.iter().find(|known| **known as i32 == page_type) {
            Some(PageType::DATA_PAGE) => data(inner.get(2)?, [inner.get(4)?, inner.get(3)?].map(levels))?,
            Some(PageType::DATA_PAGE_V2) => {
                data(inner.get(4)?, [inner.count(6)?, inner.count(5)?].map(Levels::Outside))?
            }
            Some(PageType::DICTIONARY_PAGE) => PageKind::Dictionary { values: inner.count(1)? },
            _ => PageKind::Other,
        };
        let (unpacked_bytes, stored_bytes) = (outer.count(2)?, outer.count(3)?);
        if unpacked_bytes.max(stored_bytes) > MAX_PAGE_BYTES {
            return Err(corrupt("a page claims to be larger than 1 GiB"));
        }
        Ok(Self { kind, unpacked_bytes, stored_bytes, crc: outer.0[4].map(|crc| crc as u32) })
    }

    /// The bytes at the front of the page that are never compressed.
    pub fn outside_bytes(&self) -> usize {
        match self.kind {
            PageKind::Data(DataPage {
                repetitions: Levels::Outside(first),
                definitions: Levels::Outside(second),
                ..
            }) => first + second,
            _ => 0,
        }
    }
}

/// The 32-bit fields of one struct, by id.
#[derive(Default)]
struct Numbers([Option<i32>; 7]);

impl Numbers {
    fn take(&mut self, input: &mut Input, id: i16, kind: TType) -> Result<bool> {
        let Some(slot) = self.0.get_mut(id as usize).filter(|_| kind == TType::I32) else { return Ok(false) };
        *slot = Some(input.read_i32()?);
        Ok(true)
    }

    fn get(&self, id: usize) -> Result<i32> {
        self.0[id].ok_or_else(|| corrupt("a page's header is incomplete"))
    }

    fn count(&self, id: usize) -> Result<usize> {
        self.get(id)?.try_into().map_err(|_| corrupt("a page's header has a negative size"))
    }
}

/// The header of a dictionary page, or of a data page of version 1, whose stored bytes are `packed`.
pub fn header_for(
    page_type: PageType,
    entries: usize,
    encoding: Encoding,
    unpacked_bytes: usize,
    packed: &[u8],
) -> Result<Vec<u8>> {
    let outer =
        [page_type as i32, unpacked_bytes as i32, packed.len() as i32, crc32fast::hash(packed) as i32];
    let inner = [entries as i32, encoding as i32, Encoding::RLE as i32, Encoding::RLE as i32];
    let (id, inner) = match page_type {
        PageType::DICTIONARY_PAGE => (DICTIONARY_FIELD, &inner[..2]),
        _ => (DATA_FIELD, &inner[..]),
    };
    let mut bytes = Vec::new();
    let mut out = TCompactOutputProtocol::new(&mut bytes);
    for (numbers, nested) in [(&outer[..], Some(id)), (inner, None)] {
        out.write_struct_begin(&TStructIdentifier::new(""))?;
        for (id, number) in (1..).zip(numbers) {
            out.write_field_begin(&identifier(id, TType::I32))?;
            out.write_i32(*number)?;
        }
        nested.map(|id| out.write_field_begin(&identifier(id, TType::Struct))).transpose()?;
    }
    (0..2).try_for_each(|_| out.write_field_stop())?;
    Ok(bytes)
}
