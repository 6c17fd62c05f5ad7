//! Values in one form, whichever Arrow type holds them.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType as Arrow;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    Null,
    Number(i128),
    /// The bits of a double, so that NaN equals itself and the two zeros differ.
    Float(u64),
    Bytes(Vec<u8>),
    Nested(Vec<Cell>),
}

pub type Row = Vec<Cell>;

pub fn rows(columns: &[ArrayRef]) -> Vec<Row> {
    (0..columns[0].len()).map(|row| columns.iter().map(|column| cell(column, row)).collect()).collect()
}

pub fn cell(array: &dyn Array, row: usize) -> Cell {
    fn number<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array, row: usize) -> Cell {
        Cell::Number(array.as_primitive::<T>().value(row).into())
    }
    let all = |items: &dyn Array| Cell::Nested((0..items.len()).map(|item| cell(items, item)).collect());
    match array.data_type() {
        _ if array.is_null(row) => Cell::Null,
        Arrow::Boolean => Cell::Number(array.as_boolean().value(row).into()),
        Arrow::Int8 => number::<Int8Type>(array, row),
        Arrow::Int16 => number::<Int16Type>(array, row),
        Arrow::Int32 => number::<Int32Type>(array, row),
        Arrow::Int64 => number::<Int64Type>(array, row),
        Arrow::Date32 => number::<Date32Type>(array, row),
        Arrow::Timestamp(..) => number::<TimestampMicrosecondType>(array, row),
        Arrow::Decimal128(..) => number::<Decimal128Type>(array, row),
        Arrow::Float32 => Cell::Float(f64::from(array.as_primitive::<Float32Type>().value(row)).to_bits()),
        Arrow::Float64 => Cell::Float(array.as_primitive::<Float64Type>().value(row).to_bits()),
        Arrow::Utf8 => Cell::Bytes(array.as_string::<i32>().value(row).into()),
        Arrow::Binary => Cell::Bytes(array.as_binary::<i32>().value(row).into()),
        Arrow::BinaryView => Cell::Bytes(array.as_binary_view().value(row).into()),
        Arrow::List(_) => all(&array.as_list::<i32>().value(row)),
        Arrow::Map(..) => all(&array.as_map().value(row)),
        Arrow::Struct(_) => {
            Cell::Nested(array.as_struct().columns().iter().map(|child| cell(child, row)).collect())
        }
        other => panic!("no cell for {other}"),
    }
}
