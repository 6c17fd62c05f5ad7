//! The `add` column of a checkpoint.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::BooleanBuffer;

use crate::log::statistics::TypedLayout;
use crate::log::{FileBatch, Snapshot, Wanted};
use crate::protocol::partition::PartitionParser;
use crate::protocol::statistics::indexed_columns;
use crate::protocol::{DataType, Field, properties};
use crate::{Result, arrays};

/// Has the forms of statistics that the table asks for.
pub struct AddColumn {
    pub wanted: Wanted,
    typed: Option<TypedLayout>,
    typed_partitions: Vec<Field>,
}

impl AddColumn {
    pub fn new(snapshot: &Snapshot) -> Self {
        let table = &snapshot.definition;
        let is_on = |property| table.metadata.flag(property).unwrap_or(true);
        let is_typed = is_on(properties::STATISTICS_AS_STRUCT);
        let leaves =
            indexed_columns(table).into_iter().filter(|_| is_typed).map(|column| column.leaf).collect();
        let untagged = |field: &Field| Field::new(&field.name, field.data_type.clone());
        Self {
            typed: is_typed.then(|| TypedLayout::new(&leaves)),
            wanted: Wanted { leaves, text: is_on(properties::STATISTICS_AS_JSON) },
            typed_partitions: table.partition_fields().filter(|_| is_typed).map(untagged).collect(),
        }
    }

    pub fn field(&self) -> Field {
        let mut fields = FileBatch::fields();
        fields.push(Field::new("dataChange", DataType::Boolean));
        fields.extend(self.wanted.text.then(|| Field::new("stats", DataType::String)));
        fields.extend(self.typed.as_ref().map(TypedLayout::field));
        if !self.typed_partitions.is_empty() {
            fields
                .push(Field::new("partitionValues_parsed", DataType::Struct(self.typed_partitions.clone())));
        }
        Field::new("add", DataType::Struct(fields))
    }

    pub fn column(&self, batch: &FileBatch, parser: &PartitionParser) -> Result<ArrayRef> {
        let mut columns = batch.columns.clone();
        columns.push(Arc::new(BooleanArray::new(BooleanBuffer::new_unset(batch.rows()), None)));
        columns.extend(batch.text.clone());
        if let Some(layout) = &self.typed {
            columns.push(layout.write(&batch.statistics)?);
        }
        if !self.typed_partitions.is_empty() {
            let values = self.typed_partitions.iter().map(|field| batch.partition_column(field, parser));
            columns.push(Arc::new(arrays::structure(values.collect::<Result<_>>()?, None, batch.rows())?));
        }
        Ok(Arc::new(arrays::structure(columns, None, batch.rows())?))
    }
}
