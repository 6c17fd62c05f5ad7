//! Applies the row changes that Spark computed for one task.
//!
//! A batch of changes has the columns unit, position and clause, and then the new values. It is
//! sorted by unit and position. Unchanged rows never leave Rust.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{ArrayRef, UInt32Array};
use serde::Deserialize;

use super::data_file::Kind;
use super::unit_rewrite::{RowChange, UnitRewrite};
use super::{DataWriter, TaskOutput, WriteSpec};
use crate::error::internal;
use crate::parquet::ReadSettings;
use crate::protocol::{DataType, Scalar};
use crate::scan::{Scan, Unit};
use crate::{Condition, Environment, Result, arrays};

const LEADING_COLUMNS: usize = 3;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Clause {
    /// Assigns the table's columns at these positions.
    Update(Vec<usize>),
    Delete,
    Insert,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RewriteSpec {
    pub write: WriteSpec,
    pub read: ReadSettings,
    pub zone: String,
    pub clauses: Vec<Clause>,
    /// The table's columns whose new values a batch carries. All of them, if a clause inserts.
    pub value_columns: Vec<usize>,
    /// Whether one row may be changed twice, which is harmless when all changes delete.
    pub allows_repeats: bool,
    pub writes_changes: bool,
}

impl RewriteSpec {
    pub fn batch_types(&self) -> Vec<DataType> {
        let values =
            self.value_columns.iter().map(|column| self.write.table.schema[*column].data_type.clone());
        [DataType::Long, DataType::Long, DataType::Integer].into_iter().chain(values).collect()
    }
}

/// Where rewritten rows go.
pub(super) struct Outputs {
    pub rows: DataWriter,
    changes: Option<DataWriter>,
    pub copied_rows: u64,
}

impl Outputs {
    /// Adds some rows of a batch to the change data feed.
    pub fn record(&mut self, kind: &str, columns: &[ArrayRef], rows: &[u32]) -> Result<()> {
        let Some(changes) = self.changes.as_mut().filter(|_| !rows.is_empty()) else { return Ok(()) };
        let kind = arrays::from_scalars(&[Some(Scalar::Bytes(kind.as_bytes().into()))], &DataType::String);
        let mut columns = take(columns, rows)?;
        columns.push(arrays::repeat(&kind, rows.len())?);
        changes.write(&columns)
    }
}

fn take(columns: &[ArrayRef], rows: &[u32]) -> Result<Vec<ArrayRef>> {
    Ok(arrow_select::take::take_arrays(columns, &UInt32Array::from(rows.to_vec()), None)?)
}

pub struct Rewriter {
    spec: RewriteSpec,
    scan: Scan,
    task: u32,
    units: Vec<Unit>,
    outputs: Outputs,
    current: Option<(i64, UnitRewrite)>,
    /// The unit and position of the last change.
    last: Option<(i64, i64)>,
    replaced: Vec<Unit>,
    clause_rows: Vec<u64>,
}

impl Rewriter {
    pub fn new(environment: &Environment, spec: RewriteSpec, task: u32, units: Vec<Unit>) -> Result<Self> {
        let table = &spec.write.table;
        let mut scan = Scan::new(environment, table.clone(), &table.schema, &spec.zone, spec.read.clone())?;
        scan.with_positions = true;
        let outputs = Outputs {
            rows: DataWriter::new(environment, &spec.write, task),
            changes: spec
                .writes_changes
                .then(|| DataWriter::of_kind(environment, &spec.write, task, Kind::Changes)),
            copied_rows: 0,
        };
        let clause_rows = vec![0; spec.clauses.len()];
        Ok(Self {
            spec,
            scan,
            task,
            units,
            outputs,
            current: None,
            last: None,
            replaced: Vec::new(),
            clause_rows,
        })
    }

    /// A negative clause marks a match that changes nothing, and only counts towards repeats.
    pub fn apply(&mut self, batch: &[ArrayRef]) -> Result<()> {
        let [units, positions] = [0, 1].map(|column| batch[column].as_primitive::<Int64Type>());
        let values: Arc<[ArrayRef]> = batch[LEADING_COLUMNS..].into();
        let mut inserted = Vec::new();
        for (row, clause) in batch[2].as_primitive::<Int32Type>().values().iter().enumerate() {
            let clause = usize::try_from(*clause).ok();
            if let Some(clause) = clause.filter(|clause| self.spec.clauses[*clause] == Clause::Insert) {
                self.clause_rows[clause] += 1;
                inserted.push(row as u32);
                continue;
            }
            let (unit, position) = (units.value(row), positions.value(row));
            if let (true, Some(clause)) = (self.is_new_row(unit, position)?, clause) {
                self.clause_rows[clause] += 1;
                self.open(unit)?.push(RowChange { position, clause, values: values.clone(), row });
            }
        }
        if let Some((_, rewrite)) = &mut self.current {
            rewrite.write_decided(&self.spec, &mut self.outputs)?;
        }
        if !inserted.is_empty() {
            self.outputs.record("insert", &values, &inserted)?;
            let is_all = inserted.len() == units.len();
            self.outputs.rows.write(&if is_all { values.to_vec() } else { take(&values, &inserted)? })?;
        }
        Ok(())
    }

    fn is_new_row(&mut self, unit: i64, position: i64) -> Result<bool> {
        match self.last.replace((unit, position)).cmp(&self.last) {
            std::cmp::Ordering::Less => Ok(true),
            std::cmp::Ordering::Equal if self.spec.allows_repeats => Ok(false),
            std::cmp::Ordering::Equal => Err(Condition::MultipleMatches.error(
                "Cannot perform MERGE: several source rows match one target row, so the result is ambiguous. \
                 Remove the duplicates from the source first.",
            )),
            std::cmp::Ordering::Greater => Err(internal("Row changes arrived out of order.")),
        }
    }

    fn open(&mut self, id: i64) -> Result<&mut UnitRewrite> {
        if self.current.as_ref().is_none_or(|(current, _)| *current != id) {
            self.close()?;
            let index = usize::try_from(id - Unit::id(self.task, 0)).ok();
            let unit = index.and_then(|index| self.units.get(index));
            let unit = unit.ok_or_else(|| internal("A row change reached the wrong task."))?;
            self.current = Some((id, UnitRewrite::new(self.scan.open(unit, id)?)));
            self.replaced.push(unit.clone());
        }
        Ok(&mut self.current.as_mut().expect("just opened").1)
    }

    /// Each unit gets files of its own, so that statistics stay as narrow as they were.
    fn close(&mut self) -> Result<()> {
        let Some((_, rewrite)) = self.current.take() else { return Ok(()) };
        rewrite.finish(&self.spec, &mut self.outputs)?;
        self.outputs.rows.close_files()
    }

    /// Rewrites every unit unchanged: the rest of files whose other units had changes.
    pub fn copy_all(&mut self) -> Result<()> {
        (0..self.units.len()).try_for_each(|index| self.open(Unit::id(self.task, index)).map(drop))
    }

    pub fn finish(&mut self) -> Result<TaskOutput> {
        self.close()?;
        self.outputs.rows.close_files()?;
        let changes = self.outputs.changes.as_mut().map(DataWriter::finish).transpose()?;
        Ok(TaskOutput {
            change_files: changes.unwrap_or_default().files,
            replaced: std::mem::take(&mut self.replaced),
            copied_rows: self.outputs.copied_rows,
            clause_rows: self.clause_rows.clone(),
            ..self.outputs.rows.finish()?
        })
    }
}
