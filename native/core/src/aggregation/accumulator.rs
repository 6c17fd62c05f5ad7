//! The state of one measure, for every group.
//!
//! Rows are taken in their order, as Spark takes them, because a sum of doubles depends on it.

use std::cmp::Ordering;
use std::ops::Range;

use arrow_array::BinaryViewArray;
use arrow_buffer::NullBuffer;

use super::{Measure, Reduction};
use crate::Result;
use crate::error::internal;
use crate::expression::{Integers, Number, ValueKind, Values, Vector, mismatch, with_integers};
use crate::protocol::scalar::float_rank;

enum State {
    /// The result follows from the number of values.
    Nothing,
    Sums(Vec<i128>),
    RealSums(Vec<f64>),
    BestFlags(Vec<Option<bool>>),
    BestIntegers(Vec<Option<i128>>),
    BestReals(Vec<Option<f64>>),
    BestStrings(Vec<Option<Box<[u8]>>>),
}

pub struct Accumulator {
    reduction: Reduction,
    state: State,
    /// The nulls in each group, up to the last group that may have one. Most inputs then need no counting.
    nulls: Vec<i64>,
    /// How much further from zero a sum may still get.
    room: Option<u128>,
    string_bytes: usize,
}

impl Accumulator {
    pub fn new(measure: &Measure, groups: usize) -> Result<Self> {
        let state = match (&measure.reduction, measure.kind) {
            (Reduction::Count | Reduction::IsEmpty, _) => State::Nothing,
            (Reduction::Sum { .. }, ValueKind::Real) => State::RealSums(vec![0.0; groups]),
            (Reduction::Sum { .. }, _) => State::Sums(vec![0; groups]),
            (_, ValueKind::Flag) => State::BestFlags(vec![None; groups]),
            (_, ValueKind::Integer) => State::BestIntegers(vec![None; groups]),
            (_, ValueKind::Real) => State::BestReals(vec![None; groups]),
            (_, ValueKind::Bytes) => State::BestStrings(vec![None; groups]),
        };
        let room = match &measure.reduction {
            Reduction::Sum { limit: Some(limit), .. } => Some(limit.parse().map_err(internal)?),
            _ => None,
        };
        Ok(Self { reduction: measure.reduction.clone(), state, nulls: Vec::new(), room, string_bytes: 0 })
    }

    pub fn bytes(&self) -> usize {
        let state = match &self.state {
            State::Nothing => 0,
            State::Sums(sums) => size_of_val(&sums[..]),
            State::RealSums(sums) => size_of_val(&sums[..]),
            State::BestFlags(best) => size_of_val(&best[..]),
            State::BestIntegers(best) => size_of_val(&best[..]),
            State::BestReals(best) => size_of_val(&best[..]),
            State::BestStrings(best) => size_of_val(&best[..]),
        };
        state + size_of_val(&self.nulls[..]) + self.string_bytes
    }

    pub fn has_room(&self, input: &Vector) -> bool {
        self.room.is_none_or(|room| reach(input, room) <= room)
    }

    /// `groups` has the group of each row, unless all are in the first. There are `count` groups.
    pub fn add(&mut self, input: &Vector, groups: Option<&[u32]>, count: usize) -> Result<()> {
        self.room = self.room.map(|room| room - reach(input, room));
        if let Some(nulls) = &input.nulls {
            self.nulls.resize(count, 0);
            match groups {
                None => self.nulls[0] += nulls.null_count() as i64,
                Some(groups) => {
                    (!nulls.inner()).set_indices().for_each(|row| self.nulls[groups[row] as usize] += 1)
                }
            }
        }
        let rows = Rows { input, groups, count };
        let better =
            if matches!(self.reduction, Reduction::Max) { Ordering::Greater } else { Ordering::Less };
        match (&mut self.state, &input.values) {
            (State::Nothing, _) => {}
            (State::Sums(sums), Values::Whole(numbers)) => {
                with_integers!(numbers, digits => rows.update(sums, |sum, row| *sum += digits[row].widened()));
            }
            (State::RealSums(sums), Values::Reals(numbers)) => {
                rows.update(sums, |sum, row| *sum += numbers[row])
            }
            (State::BestFlags(best), Values::Flags(flags)) => {
                rows.update(best, |best, row| keep(best, flags.value(row), better, |flag| flag));
            }
            (State::BestIntegers(best), Values::Whole(numbers)) => with_integers!(numbers, digits => {
                rows.update(best, |best, row| keep(best, digits[row].widened(), better, |number| number));
            }),
            (State::BestReals(best), Values::Reals(numbers)) => {
                rows.update(best, |best, row| keep(best, numbers[row], better, float_rank));
            }
            (State::BestStrings(best), Values::Bytes(strings)) => rows.update(best, |best, row| {
                let text = strings.value(row);
                // Most strings differ from the best in their first byte.
                let order = |best: &[u8]| text.first().cmp(&best.first()).then_with(|| text.cmp(best));
                if best.as_deref().is_none_or(|best| order(best) == better) {
                    self.string_bytes += text.len();
                    self.string_bytes -= best.replace(text.into()).map_or(0, |old| old.len());
                }
            }),
            _ => return Err(mismatch()),
        }
        Ok(())
    }

