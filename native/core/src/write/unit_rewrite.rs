//! Applies the changes of one unit, in the cheapest way that is valid.

use std::ops::Range;

use arrow_array::ArrayRef;
use roaring::RoaringTreemap;

use super::changes::{BatchChanges, RowChange, no_such_row};
use super::outputs::Outputs;
use super::rewriter::{Clause, RewriteSpec};
use crate::parquet::{Batch, CopiedColumn};
use crate::protocol::definition::ColumnMapping;
use crate::scan::{OpenUnit, Scan, Unit};
use crate::{Result, arrays};

const DICTIONARY_ENTRY_BYTES: u64 = 64;

/// What all units of a task share. The scan has the table's columns, and then those of row tracking.
pub struct Context {
    pub spec: RewriteSpec,
    pub scan: Scan,
}

pub struct UnitRewrite {
    source: OpenUnit,
    /// In the order of their rows.
    held: Vec<RowChange>,
    held_bytes: usize,
    /// The rows that are not rewritten yet.
    rest: Range<u64>,
    marked: RoaringTreemap,
}

/// Some rows of a unit, with all their changes.
struct ChangedRange<'a> {
    context: &'a Context,
    source: &'a OpenUnit,
    rows: Range<u64>,
    changes: Vec<&'a RowChange>,
}

impl UnitRewrite {
    pub fn new(source: OpenUnit) -> Self {
        let marked = source.deleted.clone().unwrap_or_default();
        Self { rest: source.rows(), source, held: Vec::new(), held_bytes: 0, marked }
    }

    pub fn push(&mut self, change: RowChange) {
        self.held_bytes += change.bytes;
        self.held.push(change);
    }

    /// Changes wait for the end of their row group, or with vectors of their unit, unless memory runs short.
    pub fn advance(&mut self, context: &Context, outputs: &mut Outputs) -> Result<()> {
        let Some(decided) = self.held.last().map(|change| change.position + 1) else { return Ok(()) };
        if self.held_bytes > context.spec.write.memory_bytes / 4 {
            return self.apply_until(decided, context, outputs);
        }
        let last_end =
            self.source.file.row_groups().map(|rows| rows.end).take_while(|end| *end <= decided).last();
        last_end
            .filter(|_| !context.spec.writes_vectors)
            .map_or(Ok(()), |end| self.apply_until(end, context, outputs))
    }

    pub fn finish(mut self, context: &Context, outputs: &mut Outputs) -> Result<()> {
        self.apply_until(self.rest.end, context, outputs)?;
        if !self.held.is_empty() {
            return Err(no_such_row());
        }
        let file_rows = self.source.file.num_rows();
        let bytes = self.source.unit.bytes.clone().filter(|_| self.source.rows() != (0..file_rows));
        let unit = Unit { bytes, ..self.source.unit };
        if context.spec.writes_vectors {
            outputs.mark(unit, &self.marked, file_rows)
        } else {
            outputs.replace(unit)
        }
    }

    pub fn compact(self, good_bytes: u64, context: &Context, outputs: &mut Outputs) -> Result<()> {
        let source = &self.source;
        source.file.row_groups().enumerate().try_for_each(|(group, rows)| {
            let is_good = source.deleted.is_none() && source.file.group_bytes(group) >= good_bytes;
            ChangedRange { context, source, rows, changes: Vec::new() }
                .rewrite(is_good.then_some(group), outputs)
        })
    }

    fn apply_until(&mut self, end: u64, context: &Context, outputs: &mut Outputs) -> Result<()> {
        let end = end.clamp(self.rest.start, self.rest.end);
        let due: Vec<_> =
            self.held.drain(..self.held.partition_point(|change| change.position < end)).collect();
        self.held_bytes -= due.iter().map(|change| change.bytes).sum::<usize>();
        let rows = std::mem::replace(&mut self.rest.start, end)..end;
        let positions = positions_of(&due)?;
        if due.iter().any(|change| !rows.contains(&change.position)) || !self.marked.is_disjoint(&positions) {
            return Err(no_such_row());
        }
        self.marked |= positions;
        let range = |rows: Range<u64>| {
            let [first, last] =
                [rows.start, rows.end].map(|edge| due.partition_point(|change| change.position < edge));
            ChangedRange { context, source: &self.source, rows, changes: due[first..last].iter().collect() }
        };
        if context.spec.writes_vectors {
            return range(rows).write_updated_rows(outputs);
        }
        for (group, whole) in self.source.file.row_groups().enumerate() {
            let part = whole.start.max(rows.start)..whole.end.min(rows.end);
            if !part.is_empty() {
                range(part.clone()).rewrite((part == whole).then_some(group), outputs)?;
            }
        }
        Ok(())
    }
}

