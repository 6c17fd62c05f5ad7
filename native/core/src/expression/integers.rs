//! Exact arithmetic on integers, in 64 bits wherever the sizes of a batch's values prove that enough.

use arrow_buffer::{BooleanBuffer, ScalarBuffer};

use super::{DatePart, Operation, Rounding, Steps, mismatch};
use crate::{Result, kernels};

const NARROW: u128 = i64::MAX as u128;

#[derive(Clone)]
pub enum Digits {
    Narrow(ScalarBuffer<i64>),
    Wide(ScalarBuffer<i128>),
}

#[derive(Clone)]
pub struct Integers {
    pub digits: Digits,
    /// No value is further from zero.
    pub magnitude: u128,
}

/// Runs the same code on the numbers of either width.
macro_rules! with_integers {
    ($integers:expr, $digits:ident => $body:expr) => {
        match &$integers.digits {
            $crate::expression::Digits::Narrow($digits) => $body,
            $crate::expression::Digits::Wide($digits) => $body,
        }
    };
}
pub(crate) use with_integers;

pub trait Number: Copy + Into<i128> {
    fn widened(self) -> i128 {
        self.into()
    }
}

impl Number for i64 {}
impl Number for i128 {}

impl Integers {
    pub fn narrow(numbers: ScalarBuffer<i64>) -> Self {
        // Under twice the greatest, and quicker to find.
        let magnitude = kernels::fold(&numbers, 0, |all, number| all | number.unsigned_abs()).into();
        Self { digits: Digits::Narrow(numbers), magnitude }
    }

    pub fn wide(numbers: ScalarBuffer<i128>) -> Self {
        let magnitude = numbers.iter().fold(0, |all, number| all | number.unsigned_abs());
        let narrowed = || Digits::Narrow(numbers.iter().map(|number| *number as i64).collect());
        Self { digits: if magnitude <= NARROW { narrowed() } else { Digits::Wide(numbers) }, magnitude }
    }

    pub(super) fn first(&self, rows: usize) -> Self {
        let digits = match &self.digits {
            Digits::Narrow(numbers) => Digits::Narrow(numbers.slice(0, rows)),
            Digits::Wide(numbers) => Digits::Wide(numbers.slice(0, rows)),
        };
        Self { digits, ..*self }
    }

    pub(super) fn widened(&self) -> ScalarBuffer<i128> {
        match &self.digits {
            Digits::Narrow(numbers) => numbers.iter().map(|number| number.widened()).collect(),
            Digits::Wide(numbers) => numbers.clone(),
        }
    }

    pub(super) fn beyond(&self, limit: u128) -> Option<BooleanBuffer> {
        (self.magnitude > limit).then(|| {
            with_integers!(self, digits => {
                BooleanBuffer::collect_bool(digits.len(), |row| digits[row].widened().unsigned_abs() > limit)
            })
        })
    }

    pub(super) fn wrapped(&self, bits: u32) -> Self {
        if self.magnitude < 1 << (bits - 1) {
            return self.clone();
        }
        let wrap = |number: i128| (number as i64) << (64 - bits) >> (64 - bits);
        Self::narrow(
            with_integers!(self, digits => digits.iter().map(|number| wrap(number.widened())).collect()),
        )
    }

    /// The nearest doubles.
    pub(super) fn to_reals(&self, scale: u8) -> ScalarBuffer<f64> {
        let power = 10i128.pow(scale.into()) as f64;
        match &self.digits {
            Digits::Narrow(numbers) if scale == 0 => numbers.iter().map(|number| *number as f64).collect(),
            // A double holds both numbers exactly, so only the division rounds.
            Digits::Narrow(numbers) if scale <= 22 && self.magnitude < 1 << 53 => {
                numbers.iter().map(|number| *number as f64 / power).collect()
            }
            _ => {
                let parsed = |number: &i128| format!("{number}e-{scale}").parse().unwrap_or(f64::NAN);
                self.widened().iter().map(parsed).collect()
            }
        }
    }

    pub(super) fn part_of_date(&self, part: DatePart) -> Self {
        // Only what stands for a null, or is in doubt, can be wider than a date.
        with_integers!(self, digits => Self::narrow(part.of(digits.iter().map(|days| days.widened() as i32))))
    }

    pub(super) fn stepwise(&self, steps: &Steps) -> Self {
        with_integers!(self, digits => Self::narrow(steps.at(digits.iter().map(|at| at.widened() as i64)).into()))
    }

    pub(super) fn combine(
        &self,
        operation: &Operation,
        other: &Self,
    ) -> Result<(Self, Option<BooleanBuffer>)> {
        let (ours, theirs) = (self.magnitude, other.magnitude);
        let magnitude = match operation {
            Operation::Add | Operation::Subtract => ours.saturating_add(theirs),
            Operation::Multiply => ours.saturating_mul(theirs),
            _ => ours.max(theirs),
        };
        if let (Digits::Narrow(left), Digits::Narrow(right), ..=NARROW) =
            (&self.digits, &other.digits, magnitude)
        {
            let pairs = left.iter().copied().zip(right.iter().copied());
            let exact =
                |numbers: Vec<_>| Ok((Self { digits: Digits::Narrow(numbers.into()), magnitude }, None));
            let by_zero = || kernels::passing(right, |divisor| divisor == 0);
            let divided = |numbers| Ok((Self::narrow(numbers), Some(by_zero())));
            let parts = pairs.map(|(a, b)| if b == 0 { (0, 0, 1) } else { (a / b, a % b, b) });
            return match operation {
                Operation::Add => exact(kernels::zip(left, right, |a, b| a + b)),
                Operation::Subtract => exact(kernels::zip(left, right, |a, b| a - b)),
                Operation::Multiply => exact(kernels::zip(left, right, |a, b| a * b)),
                Operation::Remainder => divided(parts.map(|(_, rest, _)| rest).collect()),
                Operation::Divide(rounding) => divided(
                    parts
                        .map(|(whole, rest, b)| whole + rounding.step(rest.into(), b.into()) as i64)
                        .collect(),
                ),
                _ => Err(mismatch()),
            };
        }
        let (left, right) = (self.widened(), other.widened());
        let checked = |apply: &dyn Fn(i128, i128) -> Option<i128>| {
            let mut numbers = vec![0; left.len()];
            let doubts = BooleanBuffer::collect_bool(left.len(), |row| {
                apply(left[row], right[row]).map(|number| numbers[row] = number).is_none()
            });
            Ok((Self::wide(numbers.into()), Some(doubts)))
        };
        match operation {
            Operation::Add => checked(&i128::checked_add),
            Operation::Subtract => checked(&i128::checked_sub),
            Operation::Multiply => checked(&i128::checked_mul),
            Operation::Remainder => checked(&i128::checked_rem),
            Operation::Divide(rounding) => checked(&|a, b| Some(a.checked_div(b)? + rounding.step(a % b, b))),
            _ => Err(mismatch()),
        }
    }
}

impl Rounding {
    /// What to add to a quotient that was cut toward zero.
    #[inline]
    fn step(self, rest: i128, divisor: i128) -> i128 {
        let sign = rest.signum() * divisor.signum();
        match self {
            Self::TowardZero => 0,
            Self::Floor => sign.min(0),
            Self::HalfAwayFromZero if rest.unsigned_abs() * 2 >= divisor.unsigned_abs() => sign,
            Self::HalfAwayFromZero => 0,
        }
    }
}
