//! Old rows meet their changes.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_buffer::BooleanBufferBuilder;
use arrow_select::filter::FilterBuilder;
use arrow_select::interleave::interleave;

use super::rewriter::{Clause, RewriteSpec};
use crate::Result;
use crate::error::internal;
use crate::parquet::Batch;

pub struct RowChange {
    pub position: u64,
    pub clause: usize,
    /// The new values are at `row` of these columns.
    pub values: Arc<[ArrayRef]>,
    pub row: usize,
    /// Its share of the memory that `values` hold.
    pub bytes: usize,
}

/// The changes to one batch of old rows, each with its row there.
pub struct BatchChanges<'a> {
    spec: &'a RewriteSpec,
    rows: usize,
    updates: Vec<(usize, &'a RowChange)>,
    pub deleted: Vec<u32>,
}

pub fn no_such_row() -> crate::Error {
    internal("A row change names a row that its file does not have.")
}

impl<'a> BatchChanges<'a> {
    /// Takes the batch's changes off the front of `changes`.
    pub fn take(spec: &'a RewriteSpec, batch: &Batch, changes: &mut &[&'a RowChange]) -> Result<Self> {
        let positions = batch.positions.as_ref().expect("positions were requested").values();
        let (own, rest) = changes
            .split_at(changes.partition_point(|change| change.position as i64 <= positions[batch.rows - 1]));
        *changes = rest;
        let (mut due, mut row) =
            (Self { spec, rows: batch.rows, updates: Vec::new(), deleted: Vec::new() }, 0);
        for change in own {
            row += positions[row..]
                .iter()
                .position(|found| *found == change.position as i64)
                .ok_or_else(no_such_row)?;
            match spec.clauses[change.clause] {
                Clause::Delete => due.deleted.push(row as u32),
                _ => due.updates.push((row, change)),
            }
        }
        Ok(due)
    }

    pub fn updated(&self) -> Vec<u32> {
        self.updates.iter().map(|(row, _)| *row as u32).collect()
    }

    pub fn unchanged(&self) -> u64 {
        (self.rows - self.updates.len() - self.deleted.len()) as u64
    }

    /// `old` with the new values of that column in place.
    pub fn assign(&self, column: usize, old: &ArrayRef) -> Result<ArrayRef> {
        if self.updates.is_empty() {
            return Ok(old.clone());
        }
        // After the table's columns come the row id, which stays, and the commit version, which lapses.
        if column == self.spec.write.table.schema.len() + 1 {
            return Ok(arrow_select::nullif::nullif(old, &self.marks(&self.updated(), true))?);
        }
        let Some(value) = self.spec.value_columns.iter().position(|known| *known == column) else {
            return Ok(old.clone());
        };
        let assigning: Vec<_> = self.spec.clauses.iter().map(|clause| clause.assigns(column)).collect();
        let mut sources: Vec<&dyn Array> = vec![old];
        let mut picks: Vec<_> = (0..old.len()).map(|row| (0, row)).collect();
        let mut previous = None;
        for (row, change) in self.updates.iter().filter(|(_, change)| assigning[change.clause]) {
            if previous.replace(&change.values).is_none_or(|previous| !Arc::ptr_eq(previous, &change.values))
            {
                sources.push(&change.values[value]);
            }
            picks[*row] = (sources.len() - 1, change.row);
        }
        Ok(if previous.is_some() { interleave(&sources, &picks)? } else { old.clone() })
    }

    pub fn assign_all(&self, old: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        old.iter().enumerate().map(|(column, old)| self.assign(column, old)).collect()
    }

    pub fn without_deleted(&self, columns: Vec<ArrayRef>) -> Result<Vec<ArrayRef>> {
        if self.deleted.is_empty() {
            return Ok(columns);
        }
        let filter = FilterBuilder::new(&self.marks(&self.deleted, false)).optimize().build();
        columns.iter().map(|column| Ok(filter.filter(column)?)).collect()
    }

    /// `mark` at `rows`, and its opposite elsewhere.
    fn marks(&self, rows: &[u32], mark: bool) -> BooleanArray {
        let mut marks = BooleanBufferBuilder::new(self.rows);
        marks.append_n(self.rows, !mark);
        rows.iter().for_each(|row| marks.set_bit(*row as usize, mark));
        BooleanArray::new(marks.finish(), None)
    }
}
