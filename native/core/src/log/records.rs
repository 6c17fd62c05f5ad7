//! Actions as the rows of a checkpoint.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use serde_json::Value;

use crate::protocol::DataType::{self, Boolean, Integer, Long, String as Text};
use crate::protocol::{Field, Scalar};
use crate::{Result, arrays};

pub fn text_map() -> DataType {
    DataType::Map(Box::new(Text), Box::new(Text))
}

pub fn deletion_vector() -> DataType {
    DataType::structure([
        ("storageType", Text),
        ("pathOrInlineDv", Text),
        ("offset", Integer),
        ("sizeInBytes", Integer),
        ("cardinality", Long),
    ])
}

/// The actions that describe the table as a whole. The first field of each is never null.
pub fn table_state() -> Vec<Field> {
    let texts = || DataType::Array(Box::new(Text));
    let protocol = DataType::structure([
        ("minReaderVersion", Integer),
        ("minWriterVersion", Integer),
        ("readerFeatures", texts()),
        ("writerFeatures", texts()),
    ]);
    let metadata = DataType::structure([
        ("id", Text),
        ("name", Text),
        ("description", Text),
        ("format", DataType::structure([("provider", Text), ("options", text_map())])),
        ("schemaString", Text),
        ("partitionColumns", texts()),
        ("configuration", text_map()),
        ("createdTime", Long),
    ]);
    let domain = DataType::structure([("domain", Text), ("configuration", Text), ("removed", Boolean)]);
    vec![
        Field::new("protocol", protocol),
        Field::new("metaData", metadata),
        Field::new("txn", DataType::structure([("appId", Text), ("version", Long), ("lastUpdated", Long)])),
        Field::new("domainMetadata", domain),
    ]
}

pub fn sidecar() -> Field {
    Field::new("sidecar", DataType::structure([("path", Text)]))
}

pub fn remove() -> Field {
    let fields = [
        ("path", Text),
        ("deletionTimestamp", Long),
        ("dataChange", Boolean),
        ("extendedFileMetadata", Boolean),
        ("partitionValues", text_map()),
        ("size", Long),
        ("deletionVector", deletion_vector()),
        ("baseRowId", Long),
        ("defaultRowCommitVersion", Long),
    ];
    Field::new("remove", DataType::structure(fields))
}

/// One row as JSON. A struct leaves out its null fields.
pub fn to_value(array: &dyn Array, row: usize, data_type: &DataType) -> Value {
    if array.is_null(row) {
        return Value::Null;
    }
    match data_type {
        DataType::Struct(fields) => {
            let present =
                fields.iter().zip(array.as_struct().columns()).filter(|(_, child)| child.is_valid(row));
            present
                .map(|(field, child)| (field.name.clone(), to_value(child, row, &field.data_type)))
                .collect()
        }
        DataType::Array(element) => {
            let items = array.as_list::<i32>().value(row);
            (0..items.len()).map(|item| to_value(&items, item, element)).collect()
        }
        DataType::Map(..) => entries(array, row).map(|(key, value)| (key, Value::from(value))).collect(),
        Text => arrays::text_at(array, row).into(),
        Boolean => array.as_boolean().value(row).into(),
        _ => arrays::long_at(array, row).into(),
    }
}

/// The entries of one row of a map of texts.
pub fn entries(array: &dyn Array, row: usize) -> impl Iterator<Item = (&str, Option<&str>)> {
    let maps = array.as_list::<i32>();
    let (pairs, offsets) = (maps.values().as_struct(), maps.value_offsets());
    (offsets[row] as usize..offsets[row + 1] as usize).filter_map(|entry| {
        Some((arrays::text_at(pairs.column(0), entry)?, arrays::text_at(pairs.column(1), entry)))
    })
}

pub fn to_column(values: &[&Value], data_type: &DataType) -> Result<ArrayRef> {
    let nulls = || Some(values.iter().map(|value| !value.is_null()).collect::<NullBuffer>());
    Ok(match data_type {
        DataType::Struct(fields) => {
            let child = |field: &Field| {
                to_column(
                    &values.iter().map(|value| &value[&field.name]).collect::<Vec<_>>(),
                    &field.data_type,
                )
            };
            Arc::new(arrays::structure(
                fields.iter().map(child).collect::<Result<_>>()?,
                nulls(),
                values.len(),
            )?)
        }
        DataType::Array(element) => {
            let lists = values.iter().map(|value| value.as_array().map_or(&[][..], Vec::as_slice));
            let offsets = OffsetBuffer::from_lengths(lists.clone().map(<[_]>::len));
            arrays::list(offsets, to_column(&lists.flatten().collect::<Vec<_>>(), element)?, nulls())?
        }
        DataType::Map(..) => map_column(values.iter().map(|value| {
            Some(value.as_object()?.iter().map(|(key, value)| (key.as_str(), value.as_str())))
        }))?,
        _ => arrays::from_scalars(&values.iter().map(|value| scalar(value)).collect::<Vec<_>>(), data_type),
    })
}

fn scalar(value: &Value) -> Option<Scalar<'_>> {
    match value {
        Value::String(text) => Some(Scalar::Bytes(text.as_bytes().into())),
        Value::Bool(flag) => Some(Scalar::Number((*flag).into())),
        other => other.as_i64().map(|number| Scalar::Number(number.into())),
    }
}

pub fn text_column<'a>(texts: impl IntoIterator<Item = Option<&'a str>>) -> ArrayRef {
    Arc::new(texts.into_iter().map(|text| text.map(str::as_bytes)).collect::<arrow_array::BinaryViewArray>())
}

pub fn map_column<'a>(
    maps: impl Iterator<Item = Option<impl Iterator<Item = (&'a str, Option<&'a str>)>>>,
) -> Result<ArrayRef> {
    let (mut pairs, mut lengths, mut present) = (Vec::new(), Vec::new(), Vec::new());
    for map in maps {
        let before = pairs.len();
        present.push(map.is_some());
        pairs.extend(map.into_iter().flatten());
        lengths.push(pairs.len() - before);
    }
    let keys = text_column(pairs.iter().map(|pair| Some(pair.0)));
    let entries =
        arrays::structure(vec![keys, text_column(pairs.iter().map(|pair| pair.1))], None, pairs.len())?;
    Ok(arrays::list(OffsetBuffer::from_lengths(lengths), Arc::new(entries), Some(present.into()))?)
}
