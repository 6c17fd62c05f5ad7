//! The values of one term for the rows of a batch.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow_schema::DataType as Arrow;

use super::integers::{Digits, Number};
use super::{Integers, Operation, ValueKind, mismatch, with_integers};
use crate::protocol::{DataType, Scalar};
use crate::{Result, arrays, kernels};

/// What stands in the place of a null, or of a row in doubt, is arbitrary.
#[derive(Clone)]
pub enum Values {
    Flags(BooleanBuffer),
    Whole(Integers),
    Reals(ScalarBuffer<f64>),
    Bytes(BinaryViewArray),
}

/// Values, and the rows among them that have no plain result.
pub(super) type Computed = (Values, Option<BooleanBuffer>);

#[derive(Clone)]
pub struct Vector {
    pub values: Values,
    pub nulls: Option<NullBuffer>,
    pub(super) doubts: Option<BooleanBuffer>,
}

impl Vector {
    pub fn new(values: Values, nulls: Option<NullBuffer>) -> Self {
        Self { values, nulls: nulls.filter(|nulls| nulls.null_count() > 0), doubts: None }
    }

    pub(super) fn of_array(array: &ArrayRef) -> Result<Self> {
        fn widened<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &ArrayRef) -> Values {
            Values::Whole(Integers::narrow(
                kernels::map(array.as_primitive::<T>().values(), Into::<i64>::into).into(),
            ))
        }
        let values = match array.data_type() {
            Arrow::Boolean => Values::Flags(array.as_boolean().values().clone()),
            Arrow::Int8 => widened::<Int8Type>(array),
            Arrow::Int16 => widened::<Int16Type>(array),
            Arrow::Int32 => widened::<Int32Type>(array),
            Arrow::Int64 => {
                Values::Whole(Integers::narrow(array.as_primitive::<Int64Type>().values().clone()))
            }
            Arrow::Decimal128(..) => {
                Values::Whole(Integers::wide(array.as_primitive::<Decimal128Type>().values().clone()))
            }
            Arrow::Float32 => Values::Reals(
                array.as_primitive::<Float32Type>().values().iter().map(|n| f64::from(*n)).collect(),
            ),
            Arrow::Float64 => Values::Reals(array.as_primitive::<Float64Type>().values().clone()),
            Arrow::BinaryView => Values::Bytes(array.as_binary_view().clone()),
            // Of a nested value, only whether it is null is ever asked.
            _ => Values::Flags(BooleanBuffer::new_unset(array.len())),
        };
        Ok(Self::new(values, array.nulls().cloned()))
    }

    pub(super) fn repeated(kind: ValueKind, value: Option<Scalar>, rows: usize) -> Result<Self> {
        let number = value.as_ref().and_then(Scalar::number).unwrap_or_default();
        let values = match kind {
            ValueKind::Flag => Values::Flags(BooleanBuffer::collect_bool(rows, |_| number != 0)),
            ValueKind::Integer => Values::Whole(Integers::wide(vec![number; rows].into())),
            ValueKind::Real => Values::Reals(vec![f64::from_bits(number as u64); rows].into()),
            ValueKind::Bytes => {
                let one =
                    BinaryViewArray::from(vec![value.as_ref().and_then(Scalar::bytes).unwrap_or_default()]);
                Values::Bytes(arrays::repeat(&one, rows)?.as_binary_view().clone())
            }
        };
        Ok(Self::new(values, value.is_none().then(|| NullBuffer::new_null(rows))))
    }

    /// The result of an operation that gives null for a null, and so never fails on one.
    pub(super) fn of_inputs(inputs: &[&Self], values: Values, doubts: Option<BooleanBuffer>) -> Self {
        let nulls =
            inputs.iter().fold(None, |all, input| NullBuffer::union(all.as_ref(), input.nulls.as_ref()));
        let own = doubts.map(|doubts| nulls.as_ref().map_or(doubts.clone(), |nulls| &doubts & nulls.inner()));
        Self {
            values,
            nulls,
            doubts: inputs.iter().fold(own, |all, input| either(all, input.doubts.clone())),
        }
    }

    pub(super) fn first(&self, rows: usize) -> Self {
        let values = match &self.values {
            Values::Flags(flags) => Values::Flags(flags.slice(0, rows)),
            Values::Whole(numbers) => Values::Whole(numbers.first(rows)),
            Values::Reals(numbers) => Values::Reals(numbers.slice(0, rows)),
            Values::Bytes(strings) => Values::Bytes(strings.slice(0, rows)),
        };
        Self::new(values, self.nulls.as_ref().map(|nulls| nulls.slice(0, rows)))
    }

    pub fn rows(&self) -> usize {
        match &self.values {
            Values::Flags(flags) => flags.len(),
            Values::Whole(numbers) => with_integers!(numbers, digits => digits.len()),
            Values::Reals(numbers) => numbers.len(),
            Values::Bytes(strings) => strings.len(),
        }
    }

    pub fn is_in_doubt(&self) -> bool {
        self.doubts.as_ref().is_some_and(|doubts| doubts.count_set_bits() > 0)
    }

    pub(super) fn present(&self) -> BooleanBuffer {
        self.nulls.as_ref().map_or_else(|| BooleanBuffer::new_set(self.rows()), |nulls| nulls.inner().clone())
    }

    /// The rows of a condition that have this value, and so no null.
    pub fn rows_that_are(&self, value: bool) -> Result<BooleanBuffer> {
        let Values::Flags(flags) = &self.values else { return Err(mismatch()) };
        let flags = if value { flags.clone() } else { !flags };
        Ok(self.nulls.as_ref().map_or(flags.clone(), |nulls| &flags & nulls.inner()))
    }

    /// An integer that is too large for the type wraps around.
    pub fn to_array(&self, data_type: &DataType) -> Result<ArrayRef> {
        fn cut<T: ArrowPrimitiveType>(
            numbers: &Integers,
            nulls: Option<NullBuffer>,
            cut: impl Fn(i128) -> T::Native,
        ) -> ArrayRef {
            let values = with_integers!(numbers, digits => digits.iter().map(|n| cut(n.widened())).collect());
            Arc::new(PrimitiveArray::<T>::new(values, nulls))
        }
        let nulls = self.nulls.clone();
        Ok(match (&self.values, arrays::arrow_type(data_type)) {
            (Values::Flags(flags), Arrow::Boolean) => Arc::new(BooleanArray::new(flags.clone(), nulls)),
            (Values::Whole(numbers), Arrow::Int8) => cut::<Int8Type>(numbers, nulls, |n| n as i8),
            (Values::Whole(numbers), Arrow::Int16) => cut::<Int16Type>(numbers, nulls, |n| n as i16),
            (Values::Whole(numbers), Arrow::Int32) => cut::<Int32Type>(numbers, nulls, |n| n as i32),
            (Values::Whole(numbers), Arrow::Int64) => cut::<Int64Type>(numbers, nulls, |n| n as i64),
            (Values::Whole(numbers), Arrow::Decimal128(..)) => cut::<Decimal128Type>(numbers, nulls, |n| n),
            (Values::Reals(numbers), Arrow::Float32) => {
                Arc::new(Float32Array::new(numbers.iter().map(|number| *number as f32).collect(), nulls))
            }
            (Values::Reals(numbers), Arrow::Float64) => Arc::new(Float64Array::new(numbers.clone(), nulls)),
            (Values::Bytes(strings), Arrow::BinaryView) => {
                arrow_select::nullif::nullif(strings, &BooleanArray::new(!&self.present(), None))?
            }
            _ => return Err(mismatch()),
        })
    }
}

