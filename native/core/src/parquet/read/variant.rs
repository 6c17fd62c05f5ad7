//! Puts a variant back together from the typed columns that a file shredded it into.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::builder::BinaryViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef};

use super::schema::{Annotation, FileNode};
use crate::error::{corrupt, unsupported};
use crate::parquet::metadata::physical;
use crate::parquet::thrift::Cursor;
use crate::protocol::{DataType, Field, Scalar};
use crate::{Result, arrays};

const NULL: u8 = 0;
const OBJECT: u8 = 2;
const ARRAY: u8 = 3;
/// In the header of an object and of an array: counts, ids and offsets all take four bytes.
const WIDE_OBJECT: u8 = OBJECT | 0b1_11_11 << 2;
const WIDE_ARRAY: u8 = ARRAY | 0b1_11 << 2;

/// A struct of `value`, `typed_value` and `metadata`. What the file lacks is read as null.
pub fn stored_type(group: &FileNode) -> Result<DataType> {
    let typed = group.child("typed_value").map_or(Ok(DataType::Void), typed_value)?;
    Ok(DataType::structure([
        ("value", DataType::Binary),
        ("typed_value", typed),
        ("metadata", DataType::Binary),
    ]))
}

fn typed_value(node: &FileNode) -> Result<DataType> {
    Ok(match (node.element.physical, node.annotation()) {
        (None, Annotation::List) => {
            DataType::Array(stored_type(node.list_parts(false).ok_or_else(invalid)?.1)?.into())
        }
        (None, _) => {
            let field = |child: &FileNode| Ok(Field::new(&child.element.name, stored_type(child)?));
            DataType::Struct(node.children.iter().map(field).collect::<Result<_>>()?)
        }
        (_, Annotation::Decimal { precision, scale }) => {
            DataType::named(&format!("decimal({precision},{scale})"))?
        }
        (_, Annotation::Date) => DataType::Date,
        (_, Annotation::Timestamp { per_second: 1_000_000, is_utc: true }) => DataType::Timestamp,
        (_, Annotation::Timestamp { per_second: 1_000_000, is_utc: false }) => DataType::TimestampNtz,
        (_, Annotation::Text) => DataType::String,
        (Some(physical::BOOLEAN), _) => DataType::Boolean,
        (Some(physical::FLOAT), _) => DataType::Float,
        (Some(physical::DOUBLE), _) => DataType::Double,
        (Some(physical::BYTE_ARRAY), _) => DataType::Binary,
        (Some(physical::INT32 | physical::INT64), Annotation::Signed { .. }) => DataType::Long,
        (Some(physical::INT32 | physical::INT64), _) if node.element.logical.is_none() => DataType::Long,
        _ => return Err(unsupported("variants shredded into times, nanoseconds or UUIDs")),
    })
}

fn invalid() -> crate::Error {
    corrupt("a shredded variant is malformed")
}

pub fn rebuild(stored: &ArrayRef, data_type: &DataType) -> Result<ArrayRef> {
    let parts = stored.as_struct().columns();
    let (values, typed, metadata) = (&parts[0], &parts[1], parts[2].as_binary_view());
    let is_whole = |row| stored.is_null(row) || values.is_valid(row) && typed.is_null(row);
    let values = if (0..stored.len()).all(is_whole) {
        values.clone()
    } else {
        let (mut rebuilt, mut names) = (BinaryViewBuilder::new(), Names::default());
        for row in 0..stored.len() {
            if stored.is_null(row) {
                rebuilt.append_null();
                continue;
            }
            if names.metadata != metadata.value(row) {
                names = Names::parse(metadata.value(row))?;
            }
            rebuilt.try_append_value(value(stored, data_type, row, &names)?.unwrap_or(vec![NULL]))?;
        }
        Arc::new(rebuilt.finish())
    };
    Ok(Arc::new(arrays::structure(vec![values, parts[2].clone()], stored.nulls().cloned(), stored.len())?))
}

/// The keys that a variant's objects use.
#[derive(Default)]
struct Names<'a> {
    metadata: &'a [u8],
    by_id: Vec<&'a [u8]>,
    ids: HashMap<&'a [u8], usize>,
}

fn numbers(input: &mut Cursor, count: usize, width: u8) -> Result<Vec<usize>> {
    let bytes = input.take(count * usize::from(width))?.chunks(width.into());
    Ok(bytes.map(|number| number.iter().rfold(0, |sum, byte| sum << 8 | usize::from(*byte))).collect())
}

impl<'a> Names<'a> {
    fn parse(metadata: &'a [u8]) -> Result<Self> {
        let mut input = Cursor::new(metadata);
        let width = (input.byte()? >> 6) + 1;
        let count = numbers(&mut input, 1, width)?[0];
        let offsets = numbers(&mut input, count + 1, width)?;
        let by_id: Option<Vec<_>> = offsets.windows(2).map(|pair| input.rest.get(pair[0]..pair[1])).collect();
        let by_id = by_id.ok_or_else(invalid)?;
        Ok(Self { metadata, ids: by_id.iter().copied().zip(0..).collect(), by_id })
    }
}

