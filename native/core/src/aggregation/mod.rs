//! Partial aggregation: rows go in, and the buffers that Spark's final aggregate merges come out.
//!
//! A group may come out any number of times, so the groups can be emptied whenever they grow too large. No sum here
//! ever overflows its type: that is left to Spark, which knows what the session wants of it.

mod accumulator;
mod groups;

use arrow_array::{ArrayRef, UInt32Array};
use arrow_select::take::take;
use schemars::JsonSchema;
use serde::Deserialize;

use self::accumulator::Accumulator;
use self::groups::Groups;
use crate::expression::{ValueKind, Vector};
use crate::protocol::DataType;
use crate::{Result, arrays};

/// Keys and inputs are positions in a list of terms.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Aggregation {
    pub keys: Vec<usize>,
    pub measures: Vec<Measure>,
    /// A schema of the keys and then the measures.
    pub output: String,
    pub memory_bytes: usize,
}

/// One column of a buffer. It passes over nulls.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Measure {
    pub reduction: Reduction,
    pub input: usize,
    pub kind: ValueKind,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Reduction {
    Count,
    IsEmpty,
    #[serde(rename_all = "camelCase")]
    Sum {
        /// The digits of the largest sum. Without it, a sum of integers wraps around.
        limit: Option<String>,
        is_null_if_empty: bool,
    },
    Min,
    Max,
}

pub struct Aggregator {
    spec: Aggregation,
    types: Vec<DataType>,
    groups: Groups,
    /// The rows in each group.
    sizes: Vec<i64>,
    accumulators: Vec<Accumulator>,
    /// The keys of the groups in order: a piece for each batch that brought new ones.
    pieces: Vec<Vec<ArrayRef>>,
    piece_bytes: usize,
}

impl Aggregator {
    pub fn new(spec: Aggregation) -> Result<Self> {
        let fields = crate::protocol::schema::parse(&spec.output)?;
        // Without keys there is one group, also if there is no row.
        let groups = usize::from(spec.keys.is_empty());
        let accumulators = spec.measures.iter().map(|measure| Accumulator::new(measure, groups));
        Ok(Self {
            types: fields.into_iter().map(|field| field.data_type).collect(),
            groups: Groups::new(spec.keys.len()),
            sizes: vec![0; groups],
            accumulators: accumulators.collect::<Result<_>>()?,
            pieces: vec![Vec::new(); groups],
            piece_bytes: 0,
            spec,
        })
    }

    /// The terms whose values [`Self::add`] takes.
    pub fn terms(&self) -> Vec<usize> {
        self.spec.keys.iter().copied().chain(self.spec.measures.iter().map(|measure| measure.input)).collect()
    }

    pub fn has_rows(&self) -> bool {
        self.sizes.first().is_some_and(|size| *size > 0)
    }

    /// Adds nothing, and returns false, if a sum could pass its limit on the way.
    pub fn add(&mut self, values: &[Vector], rows: usize) -> Result<bool> {
        let (keys, inputs) = values.split_at(self.spec.keys.len());
        if !self.accumulators.iter().zip(inputs).all(|(accumulator, input)| accumulator.has_room(input)) {
            return Ok(false);
        }
        let groups = self.groups.number(keys)?;
        match &groups {
            None => self.sizes[0] += rows as i64,
            Some(groups) => {
                self.keep_new_keys(keys, groups)?;
                let sizes = &mut self.sizes[..];
                groups.iter().for_each(|group| sizes[*group as usize] += 1);
            }
        }
        for (accumulator, input) in self.accumulators.iter_mut().zip(inputs) {
            accumulator.add(input, groups.as_deref(), self.sizes.len())?;
        }
        Ok(true)
    }

    fn keep_new_keys(&mut self, keys: &[Vector], groups: &[u32]) -> Result<()> {
        if self.groups.count() == self.sizes.len() {
            return Ok(());
        }
        let mut first_rows = Vec::new();
        for (row, group) in (0..).zip(groups) {
            if *group as usize == self.sizes.len() {
                self.sizes.push(0);
                first_rows.push(row);
            }
        }
        let first_rows = UInt32Array::from(first_rows);
        let copy = |(key, data_type): (&Vector, _)| {
            Ok(arrays::compact(&take(&key.to_array(data_type)?, &first_rows, None)?)?)
        };
        let piece = keys.iter().zip(&self.types).map(copy).collect::<Result<Vec<_>>>()?;
        self.piece_bytes += piece.iter().map(|keys| keys.get_array_memory_size()).sum::<usize>();
        self.pieces.push(piece);
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        let accumulated: usize = self.accumulators.iter().map(Accumulator::bytes).sum();
        let bytes = self.groups.bytes() + self.piece_bytes + size_of_val(&self.sizes[..]) + accumulated;
        // A table that doubles holds its old and its new memory at once.
        bytes > self.spec.memory_bytes / 3
    }

    /// Gives up all groups, as batches with their numbers of rows.
    pub fn drain(&mut self) -> Result<Vec<(usize, Vec<ArrayRef>)>> {
        let Self { spec, types, groups, sizes, accumulators, pieces, .. } =
            std::mem::replace(self, Self::new(self.spec.clone())?);
        drop(groups);
        let mut start = 0;
        let batch = |mut columns: Vec<ArrayRef>| {
            let groups = start..start + columns.first().map_or(1, |keys| keys.len());
            start = groups.end;
            for (accumulator, data_type) in accumulators.iter().zip(&types[spec.keys.len()..]) {
                columns.push(accumulator.results(groups.clone(), &sizes).to_array(data_type)?);
            }
            Ok((groups.len(), columns))
        };
        pieces.into_iter().map(batch).collect()
    }
}
