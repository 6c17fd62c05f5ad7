//! Reads the units of one task.

use std::sync::Arc;

use serde::Deserialize;

use super::Unit;
use super::columns::{Column, Columns, Place};
use crate::parquet::{Batch, ParquetFile, ReadMetrics, ReadRequest, ReadSettings, Reader};
use crate::predicate::{Filter, Predicate, Test};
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

    pub fn open(&self, unit: &Unit, unit_id: i64) -> Result<UnitReader> {
        let (storage, root) = (&*self.environment.storage, &self.table.location);
        let path = paths::resolve(root, &unit.file.path);
        let parser = PartitionParser { host: &*self.environment.host, zone: &self.zone };
        let place = Place { table: &self.table, unit, unit_id, path: &path, parser };
        let columns = Columns::new(&self.columns, &place)?;
        let load =
            |vector: &Option<_>| vector.as_ref().map(|v| deletion_vector::load(storage, root, v)).transpose();
        let request = ReadRequest {
            by_id: self.table.mapping == ColumnMapping::Id,
            predicate: self.predicate_in(&place),
            bytes: unit.bytes.clone(),
            deleted: load(&unit.file.deletion_vector)?,
            only: unit.change.as_ref().map_or(Ok(None), |change| load(&change.only))?,
            positions: self.with_positions || columns.needs_positions,
            settings: self.settings.clone(),
            ..ReadRequest::new(columns.stored.clone())
        };
        let open = || ParquetFile::open(storage.open(&path)?)?.read(request, self.environment.host.clone());
        Ok(UnitReader { reader: open().map_err(|error| in_data_file(error, &path))?, columns, path })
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
