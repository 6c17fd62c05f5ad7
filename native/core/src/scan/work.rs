//! Filters and aggregates a task's rows, so that fewer of them cross to Spark.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, NullArray};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_select::filter::FilterBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

use super::top::Top;
use super::{ScanSpec, TaskReader, Unit};
use crate::aggregation::{Aggregation, Aggregator};
use crate::error::internal;
use crate::expression::{Evaluator, Term, Vector};
use crate::parquet::EarlyTest;
use crate::{Environment, Result};

/// More rows at once would push the values of the terms out of the processor's cache.
const MAX_SLICE_ROWS: usize = 4096;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Work {
    pub terms: Vec<Term>,
    /// The term that is true for just the rows that count.
    pub condition: Option<usize>,
    pub product: WorkProduct,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum WorkProduct {
    /// Some of the scan's columns, by position. The condition must be one that is never in doubt.
    Rows {
        columns: Vec<usize>,
        top: Option<Top>,
    },
    Groups(Aggregation),
}

/// Some rows, which may have no columns.
#[derive(Clone)]
pub struct Slice {
    pub rows: usize,
    pub columns: Vec<ArrayRef>,
}

impl Slice {
    fn part(&self, start: usize, rows: usize) -> Self {
        Self { rows, columns: self.columns.iter().map(|column| column.slice(start, rows)).collect() }
    }

    /// Puts the columns that were read at their positions among all of the scan's.
    pub(super) fn spread(self, is_read: &[bool]) -> Self {
        let Self { rows, columns } = self;
        let (mut columns, absent): (_, ArrayRef) = (columns.into_iter(), Arc::new(NullArray::new(rows)));
        let column =
            |is_read: &bool| is_read.then(|| columns.next()).flatten().unwrap_or_else(|| absent.clone());
        Self { rows, columns: is_read.iter().map(column).collect() }
    }

    /// Only the columns that `is_needed` are filtered. The others get the right length and no more.
    fn filtered(self, passing: &BooleanBuffer, is_needed: impl Fn(usize) -> bool) -> Result<Self> {
        let rows = passing.count_set_bits();
        if rows == self.rows {
            return Ok(self);
        }
        let filter = FilterBuilder::new(&BooleanArray::new(passing.clone(), None)).optimize().build();
        let columns = self.columns.iter().enumerate();
        let columns =
            columns.map(|(at, all)| if is_needed(at) { filter.filter(all) } else { Ok(all.slice(0, rows)) });
        Ok(Self { rows, columns: columns.collect::<Result<_, _>>()? })
    }
}

/// A task's rows, in slices that an [`Evaluator`] takes.
pub(super) struct Slices {
    pub reader: TaskReader,
    rest: Option<Slice>,
    max_rows: usize,
}

impl Slices {
    pub fn new(reader: TaskReader, max_rows: usize) -> Self {
        Self { reader, rest: None, max_rows }
    }

    pub fn next(&mut self) -> Result<Option<Slice>> {
        let all = match self.rest.take() {
            Some(rest) => rest,
            None => match self.reader.next_batch()? {
                Some(batch) => Slice { rows: batch.rows, columns: batch.columns },
                None => return Ok(None),
            },
        };
        if all.rows <= self.max_rows {
            return Ok(Some(all));
        }
        self.rest = Some(all.part(self.max_rows, all.rows - self.max_rows));
        Ok(Some(all.part(0, self.max_rows)))
    }
}

#[derive(Clone)]
pub(super) struct RowFilter(Arc<Evaluator>);

impl RowFilter {
    pub fn reads(&self, column: usize) -> bool {
        self.0.reads(column)
    }

    /// `None` if the condition is in doubt for a row.
    fn passing(&self, slice: &Slice) -> Result<Option<BooleanBuffer>> {
        match self.0.evaluate(&slice.columns, slice.rows)?.first() {
            None => Ok(Some(BooleanBuffer::new_set(slice.rows))),
            Some(condition) if condition.is_in_doubt() => Ok(None),
            Some(condition) => condition.rows_that_are(true).map(Some),
        }
    }

    fn apply(&self, slice: Slice, is_needed: impl Fn(usize) -> bool) -> Result<Option<Slice>> {
        self.passing(&slice)?.map(|passing| slice.filtered(&passing, is_needed)).transpose()
    }

    /// For a scan with this many columns.
    fn early(self, width: usize, max_rows: usize) -> EarlyTest {
        let is_read: Vec<_> = (0..width).map(|column| self.reads(column)).collect();
        let columns = (0..width).filter(|column| is_read[*column]).collect();
        let passing = move |columns, rows| {
            let (all, mut passed) =
                (Slice { rows, columns }.spread(&is_read), BooleanBufferBuilder::new(rows));
            for start in (0..rows).step_by(max_rows) {
                let Some(part) = self.passing(&all.part(start, max_rows.min(rows - start)))? else {
                    return Ok(None);
                };
                passed.append_buffer(&part);
            }
            Ok(Some(passed.finish()))
        };
        EarlyTest { columns, passing: Arc::new(passing) }
    }

    pub fn apply_surely(&self, slice: Slice, is_needed: impl Fn(usize) -> bool) -> Result<Slice> {
        self.apply(slice, is_needed)?.ok_or_else(|| internal("A scan's filter has no value for a row."))
    }
}

struct Grouping {
    aggregator: Aggregator,
    inputs: Evaluator,
    is_read: Vec<bool>,
    /// Each with whether it is handed back.
    ready: VecDeque<(Slice, bool)>,
    is_finished: bool,
}

enum Product {
    Rows(Vec<usize>),
    Groups(Box<Grouping>),
}

pub struct Worker {
    slices: Slices,
    filter: RowFilter,
    product: Product,
    is_handed_back: bool,
}

impl Worker {
    pub fn new(
        environment: &Environment,
        spec: ScanSpec,
        work: Work,
        task: u32,
        units: Vec<Unit>,
    ) -> Result<Self> {
        let max_rows = (spec.settings.batch_bytes / 16 / work.terms.len().max(1)).clamp(16, MAX_SLICE_ROWS);
        let filter = RowFilter(Evaluator::new(&work.terms, Vec::from_iter(work.condition), max_rows)?.into());
        let mut slices = Slices::new(TaskReader::new(environment, spec, task, units)?, max_rows);
        slices.reader.test_early(filter.clone().early(slices.reader.width(), max_rows));
        let product = match work.product {
            WorkProduct::Rows { columns, top } => {
                top.map(|top| top.narrow(&mut slices.reader, &filter, max_rows)).transpose()?;
                Product::Rows(columns)
            }
            WorkProduct::Groups(aggregation) => {
                let aggregator = Aggregator::new(aggregation)?;
                let inputs = Evaluator::new(&work.terms, aggregator.terms(), max_rows)?;
                let is_read = (0..slices.reader.width()).map(|column| inputs.reads(column)).collect();
                let ready = VecDeque::new();
                Product::Groups(Grouping { aggregator, inputs, is_read, ready, is_finished: false }.into())
            }
        };
        Ok(Self { slices, filter, product, is_handed_back: false })
    }

    pub fn reader(&self) -> &TaskReader {
        &self.slices.reader
    }

    /// Whether the last batch has the scan's own rows and columns, for Spark to filter and aggregate.
    pub fn is_handed_back(&self) -> bool {
        self.is_handed_back
    }

    /// Never empty.
    pub fn next_batch(&mut self) -> Result<Option<Slice>> {
        match &mut self.product {
            Product::Rows(shown) => {
                while let Some(slice) = self.slices.next()? {
                    let Slice { rows, columns } =
                        self.filter.apply_surely(slice, |at| shown.contains(&at))?;
                    if rows > 0 {
                        return Ok(Some(Slice {
                            rows,
                            columns: shown.iter().map(|at| columns[*at].clone()).collect(),
                        }));
                    }
                }
                Ok(None)
            }
            Product::Groups(grouping) => {
                while grouping.ready.is_empty() && !grouping.is_finished {
                    match self.slices.next()? {
                        Some(slice) => grouping.add(slice, &self.filter)?,
                        None => grouping.drain().map(|()| grouping.is_finished = true)?,
                    }
                }
                let next = grouping.ready.pop_front();
                self.is_handed_back = next.as_ref().is_some_and(|(_, is_handed_back)| *is_handed_back);
                Ok(next.map(|(slice, _)| slice))
            }
        }
    }
}

impl Grouping {
    fn add(&mut self, slice: Slice, filter: &RowFilter) -> Result<()> {
        let is_added = match filter.apply(slice.clone(), |column| self.is_read[column])? {
            Some(passing) => passing.rows == 0 || self.add_all(&passing)?,
            None => false,
        };
        // The rows keep their order, by which Spark picks among equal values.
        if self.aggregator.is_full() || !is_added && self.aggregator.has_rows() {
            self.drain()?;
        }
        self.ready.extend((!is_added).then_some((slice, true)));
        Ok(())
    }

    fn add_all(&mut self, slice: &Slice) -> Result<bool> {
        let values = self.inputs.evaluate(&slice.columns, slice.rows)?;
        if values.iter().any(Vector::is_in_doubt) {
            return Ok(false);
        }
        if self.aggregator.add(&values, slice.rows)? {
            return Ok(true);
        }
        Ok(self.aggregator.has_rows()
            && self.drain().and_then(|()| self.aggregator.add(&values, slice.rows))?)
    }

    fn drain(&mut self) -> Result<()> {
        let batches = self.aggregator.drain()?.into_iter();
        self.ready.extend(batches.map(|(rows, columns)| (Slice { rows, columns }, false)));
        Ok(())
    }
}
