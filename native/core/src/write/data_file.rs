//! One data file, and the `add` action that describes it.

use std::sync::Arc;

use arrow_array::ArrayRef;

use super::WriteSpec;
use crate::error::internal;
use crate::parquet::ParquetWriter;
use crate::protocol::definition::ColumnMapping;
use crate::protocol::statistics::{
    ColumnStatistics, FileStatistics, StatisticsColumn, StatisticsJson, has_bounds, indexed_columns,
};
use crate::protocol::{Add, DataType, Field, partition, properties};
use crate::scan::CHANGE_TYPE;
use crate::storage::{CreateMode, paths};
use crate::{Environment, Result, arrays};

/// Partition values as the log has them, in the order of the partition columns.
pub type PartitionValues = Vec<Option<String>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Data,
    /// Rows of the change data feed, whose last column is the change type.
    Changes,
}

/// What all files of a task have in common.
pub struct Layout {
    pub environment: Environment,
    pub spec: WriteSpec,
    kind: Kind,
    task: u32,
    /// For each column of the file, its position in a batch.
    stored: Vec<usize>,
    fields: Vec<Field>,
    indexed: Vec<StatisticsColumn>,
}

impl Layout {
    pub fn new(environment: &Environment, spec: &WriteSpec, task: u32, kind: Kind) -> Self {
        let table = &spec.table;
        let mut stored: Vec<_> =
            (0..table.physical.len()).filter(|c| !table.partitioning.contains(c)).collect();
        if table.metadata.flag(properties::WRITE_PARTITION_COLUMNS) != Some(false)
            || table.protocol.has("materializePartitionColumns")
        {
            stored.extend(&table.partitioning);
        }
        let mut fields: Vec<_> = stored.iter().map(|column| table.physical[*column].clone()).collect();
        if kind == Kind::Changes {
            stored.push(table.physical.len());
            fields.push(Field::new(CHANGE_TYPE, DataType::String));
        }
        let indexed = if kind == Kind::Data { indexed_columns(table) } else { Vec::new() };
        Self { environment: environment.clone(), spec: spec.clone(), kind, task, stored, fields, indexed }
    }

    fn new_path(&self, partition: &PartitionValues) -> String {
        let (table, id) = (&self.spec.table, self.environment.host.new_id().to_string());
        let mut steps = Vec::from_iter((self.kind == Kind::Changes).then(|| "_change_data".to_owned()));
        if table.mapping == ColumnMapping::None {
            let folder = |(field, value): (&Field, &Option<String>)| {
                partition::folder_name(&field.name, value.as_deref())
            };
            steps.extend(table.partition_fields().zip(partition).map(folder));
        } else if !partition.is_empty() {
            // A folder named after a column would outlive the name.
            steps.push(id[..2].to_owned());
        }
        let stem = if self.kind == Kind::Data { "part" } else { "cdc" };
        steps.push(format!(
            "{stem}-{:05}-{id}-c000{}.parquet",
            self.task,
            self.spec.settings.codec.file_infix()
        ));
        steps.join("/")
    }
}

pub struct DataFile {
    layout: Arc<Layout>,
    partition: PartitionValues,
    relative_path: String,
    pub writer: ParquetWriter,
    null_counts: Vec<i64>,
}

impl DataFile {
    pub fn create(layout: &Arc<Layout>, partition: &PartitionValues) -> Result<Self> {
        let relative_path = layout.new_path(partition);
        let path = paths::join(&layout.spec.table.location, &relative_path);
        let sink = layout.environment.storage.create(&path, CreateMode::Unique)?;
        Ok(Self {
            writer: ParquetWriter::new(sink, layout.fields.clone(), layout.spec.settings.clone()),
            null_counts: vec![0; layout.indexed.len()],
            layout: layout.clone(),
            partition: partition.clone(),
            relative_path,
        })
    }

    pub fn write(&mut self, columns: &[ArrayRef]) -> Result<()> {
        for (count, column) in self.null_counts.iter_mut().zip(&self.layout.indexed) {
            let (top, below) = (column.positions[0], &column.positions[1..]);
            *count += arrays::descend(&columns[top], below.iter().copied())?.null_count() as i64;
        }
        self.writer
            .write(&self.layout.stored.iter().map(|column| columns[*column].clone()).collect::<Vec<_>>())
    }

    pub fn finish(self) -> Result<Add> {
        let (layout, table) = (&self.layout, &self.layout.spec.table);
        let written = self.writer.finish()?;
        let info = written.info.ok_or_else(|| internal("A new data file's name was taken."))?;
        let extremes: foldhash::HashMap<_, _> = written.extremes.into_iter().collect();
        let column = |(column, nulls): (&StatisticsColumn, i64)| {
            let mut positions = column.positions.clone();
            positions[0] -= table.partitioning.iter().filter(|partition| **partition < positions[0]).count();
            let bounds =
                extremes.get(&positions).cloned().flatten().filter(|_| has_bounds(&column.leaf.data_type));
            let (min, max) = bounds.unzip();
            ColumnStatistics { min, max, null_count: Some(nulls) }
        };
        let statistics = FileStatistics {
            num_records: Some(written.rows as i64),
            tight_bounds: table.protocol.has("deletionVectors").then_some(true),
            columns: layout.indexed.iter().zip(self.null_counts).map(column).collect(),
        };
        let leaves: Vec<_> = layout.indexed.iter().map(|column| column.leaf.clone()).collect();
        Ok(Add {
            path: paths::encode(&self.relative_path),
            partition_values: table
                .partition_fields()
                .map(|field| field.name.clone())
                .zip(self.partition)
                .collect(),
            size: info.size as i64,
            modification_time: info.modified_millis,
            data_change: layout.kind == Kind::Data,
            stats: StatisticsJson::new(&leaves).format(&statistics).filter(|_| layout.kind == Kind::Data),
            ..Add::default()
        })
    }
}