fn positions_of<'a>(changes: impl IntoIterator<Item = &'a RowChange>) -> Result<RoaringTreemap> {
    RoaringTreemap::from_sorted_iter(changes.into_iter().map(|change| change.position))
        .map_err(|_| no_such_row())
}

impl<'a> ChangedRange<'a> {
    fn spec(&self) -> &'a RewriteSpec {
        &self.context.spec
    }

    fn is_delete(&self, change: &RowChange) -> bool {
        self.spec().clauses[change.clause] == Clause::Delete
    }

    fn every_column(&self) -> Vec<usize> {
        (0..self.context.scan.width()).collect()
    }

    /// Visits all rows, or just those that `only` changes, until `visit` returns false.
    fn read(
        &self,
        columns: &[usize],
        only: Option<&[&'a RowChange]>,
        visit: &mut dyn FnMut(Batch, BatchChanges) -> Result<bool>,
    ) -> Result<()> {
        if only.is_some_and(<[_]>::is_empty) {
            return Ok(());
        }
        let positions = only.map(|changes| positions_of(changes.iter().copied())).transpose()?;
        let mut reader = self.context.scan.read(self.source, columns, self.rows.clone(), positions)?;
        let mut changes = only.unwrap_or(&self.changes);
        while let Some(batch) = reader.next_batch()? {
            let due = BatchChanges::take(self.spec(), &batch, &mut changes)?;
            if !visit(batch, due)? {
                return Ok(());
            }
        }
        if changes.is_empty() { Ok(()) } else { Err(no_such_row()) }
    }

    /// For a table with vectors. Reads only the old values that stay or that the change feed shows.
    fn write_updated_rows(&self, outputs: &mut Outputs) -> Result<()> {
        let (spec, table) = (self.spec(), &self.spec().write.table);
        let is_replaced = |column: &usize| {
            spec.clauses.iter().all(|clause| clause.assigns(*column) || !matches!(clause, Clause::Update(_)))
        };
        let columns: Vec<_> = self
            .every_column()
            .into_iter()
            .filter(|column| spec.writes_changes || !is_replaced(column))
            .collect();
        let changes: Vec<_> = self
            .changes
            .iter()
            .copied()
            .filter(|change| spec.writes_changes || !self.is_delete(change))
            .collect();
        self.read(&columns, Some(&changes), &mut |batch, due| {
            let old = |column: usize| match columns.binary_search(&column) {
                Ok(read) => batch.columns[read].clone(),
                Err(_) => arrays::nulls(&table.schema[column].data_type, batch.rows),
            };
            self.write(&self.every_column().into_iter().map(old).collect::<Vec<_>>(), &due, outputs)
        })
    }

    fn write(&self, old: &[ArrayRef], due: &BatchChanges, outputs: &mut Outputs) -> Result<bool> {
        let new = due.assign_all(old)?;
        outputs.record_changes(old, &new, due)?;
        outputs.copied_rows += due.unchanged();
        // With vectors, an old partition value that is about to be replaced was not read.
        let stays = |column: &usize| !self.spec().writes_vectors && new[*column] == old[*column].clone();
        let is_one_partition = self.spec().write.table.partitioning.iter().all(stays);
        let rows = due.without_deleted(new)?;
        if is_one_partition {
            outputs.rows.write_one_partition(&rows)?
        } else {
            outputs.rows.write(&rows)?
        }
        Ok(true)
    }

    /// `group` is the row group that the rows are all of, if they are.
    fn rewrite(&self, group: Option<usize>, outputs: &mut Outputs) -> Result<()> {
        let hidden = self.source.deleted.as_ref().map_or(0, |deleted| {
            deleted.rank(self.rows.end - 1)
                - self.rows.start.checked_sub(1).map_or(0, |row| deleted.rank(row))
        });
        let gone = hidden + self.changes.iter().filter(|change| self.is_delete(change)).count() as u64;
        if gone == self.rows.end - self.rows.start {
            return self.record_changes(outputs);
        }
        let spliced = group.filter(|_| gone == 0 && self.spec().may_splice());
        match spliced.map(|group| self.copyable(group)).transpose()?.flatten() {
            Some(copied) => self.splice(&copied, outputs),
            None => self.read(&self.every_column(), None, &mut |batch, due| {
                self.write(&batch.columns, &due, outputs)
            }),
        }
    }

    fn record_changes(&self, outputs: &mut Outputs) -> Result<()> {
        let changes = if self.spec().writes_changes { &self.changes[..] } else { &[] };
        self.read(&self.every_column(), Some(changes), &mut |batch, due| {
            outputs.record_changes(&batch.columns, &due.assign_all(&batch.columns)?, &due).map(|()| true)
        })
    }

    /// For each column, its old bytes if they are still right. `None` if the row group cannot be spliced.
    fn copyable(&self, group: usize) -> Result<Option<Vec<Option<CopiedColumn>>>> {
        let (spec, table, file) = (self.spec(), &self.spec().write.table, &self.source.file);
        let mut copied = Vec::new();
        for (column, field) in table.physical.iter().enumerate() {
            if table.partitioning.contains(&column) {
                if self.alters(column)? {
                    return Ok(None);
                }
                // Only the log's value counts, whatever the old file holds.
                copied.push(None);
                continue;
            }
            let found = CopiedColumn::find(
                file,
                group,
                field,
                table.mapping == ColumnMapping::Id,
                &spec.read,
                &spec.write.settings,
            );
            copied.push(if found.is_some() && self.alters(column)? { None } else { found });
        }
        copied.resize_with(self.context.scan.width(), || None);
        // What is encoded stays in memory until the row group ends, and so do the tables of its dictionaries.
        let kept_bytes =
            copied.iter().flatten().map(CopiedColumn::unpacked_bytes).fold(0, u64::saturating_add);
        let encoded = copied.iter().filter(|column| column.is_none()).count() as u64;
        let dictionaries = encoded * (self.rows.end - self.rows.start).min(20_000) * DICTIONARY_ENTRY_BYTES;
        let bytes = file.unpacked_group_bytes(group).saturating_sub(kept_bytes).saturating_add(dictionaries);
        let fits = bytes <= spec.write.memory_bytes as u64 / 4 * 3;
        Ok((kept_bytes > 0 && fits).then_some(copied))
    }

    /// Whether a row gets another value in this column than it had.
    fn alters(&self, column: usize) -> Result<bool> {
        let assigning: Vec<_> = self.spec().clauses.iter().map(|clause| clause.assigns(column)).collect();
        let changes: Vec<_> =
            self.changes.iter().copied().filter(|change| assigning[change.clause]).collect();
        let mut is_same = true;
        self.read(&[column], Some(&changes), &mut |batch, due| {
            is_same = due.assign(column, &batch.columns[0])?.to_data() == batch.columns[0].to_data();
            Ok(is_same)
        })?;
        Ok(!is_same)
    }

    fn splice(&self, copied: &[Option<CopiedColumn>], outputs: &mut Outputs) -> Result<()> {
        self.record_changes(outputs)?;
        let rows = self.rows.end - self.rows.start;
        outputs.copied_rows += rows - self.changes.len() as u64;
        let mut splice =
            outputs.rows.begin_splice(self.context.scan.partition_of(self.source)?, copied, rows)?;
        let columns = splice.wanted_columns();
        self.read(&columns, None, &mut |batch, due| {
            let mut values = vec![None; copied.len()];
            for (column, old) in columns.iter().zip(&batch.columns) {
                values[*column] =
                    Some(if copied[*column].is_some() { old.clone() } else { due.assign(*column, old)? });
            }
            splice.write(&values).map(|()| true)
        })?;
        splice.finish()
    }
}
