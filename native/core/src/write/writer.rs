//! Sorts a task's rows into files, within a memory budget and with no sort.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_select::interleave::interleave;

use super::data_file::DataFile;
use super::layout::{Kind, Layout};
use super::partitions::Partitions;
use super::{TaskOutput, WriteSpec};
use crate::parquet::CopiedColumn;
use crate::protocol::{Add, DataType, Field};
use crate::storage::paths;
use crate::{Condition, Environment, Error, Result, arrays};

const MAX_OPEN_FILES: usize = 200;
const GATHERED_ROWS: usize = 4096;
/// Rows wait until each partition has about this much, so that they are gathered while still in cache.
const HELD_BYTES_PER_PARTITION: usize = 512 << 10;

/// Deletes what it wrote unless it is finished.
pub struct DataWriter {
    layout: Arc<Layout>,
    /// The name and child positions of each field that must not be null.
    required: Vec<(String, Vec<usize>)>,
    partitions: Partitions,
    open: BTreeMap<usize, DataFile>,
    held: Vec<Vec<ArrayRef>>,
    held_bytes: usize,
    /// Each partition's rows in `held`, as batch and row.
    held_rows: Vec<Vec<(u32, u32)>>,
    finished: Vec<Add>,
    rows: u64,
}

impl DataWriter {
    pub fn new(environment: &Environment, spec: &WriteSpec, task: u32) -> Self {
        Self::of_kind(environment, spec, task, Kind::New)
    }

    /// For rows that come from other files, and bring the columns of row tracking along.
    pub fn of_moved_rows(environment: &Environment, spec: &WriteSpec, task: u32) -> Self {
        Self::of_kind(environment, spec, task, Kind::Rewritten)
    }

    pub(super) fn of_kind(environment: &Environment, spec: &WriteSpec, task: u32, kind: Kind) -> Self {
        Self {
            layout: Arc::new(Layout::new(environment, spec, task, kind)),
            required: if kind == Kind::Changes { Vec::new() } else { required_fields(&spec.table.schema) },
            partitions: Partitions::default(),
            open: BTreeMap::new(),
            held: Vec::new(),
            held_bytes: 0,
            held_rows: Vec::new(),
            finished: Vec::new(),
            rows: 0,
        }
    }

    /// `columns` follow the table's schema.
    pub fn write(&mut self, columns: &[ArrayRef]) -> Result<()> {
        if self.layout.spec.table.partitioning.is_empty() || columns[0].is_empty() {
            return self.write_one_partition(columns);
        }
        let partitions = self.partitions.of_rows(&self.layout.spec.table, columns)?;
        if self.held.is_empty() && partitions.iter().all(|partition| *partition == partitions[0]) {
            return self.write_one_partition(columns);
        }
        self.admit(columns)?;
        self.held_rows.resize_with(self.partitions.values.len(), Vec::new);
        for (row, partition) in partitions.iter().enumerate() {
            self.held_rows[*partition].push((self.held.len() as u32, row as u32));
        }
        self.held_bytes +=
            8 * partitions.len() + columns.iter().map(|c| c.get_array_memory_size()).sum::<usize>();
        self.held.push(columns.to_vec());
        let limit = (self.held_rows.len() * HELD_BYTES_PER_PARTITION).min(self.layout.spec.memory_bytes / 2);
        if self.held_bytes > limit { self.drain(false) } else { Ok(()) }
    }

    /// Like `write`, for rows that are known to share their partition.
    pub(super) fn write_one_partition(&mut self, columns: &[ArrayRef]) -> Result<()> {
        if columns[0].is_empty() {
            return Ok(());
        }
        self.admit(columns)?;
        let partition = self.partitions.of_row(&self.layout.spec.table, columns, 0)?;
        self.append(partition, columns)?;
        self.keep_budget()
    }

