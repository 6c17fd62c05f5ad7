//! Evaluating a predicate on decoded rows.

use std::ops::Bound::{Excluded, Included, Unbounded};

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType as Arrow;

use super::{Node, Test};
use crate::protocol::Scalar;
use crate::protocol::scalar::float_rank;
use crate::{arrays, kernels, repeats};

impl Node {
    /// The rows that pass, given the values of each of the predicate's columns.
    pub fn evaluate(&self, columns: &[ArrayRef], rows: usize) -> BooleanBuffer {
        match self {
            Self::All(nodes) => {
                nodes.iter().fold(BooleanBuffer::new_set(rows), |all, n| &all & &n.evaluate(columns, rows))
            }
            Self::Any(nodes) => {
                nodes.iter().fold(BooleanBuffer::new_unset(rows), |any, n| &any | &n.evaluate(columns, rows))
            }
            Self::Test(column, test) => test.evaluate(&columns[*column]),
        }
    }
}

impl Test {
    pub fn evaluate(&self, column: &dyn Array) -> BooleanBuffer {
        let valid = column
            .nulls()
            .map_or_else(|| BooleanBuffer::new_set(column.len()), |nulls| nulls.inner().clone());
        let passing = match (self, column.data_type()) {
            (Self::IsNull, _) => return !&valid,
            (Self::IsNotNull, _) => return valid,
            (_, Arrow::Int32) => self.on_numbers(column.as_primitive::<Int32Type>().values(), i64::from),
            (_, Arrow::Int64) => self.on_numbers(column.as_primitive::<Int64Type>().values(), |value| value),
            (_, Arrow::Float64) => self.on_numbers(column.as_primitive::<Float64Type>().values(), float_rank),
            (_, Arrow::BinaryView) => {
                let strings = column.as_binary_view();
                repeats::passing(strings, |row| match self {
                    Self::In(set) => set.has_bytes(strings.value(row)),
                    Self::NotIn(set) => !set.has_bytes(strings.value(row)),
                    _ => self.accepts(&Scalar::Bytes(strings.value(row).into())),
                })
            }
            _ => BooleanBuffer::collect_bool(column.len(), |row| {
                arrays::scalar_at(column, row).is_some_and(|value| self.accepts(&value))
            }),
        };
        &passing & &valid
    }

    /// One branch-free pass for the test's span, then a look at its list if any row is inside.
    fn on_numbers<T: Copy>(&self, values: &[T], rank: impl Fn(T) -> i64) -> BooleanBuffer {
        let (low, high) = self.span();
        let is_narrow = size_of::<T>() == 4;
        let limit: i128 = if is_narrow { 1 << 31 } else { 1 << 63 };
        let (low, high) = (low.max(-limit), high.min(limit - 1));
        if low > high {
            return BooleanBuffer::new_unset(values.len());
        }
        let (start, width) = (low as i64, (high - low) as u64);
        let inside = kernels::passing(values, |value| {
            let distance = rank(value).wrapping_sub(start);
            // A vector holds twice as many of these.
            if is_narrow { distance as u32 <= width as u32 } else { distance as u64 <= width }
        });
        let is_unbroken =
            |set: &[Scalar]| self.span() == (low, high) && set.len() as u128 == u128::from(width) + 1;
        match self {
            Self::In(set) if !is_unbroken(set) && inside.count_set_bits() > 0 => {
                set.has_numbers(values, rank)
            }
            Self::NotIn(set) => !&set.has_numbers(values, rank),
            _ => inside,
        }
    }

    /// The least and greatest number that can pass.
    fn span(&self) -> (i128, i128) {
        let number = |value: &Scalar| value.number().expect("a literal has its column's type");
        match self {
            Self::Range(low, high) => {
                let end = |bound: &_, step: i128, open| match bound {
                    Included(value) => number(value),
                    Excluded(value) => number(value).saturating_add(step),
                    Unbounded => open,
                };
                (end(low, 1, i128::MIN), end(high, -1, i128::MAX))
            }
            Self::In(list) => (list.first().map_or(1, number), list.last().map_or(0, number)),
            _ => (i128::MIN, i128::MAX),
        }
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::{Int32Array, Int64Array};

    use super::*;

    #[test]
    fn a_listed_value_past_the_width_lets_no_other_pass() {
        let list = Test::In([i128::from(i64::MAX) - 1, 1 << 100].map(Scalar::Number).into_iter().collect());
        assert!(list.evaluate(&Int64Array::from(vec![i64::MAX - 1, i64::MAX])).iter().eq([true, false]));
    }

    #[test]
    fn a_range_holds_at_and_past_the_ends_of_either_width() {
        let edges = [i64::MIN, -(1 << 31) - 1, -(1 << 31), -1, 0, (1 << 31) - 1, 1 << 31, i64::MAX];
        let numbers = || edges.into_iter().cycle().take(150);
        let narrow = Int32Array::from_iter_values(numbers().filter_map(|number| number.try_into().ok()));
        let wide = Int64Array::from_iter_values(numbers());
        for (low, high) in edges.into_iter().flat_map(|low| edges.map(|high| (low, high))) {
            let test =
                Test::Range(Included(Scalar::Number(low.into())), Included(Scalar::Number(high.into())));
            let is_inside = |number: i64| (low..=high).contains(&number);
            assert!(test.evaluate(&narrow).iter().eq(narrow.values().iter().map(|n| is_inside((*n).into()))));
            assert!(test.evaluate(&wide).iter().eq(numbers().map(is_inside)));
        }
    }
}
