//! Merges the rows of one unit with their changes, a batch at a time.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_select::filter::FilterBuilder;
use arrow_select::interleave::interleave;

use super::rewriter::{Clause, Outputs, RewriteSpec};
use crate::Result;
use crate::error::internal;
use crate::parquet::Batch;
use crate::scan::UnitReader;

pub struct RowChange {
    pub position: i64,
    pub clause: usize,
    /// The new values are at `row` of these columns.
    pub values: Arc<[ArrayRef]>,
    pub row: usize,
}

pub struct UnitRewrite {
    reader: UnitReader,
    /// Old rows to which changes may still come.
    waiting: Option<Batch>,
    changes: VecDeque<RowChange>,
}

impl UnitRewrite {
    pub fn new(reader: UnitReader) -> Self {
        Self { reader, waiting: None, changes: VecDeque::new() }
    }

    pub fn push(&mut self, change: RowChange) {
        self.changes.push_back(change);
    }

    /// Writes the batches that lie wholly before any change still to come.
    pub fn write_decided(&mut self, spec: &RewriteSpec, outputs: &mut Outputs) -> Result<()> {
        let last = self.changes.back().map(|change| change.position);
        last.map_or(Ok(()), |last| self.write_through(last, spec, outputs))
    }

    pub fn finish(mut self, spec: &RewriteSpec, outputs: &mut Outputs) -> Result<()> {
        self.write_through(i64::MAX, spec, outputs)?;
        if self.changes.is_empty() { Ok(()) } else { Err(no_such_row()) }
    }

    fn write_through(&mut self, limit: i64, spec: &RewriteSpec, outputs: &mut Outputs) -> Result<()> {
        while let Some(batch) =
            self.waiting.take().map_or_else(|| self.reader.next_batch(), |b| Ok(Some(b)))?
        {
            let positions = batch.positions.as_ref().expect("positions were requested").values();
            let last = positions[batch.rows - 1];
            if last > limit {
                self.waiting = Some(batch);
                break;
            }
            let count = self.changes.partition_point(|change| change.position <= last);
            let locate = |change: RowChange| Ok((positions.binary_search(&change.position)?, change));
            let changes = self.changes.drain(..count).map(locate).collect::<Result<Vec<_>, usize>>();
            write_batch(&batch, &changes.map_err(|_| no_such_row())?, spec, outputs)?;
        }
        Ok(())
    }
}

fn no_such_row() -> crate::Error {
    internal("A row change names a row that its file does not have.")
}

/// `changes` come with their row in `old`.
fn write_batch(
    old: &Batch,
    changes: &[(usize, RowChange)],
    spec: &RewriteSpec,
    outputs: &mut Outputs,
) -> Result<()> {
    let rows_where = |deletes: bool| -> Vec<u32> {
        let chosen =
            changes.iter().filter(|(_, change)| (spec.clauses[change.clause] == Clause::Delete) == deletes);
        chosen.map(|(row, _)| *row as u32).collect()
    };
    let (deleted, updated) = (rows_where(true), rows_where(false));
    let (mut columns, mut moves_rows) = (old.columns.clone(), false);
    for (value, column) in spec.value_columns.iter().enumerate().filter(|_| !updated.is_empty()) {
        let assigns = |clause: &Clause| matches!(clause, Clause::Update(columns) if columns.contains(column));
        let assigning: Vec<_> = spec.clauses.iter().map(assigns).collect();
        let changes = changes.iter().filter(|(_, change)| assigning[change.clause]);
        if let Some(assigned) = assign(&columns[*column], value, changes)? {
            columns[*column] = assigned;
            moves_rows |= spec.write.table.partitioning.contains(column);
        }
    }
    outputs.record("delete", &old.columns, &deleted)?;
    outputs.record("update_preimage", &old.columns, &updated)?;
    outputs.record("update_postimage", &columns, &updated)?;
    outputs.copied_rows += (old.rows - changes.len()) as u64;
    if !deleted.is_empty() {
        let mut keep = vec![true; old.rows];
        deleted.iter().for_each(|row| keep[*row as usize] = false);
        let filter = FilterBuilder::new(&BooleanArray::from(keep)).optimize().build();
        columns = columns.iter().map(|column| filter.filter(column)).collect::<Result<_, _>>()?;
    }
    if moves_rows { outputs.rows.write(&columns) } else { outputs.rows.write_one_partition(&columns) }
}

/// `old` with the new values in place. `None` if there are none.
fn assign<'a>(
    old: &'a ArrayRef,
    value: usize,
    changes: impl Iterator<Item = &'a (usize, RowChange)>,
) -> Result<Option<ArrayRef>> {
    let mut sources: Vec<&dyn Array> = vec![old];
    let mut picks: Vec<_> = (0..old.len()).map(|row| (0, row)).collect();
    let mut previous = None;
    for (row, change) in changes {
        if previous.replace(&change.values).is_none_or(|previous| !Arc::ptr_eq(previous, &change.values)) {
            sources.push(&change.values[value]);
        }
        picks[*row] = (sources.len() - 1, change.row);
    }
    Ok(previous.map(|_| interleave(&sources, &picks)).transpose()?)
}
