//! Bounds as a footer and a page index store them.

use super::schema::{ColumnSpec, decimal_width};
use super::settings::TimestampForm;
use super::values::Extremes;
use crate::parquet::metadata::physical;
use crate::parquet::thrift::Binary;
use crate::protocol::scalar::float_of_rank;
use crate::protocol::{DataType, Scalar};

const MAX_BOUND_BYTES: usize = 64;

/// `None` if there are no values, or no bounds that every reader takes the same way.
pub fn stored_bounds(extremes: &Extremes, column: &ColumnSpec) -> Option<(Binary, Binary)> {
    let (min, max) = extremes.as_ref()?;
    let is_unordered =
        column.data_type.is_floating() && *max == Scalar::NAN || column.physical == physical::INT96;
    if is_unordered || !column.settings.has_statistics {
        return None;
    }
    Some((stored(min, column, false)?.into(), stored(max, column, true)?.into()))
}

pub fn is_whole(bound: &Scalar) -> bool {
    bound.bytes().is_none_or(|bytes| bytes.len() <= MAX_BOUND_BYTES)
}

fn stored(value: &Scalar, column: &ColumnSpec, is_max: bool) -> Option<Vec<u8>> {
    let number = match value {
        Scalar::Bytes(bytes) => return shortened(bytes, is_max),
        Scalar::Number(micros) if column.timestamps == Some(TimestampForm::Millis) => micros.div_euclid(1000),
        Scalar::Number(number) => *number,
    };
    // Either zero may be among the values.
    let float = if number == 0 && !is_max { -0.0 } else { float_of_rank(number as i64) };
    Some(match (column.physical, &column.data_type) {
        (physical::BOOLEAN, _) => vec![number as u8],
        (physical::FLOAT, _) => (float as f32).to_le_bytes().into(),
        (physical::DOUBLE, _) => float.to_le_bytes().into(),
        (physical::INT32, _) => (number as i32).to_le_bytes().into(),
        (physical::FIXED, DataType::Decimal { precision, .. }) => {
            number.to_be_bytes()[16 - decimal_width(*precision)..].into()
        }
        _ => (number as i64).to_le_bytes().into(),
    })
}

/// Cuts a long value so that it stays on its side, and stays UTF-8 if it was.
fn shortened(bytes: &[u8], is_max: bool) -> Option<Vec<u8>> {
    if bytes.len() <= MAX_BOUND_BYTES {
        return Some(bytes.into());
    }
    let start = bytes[..MAX_BOUND_BYTES].utf8_chunks().next()?.valid();
    if !is_max {
        return Some(start.into());
    }
    let raised =
        |(at, last): (usize, char)| Some(format!("{}{}", &start[..at], char::from_u32(last as u32 + 1)?));
    start.char_indices().rev().find_map(raised).map(String::into_bytes)
}
