//! Thrift's compact protocol, in which Parquet stores its metadata.

use crate::Result;
use crate::error::corrupt;

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const LIST: u8 = 9;
pub const STRUCT: u8 = 12;
const MAX_DEPTH: usize = 32;

/// Reads bytes from the front of a slice.
pub struct Cursor<'a> {
    pub rest: &'a [u8],
    /// How much more memory lists may take. One byte can claim to be a large empty struct.
    allowance: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, allowance: bytes.len().saturating_mul(64).min(1 << 31) }
    }

    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(|| corrupt("the data ends too early"))
    }

    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn varint(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(corrupt("a number is too long"))
    }

    pub fn zigzag(&mut self) -> Result<i64> {
        self.varint().map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
    }

    /// Moves `id` to the next field of a struct and returns its kind.
    pub fn field(&mut self, id: &mut i64) -> Result<Option<u8>> {
        let header = self.byte()?;
        if header == 0 {
            return Ok(None);
        }
        *id = if header < 16 { self.zigzag()? } else { id.wrapping_add((header >> 4).into()) };
        Ok(Some(header & 15))
    }

    fn list_header(&mut self) -> Result<(u8, usize)> {
        let header = self.byte()?;
        let count = if header >> 4 == 15 { self.varint()? as usize } else { usize::from(header >> 4) };
        if count > self.rest.len() {
            return Err(corrupt("a list is longer than its data"));
        }
        Ok((header & 15, count))
    }

    pub fn skip(&mut self, kind: u8, depth: usize) -> Result<()> {
        // A boolean field has its value in its header, but a boolean element is a byte.
        let element = |kind| if matches!(kind, TRUE | FALSE) { i8::KIND } else { kind };
        match kind {
            _ if depth > MAX_DEPTH => return Err(corrupt("the metadata nests too deeply")),
            TRUE | FALSE => {}
            3 => drop(self.byte()?),
            4..=6 => drop(self.varint()?),
            7 => drop(self.take(8)?),
            8 => drop(self.varint().and_then(|length| self.take(length as usize))?),
            LIST | 10 => {
                let (kind, count) = self.list_header()?;
                (0..count).try_for_each(|_| self.skip(element(kind), depth + 1))?;
            }
            11 => {
                let count = self.varint()?;
                let kinds = if count > 0 { self.byte()? } else { 0 };
                for _ in 0..count {
                    self.skip(element(kinds >> 4), depth + 1)?;
                    self.skip(element(kinds & 15), depth + 1)?;
                }
            }
            STRUCT => {
                while let Some(kind) = self.field(&mut 0)? {
                    self.skip(kind, depth + 1)?;
                }
            }
            _ => return Err(corrupt("the metadata is not Thrift")),
        }
        Ok(())
    }
}

pub fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

fn put_field_header(out: &mut Vec<u8>, last_id: &mut u8, id: u8, kind: u8) {
    match id - std::mem::replace(last_id, id) {
        step @ ..16 => out.push(step << 4 | kind),
        _ => out.extend([kind, id << 1]),
    }
}

pub trait Thrift: Sized {
    const KIND: u8;

    fn read(input: &mut Cursor) -> Result<Self>;

    fn write(&self, out: &mut Vec<u8>);

    /// `None` if the field has another kind, as when a writer uses its id for something private.
    fn read_field(input: &mut Cursor, kind: u8) -> Result<Option<Self>> {
        if kind == Self::KIND { Self::read(input).map(Some) } else { input.skip(kind, 0).map(|()| None) }
    }

    fn write_field(&self, out: &mut Vec<u8>, last_id: &mut u8, id: u8) {
        put_field_header(out, last_id, id, Self::KIND);
        self.write(out);
    }
}

impl Thrift for bool {
    const KIND: u8 = TRUE;

    fn read(input: &mut Cursor) -> Result<Self> {
        Ok(input.byte()? == TRUE)
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.push(if *self { TRUE } else { FALSE });
    }

    fn read_field(input: &mut Cursor, kind: u8) -> Result<Option<Self>> {
        input.skip(kind, 0).map(|()| matches!(kind, TRUE | FALSE).then_some(kind == TRUE))
    }

