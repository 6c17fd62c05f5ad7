//! Reads a file batch by batch: first the columns that a filter tests, then only the rows that pass.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Int64Array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_select::filter::FilterBuilder;
use roaring::RoaringTreemap;

use super::assemble::Assembler;
use super::column::{ColumnReader, Rows};
use super::convert::Calendar;
use super::pages::Pages;
use super::plan::{Matching, Plan};
use super::prune::Pruner;
use super::{Batch, ParquetFile, ReadMetrics, ReadRequest};
use crate::parquet::metadata::RowGroup;
use crate::predicate::Node;
use crate::{Condition, Host, Result, arrays};

/// Wide rows come in smaller batches, of about this size.
const BATCH_BYTES: u64 = 32 << 20;
/// With more breaks than one in this many rows, decoding every row and then filtering is quicker.
const ROWS_PER_RUN: usize = 24;
/// With fewer wanted rows than one in this many, reading them one by one beats filtering all.
const ROWS_PER_PICK: usize = 6;
/// A filter that passes most rows of a batch is not worth its time, and rests for this many.
const RESTING_BATCHES: usize = 16;

pub struct Reader {
    file: ParquetFile,
    request: ReadRequest,
    host: Arc<dyn Host>,
    calendar: Calendar,
    output: Vec<Plan>,
    tested: Vec<Plan>,
    /// For each output field, the tested column that is the same.
    shared: Vec<Option<usize>>,
    /// The position and first row of each row group to come.
    groups: VecDeque<(usize, u64)>,
    group: Group,
    resting: usize,
    /// Reads this many batches' worth of rows at once, while a filter passes few.
    stride: usize,
    metrics: ReadMetrics,
}

#[derive(Default)]
struct Group {
    first_row: u64,
    batch_rows: usize,
    unread: VecDeque<Range<usize>>,
    output: Vec<Vec<ColumnReader>>,
    tested: Vec<Vec<ColumnReader>>,
}

impl Reader {
    pub(super) fn new(file: ParquetFile, request: ReadRequest, host: Arc<dyn Host>) -> Result<Self> {
        let ReadRequest { by_id, lenient, ref settings, ref fields, .. } = request;
        let matching = Matching { by_id, lenient, case_sensitive: settings.case_sensitive };
        let plans =
            |fields: &[_]| fields.iter().map(|field| matching.plan(&file.root, field)).collect::<Result<_>>();
        let tested: Vec<_> = request.predicate.columns.iter().map(|leaf| leaf.field()).collect();
        let shared = fields.iter().map(|field| {
            let same = tested
                .iter()
                .position(|other| other.name == field.name && other.data_type == field.data_type);
            same.filter(|_| field.data_type.is_primitive())
        });
        let is_wanted =
            |rows: &Range<u64>| rows.start.max(request.rows.start) < rows.end.min(request.rows.end);
        let groups = file.row_groups().enumerate().filter(|(_, rows)| is_wanted(rows));
        Ok(Self {
            calendar: file.calendar(settings),
            output: plans(fields)?,
            shared: shared.collect(),
            tested: plans(&tested)?,
            groups: groups.map(|(index, rows)| (index, rows.start)).collect(),
            group: Group::default(),
            resting: 0,
            stride: 1,
            metrics: ReadMetrics::default(),
            file,
            request,
            host,
        })
    }

    pub fn metrics(&self) -> ReadMetrics {
        let readers = self.group.output.iter().chain(&self.group.tested).flatten();
        let bytes_read = self.metrics.bytes_read + readers.map(|reader| reader.pages.bytes_read).sum::<u64>();
        ReadMetrics { bytes_read, ..self.metrics }
    }

    fn readers(&self, plans: &[Plan], group: &RowGroup) -> Result<Vec<Vec<ColumnReader>>> {
        let reader = |&(column, descriptor)| {
            let chunk: &crate::parquet::metadata::ColumnChunk = &group.columns[column];
            let pages = Pages::new(self.file.source.clone(), chunk)?;
            Ok(ColumnReader::new(pages, descriptor, chunk.metadata.num_values as usize))
        };
        plans.iter().map(|plan| plan.leaves.iter().map(reader).collect()).collect()
    }

