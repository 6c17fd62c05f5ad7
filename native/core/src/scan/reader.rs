//! Reads the units of one task.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use roaring::RoaringTreemap;
use serde::Deserialize;

use super::Unit;
use super::columns::{Column, Columns, Place};
use crate::parquet::{Batch, ParquetFile, ReadMetrics, ReadRequest, ReadSettings, Reader};
use crate::predicate::{Filter, Predicate, Test};
use crate::protocol::actions::DeletionVector;
use crate::protocol::definition::ColumnMapping;
use crate::protocol::partition::PartitionParser;
use crate::protocol::{Definition, Field, schema};
use crate::storage::paths;
use crate::{Condition, Environment, Error, Result, deletion_vector};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScanSpec {
    pub table: Definition,
    /// A schema with logical names, which may be pruned and may have virtual columns.
    pub columns: String,
    #[serde(default)]
    pub filter: Filter,
    pub zone: String,
    pub settings: ReadSettings,
    #[serde(default)]
    pub ignore_missing_files: bool,
    #[serde(default)]
    pub ignore_corrupt_files: bool,
}

/// Opens units, all with the same columns.
pub struct Scan {
    environment: Environment,
    table: Arc<Definition>,
    columns: Vec<Column>,
    predicate: Predicate,
    zone: String,
    settings: ReadSettings,
    /// Whether every batch says where its rows lie in the file.
    pub with_positions: bool,
}

impl Scan {
    pub fn new(
        environment: &Environment,
        table: Arc<Definition>,
        fields: &[Field],
        zone: &str,
        settings: ReadSettings,
    ) -> Result<Self> {
        let columns = fields.iter().map(|field| Column::resolve(&table, field)).collect::<Result<_>>()?;
        let (environment, zone) = (environment.clone(), zone.to_owned());
        Ok(Self {
            environment,
            table,
            columns,
            predicate: Predicate::TRUE,
            zone,
            settings,
            with_positions: false,
        })
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    fn open(&self, unit: &Unit, id: i64) -> Result<UnitReader> {
        let source = self.open_file(unit, id)?;
        let only = unit.change.as_ref().map_or(Ok(None), |change| self.load(&change.only))?;
        self.read(&source, &Vec::from_iter(0..self.width()), source.rows(), only)
    }

    fn load(&self, vector: &Option<DeletionVector>) -> Result<Option<RoaringTreemap>> {
        let load = |vector| deletion_vector::load(&*self.environment.storage, &self.table.location, vector);
        vector.as_ref().map(load).transpose()
    }

    pub fn open_file(&self, unit: &Unit, id: i64) -> Result<OpenUnit> {
        let path = paths::resolve(&self.table.location, &unit.file.path);
        let file = self
            .environment
            .storage
            .open(&path)
            .and_then(ParquetFile::open)
            .map_err(|error| in_data_file(error, &path))?;
        Ok(OpenUnit { unit: unit.clone(), id, deleted: self.load(&unit.file.deletion_vector)?, path, file })
    }

    /// Reads the scan's columns at these positions, for the live `rows` that are among `only`.
    pub fn read(
        &self,
        source: &OpenUnit,
        columns: &[usize],
        rows: Range<u64>,
        only: Option<RoaringTreemap>,
    ) -> Result<UnitReader> {
        let place = self.place(source);
        let columns = Columns::new(columns.iter().map(|column| &self.columns[*column]), &place)?;
        let request = ReadRequest {
            by_id: self.table.mapping == ColumnMapping::Id,
            predicate: self.predicate_in(&place),
            rows,
            deleted: source.deleted.clone(),
            only,
            positions: self.with_positions || columns.needs_positions,
            settings: self.settings.clone(),
            ..ReadRequest::new(columns.stored.clone())
        };
        let reader = source
            .file
            .read(request, self.environment.host.clone())
            .map_err(|error| in_data_file(error, &source.path))?;
        Ok(UnitReader { reader, columns, path: source.path.clone() })
    }

    /// One row of each partition column.
    pub fn partition_of(&self, source: &OpenUnit) -> Result<Vec<ArrayRef>> {
        self.table.partition_fields().map(|field| self.place(source).partition_column(field)).collect()
    }

    fn place<'a>(&'a self, source: &'a OpenUnit) -> Place<'a> {
        let parser = PartitionParser { host: &*self.environment.host, zone: &self.zone };
        Place { table: &self.table, unit: &source.unit, unit_id: source.id, path: &source.path, parser }
    }

    /// The predicate with the unit's partition values filled in.
    fn predicate_in(&self, place: &Place) -> Predicate {
        self.predicate.simplify(&mut |leaf, test| {
            leaf.is_partition.then(|| match place.partition_value(&leaf.field()) {
                Ok(Some(value)) => test.accepts(&value),
                Ok(None) => *test == Test::IsNull,
                Err(_) => true,
            })
        })
    }
}

pub struct OpenUnit {
    pub unit: Unit,
    id: i64,
    path: String,
    pub file: ParquetFile,
    pub deleted: Option<RoaringTreemap>,
}

impl OpenUnit {
    /// Deleted ones included.
    pub fn rows(&self) -> Range<u64> {
        self.unit.bytes.as_ref().map_or(0..self.file.num_rows(), |bytes| self.file.rows_in(bytes))
    }
}

fn in_data_file(mut error: Error, path: &str) -> Error {
    error.condition = match error.condition {
        Condition::FileNotFound => Condition::DataFileMissing,
        Condition::Corrupt => Condition::DataFileUnreadable,
        other => other,
    };
    error.in_file(path)
}

pub struct UnitReader {
    reader: Reader,
    columns: Columns,
    path: String,
}

impl UnitReader {
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        let batch = self.reader.next().transpose().map_err(|error| in_data_file(error, &self.path))?;
        batch.map(|batch| Ok(Batch { columns: self.columns.assemble(&batch)?, ..batch })).transpose()
    }
}