impl Values {
    pub(super) fn as_array(&self) -> ArrayRef {
        match self {
            Self::Flags(flags) => Arc::new(BooleanArray::new(flags.clone(), None)),
            Self::Whole(Integers { digits: Digits::Narrow(numbers), .. }) => {
                Arc::new(Int64Array::new(numbers.clone(), None))
            }
            Self::Whole(Integers { digits: Digits::Wide(numbers), .. }) => {
                Arc::new(Decimal128Array::new(numbers.clone(), None))
            }
            Self::Reals(numbers) => Arc::new(Float64Array::new(numbers.clone(), None)),
            Self::Bytes(strings) => Arc::new(strings.clone()),
        }
    }
}

pub(super) fn either(some: Option<BooleanBuffer>, others: Option<BooleanBuffer>) -> Option<BooleanBuffer> {
    match (some, others) {
        (Some(some), Some(others)) => Some(&some | &others),
        (some, others) => some.or(others),
    }
}

pub(super) fn combine_reals(operation: &Operation, left: &[f64], right: &[f64]) -> Result<Computed> {
    let pairs = left.iter().zip(right);
    let (results, doubts) = match operation {
        Operation::Add => (pairs.map(|(a, b)| a + b).collect(), None),
        Operation::Subtract => (pairs.map(|(a, b)| a - b).collect(), None),
        Operation::Multiply => (pairs.map(|(a, b)| a * b).collect(), None),
        Operation::Divide(_) => {
            let by_zero = BooleanBuffer::collect_bool(right.len(), |row| right[row] == 0.0);
            (pairs.map(|(a, b)| a / b).collect(), Some(by_zero))
        }
        _ => return Err(mismatch()),
    };
    Ok((Values::Reals(results), doubts))
}