    pub fn is_in_last_group(&self) -> bool {
        self.groups.is_empty()
    }

    /// Lets a remote store start on the first row group.
    pub fn prefetch(&self) {
        let Some((index, _)) = self.groups.front() else { return };
        let group = &self.file.footer.row_groups[*index];
        let pruner = Pruner::new(&self.file, group, &self.tested, &self.calendar, &*self.host);
        if pruner.statistics_may_match(&self.request.predicate.root) {
            self.expect(group);
            self.file.source.prefetch();
        }
    }

    fn expect(&self, group: &RowGroup) {
        let columns = |plans: &[Plan]| -> BTreeSet<_> {
            plans.iter().flat_map(|plan| &plan.leaves).map(|leaf| leaf.0).collect()
        };
        let (first, rest) = (columns(&self.tested), columns(&self.output));
        let bytes = |column: &usize| group.columns[*column].metadata.bytes();
        self.file
            .source
            .expect(&[first.iter().map(bytes).collect(), rest.difference(&first).map(bytes).collect()]);
    }

    fn open_group(&mut self, index: usize, first_row: u64) -> Result<()> {
        self.metrics = self.metrics();
        let (group, predicate) = (&self.file.footer.row_groups[index], &self.request.predicate.root);
        self.expect(group);
        let pruner = Pruner::new(&self.file, group, &self.tested, &self.calendar, &*self.host);
        let mut tested = self.readers(&self.tested, group)?;
        let mut unread =
            if pruner.statistics_may_match(predicate) { pruner.rows(predicate) } else { Vec::new() };
        if !unread.is_empty() && !pruner.values_may_match(predicate, &mut tested) {
            unread.clear();
        }
        self.metrics.row_groups_skipped += u64::from(unread.is_empty());
        self.metrics.rows_skipped +=
            group.num_rows as u64 - unread.iter().map(|rows| rows.len() as u64).sum::<u64>();
        let [first, end] = [self.request.rows.start, self.request.rows.end]
            .map(|edge| edge.saturating_sub(first_row) as usize);
        unread.iter_mut().for_each(|rows| *rows = rows.start.max(first)..rows.end.min(end));
        unread.retain(|rows| !rows.is_empty());
        // A dictionary or a repeat can stand for far more than its bytes, so count entries too.
        let chunks =
            self.output.iter().flat_map(|plan| &plan.leaves).map(|leaf| &group.columns[leaf.0].metadata);
        let sizes =
            chunks.map(|chunk| chunk.uncompressed_size.max(chunk.num_values.saturating_mul(8)) as u64);
        let row_bytes = sizes.fold(0, u64::saturating_add) / group.num_rows as u64;
        let batch_rows =
            (BATCH_BYTES / row_bytes.max(1)).min(self.request.settings.batch_rows as u64).max(1) as usize;
        let output = self.readers(&self.output, group)?;
        self.group = Group { first_row, batch_rows, unread: unread.into(), output, tested };
        Ok(())
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        loop {
            let Some(mut window) = self.group.unread.pop_front() else {
                let Some((index, first_row)) = self.groups.pop_front() else { return Ok(None) };
                if self.host.is_cancelled() {
                    return Err(Condition::Cancelled.error("The read was cancelled."));
                }
                self.open_group(index, first_row)?;
                continue;
            };
            let end = window.start + self.group.batch_rows * self.stride;
            if end < window.end {
                self.group.unread.push_front(end..window.end);
                window.end = end;
            }
            if let Some(batch) = self.read_window(window)? {
                return Ok(Some(batch));
            }
        }
    }