    /// Starts a row group that keeps some columns of an old one. `partition` has one row of each partition column.
    pub(super) fn begin_splice<'a>(
        &'a mut self,
        partition: Vec<ArrayRef>,
        copied: &'a [Option<CopiedColumn>],
        rows: u64,
    ) -> Result<Splice<'a>> {
        self.drain(false)?;
        let partition = self.partitions.of_constants(&self.layout.spec.table, &partition)?;
        self.file_of(partition)?.writer.flush_row_group()?;
        self.rows += rows;
        Ok(Splice {
            file: self.open.get_mut(&partition).expect("just opened"),
            required: &self.required,
            copied,
            rows,
        })
    }

    fn admit(&mut self, columns: &[ArrayRef]) -> Result<()> {
        check_required(&self.required, |column| Some(&columns[column]))?;
        self.rows += columns[0].len() as u64;
        Ok(())
    }

    fn drain(&mut self, is_last: bool) -> Result<()> {
        let (held, held_rows) = (std::mem::take(&mut self.held), std::mem::take(&mut self.held_rows));
        self.held_bytes = 0;
        let width = held.first().map_or(0, Vec::len);
        let sources: Vec<Vec<&dyn Array>> =
            (0..width).map(|c| held.iter().map(|batch| &*batch[c]).collect()).collect();
        for (partition, rows) in held_rows.iter().enumerate().filter(|(_, rows)| !rows.is_empty()) {
            self.layout.environment.check_cancelled()?;
            for chunk in rows.chunks(GATHERED_ROWS) {
                let (first, last) = (chunk[0].0 as usize, chunk[chunk.len() - 1].0 as usize);
                let picks: Vec<_> =
                    chunk.iter().map(|(batch, row)| (*batch as usize - first, *row as usize)).collect();
                let gathered = sources.iter().map(|source| interleave(&source[first..=last], &picks));
                self.append(partition, &gathered.collect::<Result<Vec<_>, _>>()?)?;
            }
            if is_last || self.open.len() >= MAX_OPEN_FILES {
                self.close(partition)?;
            }
            self.keep_budget()?;
        }
        Ok(())
    }

    fn append(&mut self, partition: usize, columns: &[ArrayRef]) -> Result<()> {
        let limit =
            Some(self.layout.spec.max_records_per_file).filter(|limit| *limit > 0).unwrap_or(u64::MAX);
        let (mut done, rows) = (0, columns[0].len());
        while done < rows {
            let file = self.file_of(partition)?;
            let count = (limit - file.writer.rows()).min((rows - done) as u64) as usize;
            file.write(&columns.iter().map(|column| column.slice(done, count)).collect::<Vec<_>>())?;
            done += count;
            if file.writer.rows() == limit {
                self.close(partition)?;
            }
        }
        Ok(())
    }

    fn file_of(&mut self, partition: usize) -> Result<&mut DataFile> {
        if !self.open.contains_key(&partition) {
            let (table, values) = (&self.layout.spec.table, &self.partitions.values[partition]);
            // An empty string becomes a null here.
            let mut nulls = table.partitioning.iter().zip(values).filter(|(_, value)| value.is_none());
            if let Some((column, _)) = nulls.find(|(column, _)| !table.schema[**column].nullable) {
                return Err(null_refused(&table.schema[*column].name));
            }
            let file = DataFile::create(&self.layout, values)?;
            if let Some(oldest) = self.open.keys().next().filter(|_| self.open.len() >= MAX_OPEN_FILES) {
                self.close(*oldest)?;
            }
            self.open.insert(partition, file);
        }
        Ok(self.open.get_mut(&partition).expect("just opened"))
    }

    fn keep_budget(&mut self) -> Result<()> {
        let buffered = |file: &DataFile| file.writer.buffered_bytes();
        if self.open.values().map(buffered).sum::<usize>() <= self.layout.spec.memory_bytes / 2 {
            return Ok(());
        }
        let largest = self.open.values_mut().max_by_key(|file| buffered(file));
        largest.map_or(Ok(()), |file| file.writer.flush_row_group())
    }

    fn close(&mut self, partition: usize) -> Result<()> {
        self.finished.extend(self.open.remove(&partition).map(DataFile::finish).transpose()?);
        Ok(())
    }

    /// Later rows go to new files.
    pub(super) fn close_files(&mut self) -> Result<()> {
        self.drain(true)?;
        while let Some(partition) = self.open.keys().next() {
            self.close(*partition)?;
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<TaskOutput> {
        self.close_files()?;
        // Nobody waits for the files of a task whose job has failed.
        self.layout.environment.check_cancelled()?;
        Ok(self.hand_over())
    }

    /// The closed files, which are no longer this writer's to delete.
    pub(super) fn hand_over(&mut self) -> TaskOutput {
        TaskOutput {
            files: std::mem::take(&mut self.finished),
            written_rows: self.rows,
            ..Default::default()
        }
    }
}

pub(super) struct Splice<'a> {
    file: &'a mut DataFile,
    required: &'a [(String, Vec<usize>)],
    copied: &'a [Option<CopiedColumn>],
    rows: u64,
}

impl Splice<'_> {
    pub fn wanted_columns(&self) -> Vec<usize> {
        self.file.wanted_columns(self.copied)
    }

    pub fn write(&mut self, columns: &[Option<ArrayRef>]) -> Result<()> {
        check_required(self.required, |column| columns[column].as_ref())?;
        self.file.write_spliced(columns, self.copied)
    }

    pub fn finish(self) -> Result<()> {
        self.file.end_splice(self.copied, self.rows)
    }
}

impl Drop for DataWriter {
    fn drop(&mut self) {
        for file in &self.finished {
            // What cannot be deleted is in no version, and VACUUM finds it.
            let _ = self
                .layout
                .environment
                .storage
                .delete(&paths::resolve(&self.layout.spec.table.location, &file.path));
        }
    }
}

fn required_fields(fields: &[Field]) -> Vec<(String, Vec<usize>)> {
    let mut required = Vec::new();
    for (position, field) in fields.iter().enumerate() {
        if !field.nullable {
            required.push((field.name.clone(), vec![position]));
        }
        if let DataType::Struct(inner) = &field.data_type {
            let nest = |(name, below)| (format!("{}.{name}", field.name), [vec![position], below].concat());
            required.extend(required_fields(inner).into_iter().map(nest));
        }
    }
    required
}

fn check_required<'a>(
    required: &[(String, Vec<usize>)],
    column: impl Fn(usize) -> Option<&'a ArrayRef>,
) -> Result<()> {
    for (name, positions) in required {
        if let Some(top) = column(positions[0])
            && arrays::descend(top, positions[1..].iter().copied())?.null_count() > 0
        {
            return Err(null_refused(name));
        }
    }
    Ok(())
}

fn null_refused(column: &str) -> Error {
    Condition::NotNullViolated.error(format!("NOT NULL constraint violated for column: {column}."))
}
