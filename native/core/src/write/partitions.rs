//! Finds the partition of each row.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef};
use foldhash::HashMap;

use super::layout::PartitionValues;
use crate::protocol::{DataType, Definition, Scalar, partition};
use crate::{Result, arrays};

/// Numbers the partitions that a task meets.
#[derive(Default)]
pub struct Partitions {
    pub values: Vec<PartitionValues>,
    by_text: HashMap<PartitionValues, usize>,
    /// Spares formatting each row. Two keys may share a partition, as null and '' do.
    by_bits: HashMap<Vec<u8>, usize>,
}

impl Partitions {
    pub fn of_row(&mut self, table: &Definition, columns: &[ArrayRef], row: usize) -> Result<usize> {
        let text = |column: &usize| partition::format(&columns[*column], row, &table.schema[*column]);
        let values = table.partitioning.iter().map(text).collect::<Result<PartitionValues>>()?;
        Ok(self.of_values(values))
    }

    fn of_values(&mut self, values: PartitionValues) -> usize {
        *self.by_text.entry(values).or_insert_with_key(|values| {
            self.values.push(values.clone());
            self.values.len() - 1
        })
    }

    /// `values` has one row of each partition column.
    pub fn of_constants(&mut self, table: &Definition, values: &[ArrayRef]) -> Result<usize> {
        let texts =
            table.partition_fields().zip(values).map(|(field, value)| partition::format(value, 0, field));
        Ok(self.of_values(texts.collect::<Result<_>>()?))
    }

    pub fn of_rows(&mut self, table: &Definition, columns: &[ArrayRef]) -> Result<Vec<usize>> {
        let mut key = Vec::new();
        let find = |row| {
            key.clear();
            for column in &table.partitioning {
                append_bits(&mut key, &columns[*column], row, &table.schema[*column].data_type);
            }
            if let Some(known) = self.by_bits.get(&key) {
                return Ok(*known);
            }
            let partition = self.of_row(table, columns, row)?;
            self.by_bits.insert(key.clone(), partition);
            Ok(partition)
        };
        (0..columns[0].len()).map(find).collect()
    }
}

fn append_bits(key: &mut Vec<u8>, column: &dyn Array, row: usize, data_type: &DataType) {
    let value = arrays::scalar_at(column, row);
    key.push(value.is_some().into());
    match (value, data_type) {
        (None, _) => {}
        // As scalars the two zeros are equal, but they are different partitions.
        (_, DataType::Float) => key.extend(column.as_primitive::<Float32Type>().value(row).to_le_bytes()),
        (_, DataType::Double) => key.extend(column.as_primitive::<Float64Type>().value(row).to_le_bytes()),
        (Some(Scalar::Number(number)), _) => key.extend(number.to_le_bytes()),
        (Some(Scalar::Bytes(bytes)), _) => {
            key.extend(bytes.len().to_le_bytes());
            key.extend_from_slice(&bytes);
        }
    }
}