    fn read_window(&mut self, window: Range<usize>) -> Result<Option<Batch>> {
        let first = self.group.first_row + window.start as u64;
        let marked = |rows: &RoaringTreemap| marked(rows, first, window.len());
        let mut wanted = self.request.only.as_ref().map(marked);
        if let Some(deleted) = self.request.deleted.as_ref().map(marked) {
            self.metrics.rows_deleted += deleted.count_set_bits() as u64;
            wanted = both(wanted, !&deleted);
        }
        let tested = self.test(&window, &mut wanted)?;
        let wanted = wanted.unwrap_or_else(|| BooleanBuffer::new_set(window.len()));
        let rows = wanted.count_set_bits();
        if rows == 0 {
            return Ok(None);
        }
        let most_runs = window.len() / ROWS_PER_RUN + 1;
        let runs = wanted
            .set_slices()
            .take(most_runs + 1)
            .map(|(start, end)| window.start + start..window.start + end);
        let runs: Vec<_> = runs.collect();
        let filter = std::cell::LazyCell::new(|| {
            FilterBuilder::new(&BooleanArray::new(wanted.clone(), None)).optimize().build()
        });
        // Long runs are quicker as runs, however few their rows.
        let is_scattered =
            rows * ROWS_PER_PICK < window.len() && (runs.len() > most_runs || runs.len() * 2 > rows);
        let scattered: Option<Vec<_>> =
            is_scattered.then(|| wanted.set_indices().map(|row| window.start + row).collect());
        let mut columns = Vec::with_capacity(self.output.len());
        for ((plan, readers), shared) in self.output.iter().zip(&mut self.group.output).zip(&self.shared) {
            let scattered = scattered.as_deref().filter(|_| readers.iter().all(ColumnReader::is_flat));
            let mut read = |rows| read(plan, readers, rows, &self.calendar, &*self.host);
            columns.push(match (shared.and_then(|index| tested.get(index)), scattered) {
                (Some(column), _) => filter.filter(column)?,
                (_, Some(rows)) => read(Rows::Scattered(rows))?,
                _ if runs.len() <= most_runs => read(Rows::Runs(&runs))?,
                _ => filter.filter(&read(Rows::Runs(std::slice::from_ref(&window)))?)?,
            });
        }
        let positions = wanted.set_indices().map(|row| (first + row as u64) as i64);
        let positions = self.request.positions.then(|| Int64Array::from_iter_values(positions));
        Ok(Some(Batch { rows, columns, positions }))
    }

    /// Narrows `wanted` to the rows that pass the predicate, and returns the columns that it read.
    fn test(&mut self, window: &Range<usize>, wanted: &mut Option<BooleanBuffer>) -> Result<Vec<ArrayRef>> {
        let predicate = &self.request.predicate.root;
        if *predicate == Node::TRUE || self.resting > 0 {
            self.resting = self.resting.saturating_sub(1);
            return Ok(Vec::new());
        }
        let columns = self.tested.iter().zip(&mut self.group.tested).map(|(plan, readers)| {
            read(plan, readers, Rows::Runs(std::slice::from_ref(window)), &self.calendar, &*self.host)
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let leaves = columns.iter().zip(&self.request.predicate.columns);
        let leaves = leaves.map(|(column, leaf)| arrays::descend(column, leaf.path[1..].iter().map(|_| 0)));
        let passing = predicate.evaluate(&leaves.collect::<Result<Vec<_>, _>>()?, window.len());
        let passed = passing.count_set_bits();
        self.stride = if passed * 8 < window.len() { 4 } else { 1 };
        if passed * 4 > window.len() * 3 {
            self.resting = RESTING_BATCHES;
        } else {
            self.metrics.rows_skipped += (window.len() - passed) as u64;
            *wanted = both(wanted.take(), passing);
        }
        Ok(columns)
    }
}

impl Iterator for Reader {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().transpose()
    }
}

fn read(
    plan: &Plan,
    readers: &mut [ColumnReader],
    rows: Rows,
    calendar: &Calendar,
    host: &dyn Host,
) -> Result<ArrayRef> {
    let leaves = readers.iter_mut().map(|reader| reader.read(rows)).collect::<Result<_>>()?;
    Assembler { plan, leaves, calendar, host }.build(rows.count())
}

fn both(earlier: Option<BooleanBuffer>, next: BooleanBuffer) -> Option<BooleanBuffer> {
    Some(earlier.map_or_else(|| next.clone(), |earlier| &earlier & &next))
}

fn marked(rows: &RoaringTreemap, first: u64, count: usize) -> BooleanBuffer {
    let (mut marks, mut positions) = (BooleanBufferBuilder::new(count), rows.iter());
    marks.append_n(count, false);
    positions.advance_to(first);
    positions
        .take_while(|row| row - first < count as u64)
        .for_each(|row| marks.set_bit((row - first) as usize, true));
    marks.finish()
}