    fn write_field(&self, out: &mut Vec<u8>, last_id: &mut u8, id: u8) {
        put_field_header(out, last_id, id, if *self { TRUE } else { FALSE });
    }
}

impl Thrift for i8 {
    const KIND: u8 = 3;

    fn read(input: &mut Cursor) -> Result<Self> {
        Ok(input.byte()? as i8)
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.push(*self as u8);
    }
}

impl Thrift for i32 {
    const KIND: u8 = 5;

    fn read(input: &mut Cursor) -> Result<Self> {
        Ok(input.zigzag()? as i32)
    }

    fn write(&self, out: &mut Vec<u8>) {
        i64::from(*self).write(out);
    }
}

impl Thrift for i64 {
    const KIND: u8 = 6;

    fn read(input: &mut Cursor) -> Result<Self> {
        input.zigzag()
    }

    fn write(&self, out: &mut Vec<u8>) {
        put_varint(out, (self << 1 ^ self >> 63) as u64);
    }
}

pub type Binary = Box<[u8]>;

impl Thrift for Binary {
    const KIND: u8 = 8;

    fn read(input: &mut Cursor) -> Result<Self> {
        let length = input.varint()?;
        Ok(input.take(length as usize)?.into())
    }

    fn write(&self, out: &mut Vec<u8>) {
        put_varint(out, self.len() as u64);
        out.extend_from_slice(self);
    }
}

impl Thrift for String {
    const KIND: u8 = Binary::KIND;

    fn read(input: &mut Cursor) -> Result<Self> {
        let length = input.varint()?;
        Ok(String::from_utf8_lossy(input.take(length as usize)?).into_owned())
    }

    fn write(&self, out: &mut Vec<u8>) {
        Binary::from(self.as_bytes()).write(out);
    }
}

impl<T: Thrift> Thrift for Vec<T> {
    const KIND: u8 = LIST;

    fn read(input: &mut Cursor) -> Result<Self> {
        let (_, count) = input.list_header()?;
        let left = input.allowance.checked_sub(count * size_of::<T>());
        input.allowance = left.ok_or_else(|| corrupt("the metadata has too many entries"))?;
        let mut items = Vec::with_capacity(count);
        for _ in 0..count {
            items.push(T::read(input)?);
        }
        Ok(items)
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.push((self.len().min(15) as u8) << 4 | T::KIND);
        if self.len() >= 15 {
            put_varint(out, self.len() as u64);
        }
        self.iter().for_each(|item| item.write(out));
    }
}

impl<T: Thrift> Thrift for Option<T> {
    const KIND: u8 = T::KIND;

    fn read(input: &mut Cursor) -> Result<Self> {
        T::read(input).map(Some)
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|value| value.write(out));
    }

    fn read_field(input: &mut Cursor, kind: u8) -> Result<Option<Self>> {
        Ok(T::read_field(input, kind)?.map(Some))
    }

    fn write_field(&self, out: &mut Vec<u8>, last_id: &mut u8, id: u8) {
        self.iter().for_each(|value| value.write_field(out, last_id, id));
    }
}

/// Declares structs by field id. An absent field has its default; a union is a struct of options.
macro_rules! thrift_structs {
    ($($name:ident { $($id:literal $field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name { $(pub $field: $type,)* }

        #[allow(unused_mut, unused_variables, clippy::match_single_binding)]
        impl Thrift for $name {
            const KIND: u8 = super::thrift::STRUCT;

            fn read(input: &mut Cursor) -> Result<Self> {
                let (mut found, mut id) = (Self::default(), 0);
                while let Some(kind) = input.field(&mut id)? {
                    match id {
                        $($id => found.$field = Thrift::read_field(input, kind)?.unwrap_or_default(),)*
                        _ => input.skip(kind, 0)?,
                    }
                }
                Ok(found)
            }

            fn write(&self, out: &mut Vec<u8>) {
                let mut last_id = 0;
                $(self.$field.write_field(out, &mut last_id, $id);)*
                out.push(0);
            }
        }
    )*};
}
pub(super) use thrift_structs;
