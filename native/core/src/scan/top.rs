//! Leaves out the rows that cannot be among the first of an ORDER BY with a LIMIT.
//!
//! A first pass reads only the first sort column and those of the filter, and finds the worst value that a wanted row
//! can have. That bound then skips row groups, pages and rows as any filter does. Spark still sorts what is left.
//! Without a filter, the log's statistics give a looser bound that skips files before any task starts.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use arrow_array::Array;
use schemars::JsonSchema;
use serde::Deserialize;

use super::work::{RowFilter, Slices};
use super::{Selection, TaskReader};
use crate::predicate::{Predicate, Test};
use crate::protocol::Scalar;
use crate::{Result, arrays};

type Value = Scalar<'static>;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Top {
    /// A position among the scan's columns, and then one in each struct.
    pub column: Vec<usize>,
    pub is_descending: bool,
    pub has_nulls_first: bool,
    pub rows: usize,
}

impl Top {
    pub(super) fn narrow(&self, reader: &mut TaskReader, filter: &RowFilter, max_rows: usize) -> Result<()> {
        let Some(leaf) = reader.leaf(&self.column) else { return Ok(()) };
        let is_read: Vec<_> =
            (0..reader.width()).map(|at| at == self.column[0] || filter.reads(at)).collect();
        // Values tend to grow from file to file, and a good bound early skips the most.
        let mut first_pass = Slices::new(reader.again(&is_read, self.is_descending), max_rows);
        let (mut best, mut better, mut nulls) = (Vec::new(), Test::IsNotNull, 0);
        while nulls < self.rows
            && let Some(slice) = first_pass.next()?
        {
            let passing = filter.apply_surely(slice.spread(&is_read), |at| at == self.column[0])?;
            let keys = arrays::descend(&passing.columns[self.column[0]], self.column[1..].iter().copied())?;
            nulls += if self.has_nulls_first { keys.null_count() } else { 0 };
            let (rows, before) = (better.evaluate(&keys), best.len());
            best.extend(
                rows.set_indices().filter_map(|row| Some(arrays::scalar_at(&keys, row)?.into_owned())),
            );
            if best.len() > before && best.len() >= 2 * self.rows {
                better = self.beyond(Excluded(self.keep_first(&mut best, self.rows)));
                first_pass.reader.require(&leaf, self.or_null(better.clone()));
            }
        }
        reader.count_bytes_of(&first_pass.reader);
        match self.rows.saturating_sub(nulls) {
            0 => reader.require(&leaf, vec![Test::IsNull]),
            wanted if wanted <= best.len() => {
                reader
                    .require(&leaf, self.or_null(self.beyond(Included(self.keep_first(&mut best, wanted)))));
            }
            _ => {}
        }
        Ok(())
    }

    /// Keeps the files that may have a wanted row, if all of their rows count. They must have the column's statistics.
    pub fn narrow_files(&self, files: &mut Selection, column: &[String]) -> Result<()> {
        let Some(leaf) = files.snapshot.definition.leaf(column) else { return Ok(()) };
        let mut worst = Vec::new();
        for (batch, row) in files.files() {
            let sure = batch.sure_values(&leaf, row, &files.parser())?;
            worst.extend(
                sure.and_then(|(count, min, max)| {
                    Some((if self.is_descending { min? } else { max? }, count))
                }),
            );
        }
        worst.sort_unstable_by(|a, b| if self.is_descending { b.cmp(a) } else { a.cmp(b) });
        let mut found = 0u64;
        let enough = worst.into_iter().find(|(_, count)| {
            found = found.saturating_add(*count);
            found >= self.rows as u64
        });
        let Some((bound, _)) = enough else { return Ok(()) };
        files.retain_matches(&Predicate::TRUE.and_any(&leaf, self.or_null(self.beyond(Included(bound)))))
    }

    /// Returns the last of those that it keeps.
    fn keep_first(&self, values: &mut Vec<Value>, count: usize) -> Value {
        values.select_nth_unstable_by(count - 1, |a, b| if self.is_descending { b.cmp(a) } else { a.cmp(b) });
        values.truncate(count);
        values[count - 1].clone()
    }

    fn beyond(&self, bound: Bound<Value>) -> Test {
        if self.is_descending { Test::Range(bound, Unbounded) } else { Test::Range(Unbounded, bound) }
    }

    fn or_null(&self, test: Test) -> Vec<Test> {
        [test].into_iter().chain(self.has_nulls_first.then_some(Test::IsNull)).collect()
    }
}