    /// `sizes` has the number of rows in every group.
    pub fn results(&self, groups: Range<usize>, sizes: &[i64]) -> Vector {
        fn present<T: Copy + Default>(best: &[Option<T>]) -> impl Iterator<Item = T> {
            best.iter().map(|value| value.unwrap_or_default())
        }
        let counts = groups.clone().map(|group| sizes[group] - self.nulls.get(group).unwrap_or(&0));
        let values = match (&self.state, &self.reduction) {
            (State::Nothing, Reduction::Count) => Values::Whole(Integers::narrow(counts.clone().collect())),
            (State::Nothing, _) => Values::Flags(counts.clone().map(|count| count == 0).collect()),
            (State::Sums(sums), _) => Values::Whole(Integers::wide(sums[groups].to_vec().into())),
            (State::RealSums(sums), _) => Values::Reals(sums[groups].to_vec().into()),
            (State::BestFlags(best), _) => Values::Flags(present(&best[groups]).collect()),
            (State::BestIntegers(best), _) => Values::Whole(Integers::wide(present(&best[groups]).collect())),
            (State::BestReals(best), _) => Values::Reals(present(&best[groups]).collect()),
            (State::BestStrings(best), _) => {
                Values::Bytes(best[groups].iter().map(Option::as_deref).collect::<BinaryViewArray>())
            }
        };
        let is_null_if_empty = matches!(
            self.reduction,
            Reduction::Min | Reduction::Max | Reduction::Sum { is_null_if_empty: true, .. }
        );
        Vector::new(values, is_null_if_empty.then(|| counts.map(|count| count > 0).collect::<NullBuffer>()))
    }
}

struct Rows<'a> {
    input: &'a Vector,
    groups: Option<&'a [u32]>,
    count: usize,
}

impl Rows<'_> {
    /// Hands each row that is not null the state of its group.
    #[inline]
    fn update<T: Clone + Default>(&self, states: &mut Vec<T>, mut update: impl FnMut(&mut T, usize)) {
        states.resize(self.count, T::default());
        let states = &mut states[..];
        match (self.groups, &self.input.nulls) {
            (Some(groups), None) => {
                groups.iter().enumerate().for_each(|(row, group)| update(&mut states[*group as usize], row));
            }
            (Some(groups), Some(nulls)) => {
                nulls.valid_indices().for_each(|row| update(&mut states[groups[row] as usize], row));
            }
            (None, nulls) => {
                // A local can stay in registers.
                let mut state = std::mem::take(&mut states[0]);
                match nulls {
                    None => (0..self.input.rows()).for_each(|row| update(&mut state, row)),
                    Some(nulls) => nulls.valid_indices().for_each(|row| update(&mut state, row)),
                }
                states[0] = state;
            }
        }
    }
}

/// Of equal values, such as the two zeros, Spark keeps the first.
#[inline]
fn keep<T: Copy, R: Ord>(best: &mut Option<T>, value: T, better: Ordering, rank: impl Fn(T) -> R) {
    if best.is_none_or(|best| rank(value).cmp(&rank(best)) == better) {
        *best = Some(value);
    }
}

/// How far these values can move a sum. It looks at each only if they may take a notable part of `room`.
fn reach(input: &Vector, room: u128) -> u128 {
    let Values::Whole(numbers) = &input.values else { return 0 };
    let at_most = numbers.magnitude.saturating_mul(input.rows() as u128);
    if at_most <= room >> 16 {
        return at_most;
    }
    let present =
        (0..input.rows()).filter(|row| input.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row)));
    with_integers!(numbers, digits => {
        present.map(|row| digits[row].widened().unsigned_abs()).fold(0, u128::saturating_add)
    })
}
