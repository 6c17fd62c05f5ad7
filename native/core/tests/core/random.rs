//! Seeded types and columns that favour the values at which code goes wrong.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, Float64Array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use fastrand::Rng;
use ferrolake_core::arrays;
use ferrolake_core::protocol::{DataType, Field, Scalar};
use serde_json::{Value, json};

use crate::table::struct_of;

pub const PRIMITIVES: [&str; 15] = [
    "boolean",
    "byte",
    "short",
    "integer",
    "long",
    "float",
    "double",
    "decimal(9,2)",
    "decimal(18,4)",
    "decimal(38,10)",
    "string",
    "binary",
    "date",
    "timestamp",
    "timestamp_ntz",
];

pub fn pick<T: Clone>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())].clone()
}

pub fn data_type(rng: &mut Rng, depth: usize) -> DataType {
    match rng.usize(..if depth == 0 { 1 } else { 6 }) {
        3 => DataType::Struct(fields(rng, depth - 1)),
        4 => DataType::Array(Box::new(data_type(rng, depth - 1))),
        5 => DataType::Map(Box::new(data_type(rng, 0)), Box::new(data_type(rng, depth - 1))),
        _ => DataType::named(pick(rng, &PRIMITIVES)).unwrap(),
    }
}

pub fn fields(rng: &mut Rng, depth: usize) -> Vec<Field> {
    (0..rng.usize(1..4)).map(|index| Field::new(format!("f{index}"), data_type(rng, depth))).collect()
}

pub fn json_of(data_type: &DataType) -> Value {
    match data_type {
        DataType::Struct(fields) => struct_of(
            &fields.iter().map(|field| (&*field.name, json_of(&field.data_type))).collect::<Vec<_>>(),
        ),
        DataType::Array(element) => {
            json!({"type": "array", "elementType": json_of(element), "containsNull": true})
        }
        DataType::Map(key, value) => {
            json!({"type": "map", "keyType": json_of(key), "valueType": json_of(value), "valueContainsNull": true})
        }
        other => json!(PRIMITIVES.iter().find(|name| DataType::named(name).unwrap() == *other)),
    }
}

pub fn float(rng: &mut Rng) -> f64 {
    let special = [f64::NAN, -0.0, 0.0, f64::INFINITY, f64::NEG_INFINITY, 0.1, 1e-40, 16_777_217.0];
    if rng.u8(..6) == 0 { pick(rng, &special) } else { f64::from(rng.i8(..)) / 10.0 }
}

pub fn scalar(rng: &mut Rng, data_type: &DataType) -> Scalar<'static> {
    let most = match data_type {
        DataType::Boolean => return Scalar::Number(rng.i128(0..2)),
        DataType::String | DataType::Binary => {
            // Some are longer than the bounds that the log and Parquet keep, and differ only at the end.
            let start =
                pick(rng, &["", "a", "é", "\u{10ffff}", "\u{7f}"]).repeat(pick(rng, &[0, 1, 11, 32, 70]));
            return Scalar::Bytes(
                format!("{start}{}", pick(rng, &["", "\0", "b", "z", "\u{10ffff}"])).into_bytes().into(),
            );
        }
        DataType::Byte => i8::MAX.into(),
        DataType::Short => i16::MAX.into(),
        DataType::Integer => i32::MAX.into(),
        DataType::Date => 700_000,
        DataType::Timestamp | DataType::TimestampNtz => 60_000_000_000_000_000,
        DataType::Decimal { precision, .. } => 10i128.pow((*precision).into()) - 1,
        _ => i64::MAX.into(),
    };
    Scalar::Number(match rng.u8(..12) {
        0 => pick(rng, &[most, -most]),
        1 => rng.i128(-most..=most),
        _ => rng.i128(-100..100),
    })
}

pub fn column(rng: &mut Rng, data_type: &DataType, rows: usize) -> ArrayRef {
    let null_percent = pick(rng, &[0, 0, 10, 90, 100]);
    with_nulls(rng, data_type, rows, null_percent)
}

fn with_nulls(rng: &mut Rng, data_type: &DataType, rows: usize, null_percent: u8) -> ArrayRef {
    let valid: Vec<bool> = (0..rows).map(|_| rng.u8(..100) >= null_percent).collect();
    let nulls = Some(NullBuffer::from(valid.clone()));
    let offsets =
        OffsetBuffer::from_lengths(valid.iter().map(|valid| if *valid { rng.usize(..4) } else { 0 }));
    let items = offsets[rows] as usize;
    match data_type {
        DataType::Struct(fields) => {
            let children = fields.iter().map(|field| column(rng, &field.data_type, rows)).collect();
            Arc::new(arrays::structure(children, nulls, rows).unwrap())
        }
        DataType::Array(element) => arrays::list(offsets, column(rng, element, items), nulls).unwrap(),
        DataType::Map(key, value) => {
            let entries = vec![with_nulls(rng, key, items, 0), column(rng, value, items)];
            arrays::list(offsets, Arc::new(arrays::structure(entries, None, items).unwrap()), nulls).unwrap()
        }
        DataType::Float => {
            Arc::new(Float32Array::new(runs(rng, rows, |rng| float(rng) as f32).into(), nulls))
        }
        DataType::Double => Arc::new(Float64Array::new(runs(rng, rows, float).into(), nulls)),
        _ => {
            let values = runs(rng, rows, |rng| scalar(rng, data_type));
            let values: Vec<_> =
                values.into_iter().zip(valid).map(|(value, valid)| valid.then_some(value)).collect();
            arrays::from_scalars(&values, data_type)
        }
    }
}

/// Repeats give run lengths, dictionaries and narrow bounds.
fn runs<T: Clone>(rng: &mut Rng, rows: usize, next: impl Fn(&mut Rng) -> T) -> Vec<T> {
    let longest = pick(rng, &[1, 5, 100]);
    std::iter::repeat_with(|| vec![next(rng); rng.usize(1..=longest)]).flatten().take(rows).collect()
}
