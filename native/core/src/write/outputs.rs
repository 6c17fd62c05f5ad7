//! Where the results of a task's row changes go.

use arrow_array::{ArrayRef, UInt32Array};
use roaring::RoaringTreemap;

use super::changes::BatchChanges;
use super::layout::Kind;
use super::{DataWriter, Marked, RewriteSpec, TaskOutput, WriteSpec};
use crate::deletion_vector::VectorFile;
use crate::protocol::{DataType, Scalar};
use crate::scan::Unit;
use crate::{Environment, Result, arrays};

pub struct Outputs {
    environment: Environment,
    spec: WriteSpec,
    pub rows: DataWriter,
    changes: Option<DataWriter>,
    pub copied_rows: u64,
    joins_units: bool,
    replaced: Vec<Unit>,
    marked: Vec<Marked>,
    /// One for whole files, and one for pieces, whose vectors a later task unites.
    vectors: [Option<VectorFile>; 2],
}

fn take(columns: &[ArrayRef], rows: &[u32]) -> Result<Vec<ArrayRef>> {
    if rows.len() == columns[0].len() {
        return Ok(columns.to_vec());
    }
    Ok(arrow_select::take::take_arrays(columns, &UInt32Array::from(rows.to_vec()), None)?)
}

impl Outputs {
    pub fn new(environment: &Environment, spec: &RewriteSpec, task: u32) -> Self {
        let shares = if spec.writes_changes { 2 } else { 1 };
        // A quarter of the memory is for the changes that wait.
        let write =
            WriteSpec { memory_bytes: spec.write.memory_bytes / 4 * 3 / shares, ..spec.write.clone() };
        Self {
            environment: environment.clone(),
            rows: DataWriter::of_kind(environment, &write, task, Kind::Rewritten),
            changes: spec
                .writes_changes
                .then(|| DataWriter::of_kind(environment, &write, task, Kind::Changes)),
            spec: write,
            copied_rows: 0,
            joins_units: spec.joins_units,
            replaced: Vec::new(),
            marked: Vec::new(),
            vectors: [None, None],
        }
    }

    /// `values` are the table's columns, of which `rows` are new.
    pub fn insert(&mut self, values: &[ArrayRef], rows: &[u32]) -> Result<()> {
        self.record("insert", values, rows)?;
        let mut columns = take(values, rows)?;
        columns.extend(
            self.spec.table.tracking_fields().iter().map(|field| arrays::nulls(&field.data_type, rows.len())),
        );
        self.rows.write(&columns)
    }

    pub fn record_changes(&mut self, old: &[ArrayRef], new: &[ArrayRef], due: &BatchChanges) -> Result<()> {
        if self.changes.is_some() {
            let updated = due.updated();
            self.record("delete", old, &due.deleted)?;
            self.record("update_preimage", old, &updated)?;
            self.record("update_postimage", new, &updated)?;
        }
        Ok(())
    }

    fn record(&mut self, kind: &str, columns: &[ArrayRef], rows: &[u32]) -> Result<()> {
        let Some(changes) = self.changes.as_mut().filter(|_| !rows.is_empty()) else { return Ok(()) };
        let kind = arrays::from_scalars(&[Some(Scalar::Bytes(kind.as_bytes().into()))], &DataType::String);
        let mut columns = take(&columns[..self.spec.table.schema.len()], rows)?;
        columns.push(arrays::repeat(&kind, rows.len())?);
        changes.write(&columns)
    }

    /// Unless they are joined, each unit gets files of its own, so that statistics stay as narrow as they were.
    pub fn replace(&mut self, unit: Unit) -> Result<()> {
        self.replaced.push(unit);
        if self.joins_units { Ok(()) } else { self.rows.close_files() }
    }

    /// `deleted` includes the rows that were gone before.
    pub fn mark(&mut self, unit: Unit, deleted: &RoaringTreemap, file_rows: u64) -> Result<()> {
        if unit.bytes.is_none() && deleted.len() == file_rows {
            self.replaced.push(unit);
            return Ok(());
        }
        let file = match &mut self.vectors[usize::from(unit.bytes.is_some())] {
            Some(file) => file,
            none => none.insert(VectorFile::create(
                &self.environment,
                &self.spec.table.location,
                self.spec.mark.new_id(&*self.environment.host),
            )?),
        };
        self.marked.push(Marked { vector: file.push(deleted)?, unit, file_rows });
        Ok(())
    }

    pub fn finish(&mut self) -> Result<TaskOutput> {
        self.rows.finish_files()?;
        self.changes.iter_mut().try_for_each(DataWriter::finish_files)?;
        self.environment.check_cancelled()?;
        self.vectors.iter_mut().filter_map(Option::take).try_for_each(VectorFile::finish)?;
        Ok(TaskOutput {
            change_files: self.changes.as_mut().map(DataWriter::hand_over).unwrap_or_default().files,
            replaced: std::mem::take(&mut self.replaced),
            marked: std::mem::take(&mut self.marked),
            copied_rows: self.copied_rows,
            ..self.rows.hand_over()
        })
    }
}