pub struct TaskReader {
    scan: Scan,
    task: u32,
    units: Vec<Unit>,
    next_unit: usize,
    current: Option<UnitReader>,
    ignored: Vec<Condition>,
    metrics: ReadMetrics,
}

impl TaskReader {
    pub fn new(environment: &Environment, spec: ScanSpec, task: u32, units: Vec<Unit>) -> Result<Self> {
        let predicate = spec.filter.bind(&spec.table);
        let fields = schema::parse(&spec.columns)?;
        let scan = Scan {
            predicate,
            ..Scan::new(environment, spec.table.into(), &fields, &spec.zone, spec.settings)?
        };
        let ignored = [
            spec.ignore_missing_files.then_some(Condition::DataFileMissing),
            spec.ignore_corrupt_files.then_some(Condition::DataFileUnreadable),
        ];
        let ignored = ignored.into_iter().flatten().collect();
        Ok(Self { scan, task, units, next_unit: 0, current: None, ignored, metrics: ReadMetrics::default() })
    }

    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        while self.current.is_some() || self.next_unit < self.units.len() {
            match self.read_on() {
                Ok(Some(batch)) => return Ok(Some(batch)),
                Ok(None) => {}
                Err(error) if self.ignored.contains(&error.condition) => {
                    self.scan.environment.host.warn(&format!("Skipped the rest of a file. {error}"));
                }
                Err(error) => return Err(error),
            }
            self.metrics = self.metrics();
            self.current = None;
        }
        Ok(None)
    }

    fn read_on(&mut self) -> Result<Option<Batch>> {
        match &mut self.current {
            Some(current) => current.next_batch(),
            None => {
                self.scan.environment.check_cancelled()?;
                let index = self.next_unit;
                self.next_unit += 1;
                self.current
                    .insert(self.scan.open(&self.units[index], Unit::id(self.task, index))?)
                    .next_batch()
            }
        }
    }

    /// The position in the task of the unit that gave the last batch.
    pub fn unit_index(&self) -> usize {
        self.next_unit.saturating_sub(1)
    }

    /// The path and the unit of the last batch.
    pub fn current(&self) -> Option<(&str, &Unit)> {
        self.current.as_ref().map(|current| (current.path.as_str(), &self.units[self.unit_index()]))
    }

    pub fn metrics(&self) -> ReadMetrics {
        let mut metrics = self.metrics;
        metrics += self.current.as_ref().map(|current| current.reader.metrics()).unwrap_or_default();
        metrics
    }
}