/// `None` is a field that its object does not have.
fn value(stored: &dyn Array, data_type: &DataType, row: usize, names: &Names) -> Result<Option<Vec<u8>>> {
    let (DataType::Struct(fields), true) = (data_type, stored.is_valid(row)) else { return Ok(None) };
    let (untyped, typed) = (stored.as_struct().column(0).as_binary_view(), stored.as_struct().column(1));
    let untyped = untyped.is_valid(row).then(|| untyped.value(row));
    if typed.is_null(row) {
        return Ok(untyped.map(<[u8]>::to_vec));
    }
    Ok(Some(match &fields[1].data_type {
        DataType::Array(element) => {
            let lists = typed.as_list::<i32>();
            let items = (lists.offsets()[row]..lists.offsets()[row + 1])
                .map(|at| Ok(value(lists.values(), element, at as usize, names)?.unwrap_or(vec![NULL])));
            container(WIDE_ARRAY, &[], &items.collect::<Result<Vec<_>>>()?)
        }
        DataType::Struct(shredded) => {
            let mut entries = untyped.map_or(Ok(Vec::new()), |object| object_entries(object, names))?;
            for (field, column) in shredded.iter().zip(typed.as_struct().columns()) {
                if let Some(bytes) = value(column, &field.data_type, row, names)? {
                    entries.push((*names.ids.get(field.name.as_bytes()).ok_or_else(invalid)?, bytes));
                }
            }
            entries.sort_by_key(|(id, _)| names.by_id[*id]);
            let (ids, items): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
            container(WIDE_OBJECT, &ids, &items)
        }
        other => primitive(typed, other, row),
    }))
}

fn object_entries(object: &[u8], names: &Names) -> Result<Vec<(usize, Vec<u8>)>> {
    let mut input = Cursor::new(object);
    let header = input.byte()?;
    if header & 3 != OBJECT {
        return Err(invalid());
    }
    let count = numbers(&mut input, 1, if header >> 6 & 1 == 1 { 4 } else { 1 })?[0];
    let ids = numbers(&mut input, count, (header >> 4 & 3) + 1)?;
    let offsets = numbers(&mut input, count + 1, (header >> 2 & 3) + 1)?;
    // Values may be stored in any order, so each ends where the next in storage starts.
    let mut boundaries = offsets.clone();
    boundaries.sort_unstable();
    if !boundaries.is_sorted_by(|a, b| a < b) {
        return Err(invalid());
    }
    let entry = |(id, start): (usize, usize)| {
        let end = *boundaries.get(boundaries.partition_point(|offset| *offset <= start))?;
        names.by_id.get(id).and(input.rest.get(start..end)).map(|bytes| (id, bytes.to_vec()))
    };
    ids.into_iter().zip(offsets).map(entry).collect::<Option<_>>().ok_or_else(invalid)
}

fn container(header: u8, ids: &[usize], items: &[Vec<u8>]) -> Vec<u8> {
    let ends = items.iter().scan(0, |end, item| {
        *end += item.len();
        Some(*end)
    });
    let numbers: Vec<_> =
        [items.len()].into_iter().chain(ids.iter().copied()).chain([0]).chain(ends).collect();
    let (header, width) =
        if numbers.iter().all(|number| *number < 256) { (header & 3, 1) } else { (header, 4) };
    let numbers = numbers.iter().flat_map(|number| number.to_le_bytes().into_iter().take(width));
    [header].into_iter().chain(numbers).chain(items.iter().flatten().copied()).collect()
}

fn primitive(column: &dyn Array, data_type: &DataType, row: usize) -> Vec<u8> {
    let tagged = |tag: u8, parts: &[&[u8]]| [&[tag << 2], &parts.concat()[..]].concat();
    let number = match arrays::scalar_at(column, row) {
        Some(Scalar::Bytes(text)) if *data_type == DataType::String && text.len() < 64 => {
            return [&[(text.len() as u8) << 2 | 1], &text[..]].concat();
        }
        Some(Scalar::Bytes(bytes)) => {
            let tag = if *data_type == DataType::String { 16 } else { 15 };
            return tagged(tag, &[&(bytes.len() as u32).to_le_bytes(), &bytes]);
        }
        Some(Scalar::Number(number)) => number,
        None => return vec![NULL],
    };
    let bytes = number.to_le_bytes();
    match data_type {
        DataType::Boolean => tagged(2 - bytes[0], &[]),
        DataType::Double => tagged(7, &[&column.as_primitive::<Float64Type>().value(row).to_le_bytes()]),
        DataType::Float => tagged(14, &[&column.as_primitive::<Float32Type>().value(row).to_le_bytes()]),
        DataType::Decimal { precision, scale } => {
            let size = u8::from(*precision > 9) + u8::from(*precision > 18);
            tagged(8 + size, &[&[*scale], &bytes[..4 << size]])
        }
        DataType::Date => tagged(11, &[&bytes[..4]]),
        DataType::Timestamp => tagged(12, &[&bytes[..8]]),
        DataType::TimestampNtz => tagged(13, &[&bytes[..8]]),
        _ => {
            let size = (0..3).find(|size| matches!(number >> ((8 << size) - 1), 0 | -1)).unwrap_or(3);
            tagged(3 + size, &[&bytes[..1 << size]])
        }
    }
}
