//! Comparisons, and the operations that pass over some of their inputs.
//!
//! A doubt about an input that Spark would not have evaluated for a row is no doubt about the result.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::strings::is_inline;
use super::vector::either;
use super::{Digits, Integers, Values, Vector, mismatch};
use crate::protocol::scalar::float_rank;
use crate::{Result, kernels};

/// OR if a true input decides the result, and AND if a false one does.
pub fn chain(inputs: &[&Vector], decisive: bool) -> Result<Vector> {
    let rows = inputs.first().ok_or_else(mismatch)?.rows();
    let (mut open, mut nulls, mut doubts) = (BooleanBuffer::new_set(rows), None, None);
    for input in inputs {
        doubts = either(doubts, doubts_among(input, &open));
        open = &open & &!&input.rows_that_are(decisive)?;
        nulls = NullBuffer::union(nulls.as_ref(), input.nulls.as_ref());
    }
    let nulls = nulls.map(|nulls| NullBuffer::new(nulls.inner() | &!&open));
    Ok(Vector { doubts, ..Vector::new(Values::Flags(if decisive { !&open } else { open }), nulls) })
}

pub fn is_null(input: &Vector) -> Vector {
    Vector { values: Values::Flags(!&input.present()), nulls: None, doubts: input.doubts.clone() }
}

pub fn choose(condition: &Vector, then: &Vector, otherwise: &Vector) -> Result<Vector> {
    let chosen = condition.rows_that_are(true)?;
    let others = !&chosen;
    let flags = |a: &BooleanBuffer, b: &BooleanBuffer| &(a & &chosen) | &(b & &others);
    let is_all_null = |input: &Vector| input.nulls.as_ref().is_some_and(|it| it.null_count() == it.len());
    let values = match (&then.values, &otherwise.values) {
        (values, _) if is_all_null(otherwise) => values.clone(),
        (_, values) if is_all_null(then) => values.clone(),
        (Values::Flags(a), Values::Flags(b)) => Values::Flags(flags(a, b)),
        (Values::Reals(a), Values::Reals(b)) => Values::Reals(pick(&chosen, a, b).into()),
        (Values::Whole(a), Values::Whole(b)) => Values::Whole(match (&a.digits, &b.digits) {
            (Digits::Narrow(a), Digits::Narrow(b)) => Integers::narrow(pick(&chosen, a, b).into()),
            _ => Integers::wide(pick(&chosen, &a.widened(), &b.widened()).into()),
        }),
        (Values::Bytes(a), Values::Bytes(b)) => {
            let rows: Vec<_> = others.iter().map(usize::from).zip(0..).collect();
            Values::Bytes(arrow_select::interleave::interleave(&[a, b], &rows)?.as_binary_view().clone())
        }
        _ => return Err(mismatch()),
    };
    let in_branches = either(doubts_among(then, &chosen), doubts_among(otherwise, &others));
    let nulls = NullBuffer::new(flags(&then.present(), &otherwise.present()));
    Ok(Vector { doubts: either(condition.doubts.clone(), in_branches), ..Vector::new(values, Some(nulls)) })
}

fn doubts_among(input: &Vector, rows: &BooleanBuffer) -> Option<BooleanBuffer> {
    input.doubts.as_ref().map(|doubts| doubts & rows)
}

fn pick<T: Copy>(chosen: &BooleanBuffer, then: &[T], otherwise: &[T]) -> Vec<T> {
    let mut picked = otherwise.to_vec();
    chosen.set_indices().for_each(|row| picked[row] = then[row]);
    picked
}

pub fn equal(left: &Values, right: &Values) -> Result<BooleanBuffer> {
    let (Values::Bytes(a), Values::Bytes(b)) = (left, right) else {
        return compare(left, right, |order| order.is_eq());
    };
    let (ours, theirs) = (a.views(), b.views());
    // The low half of a view has the length and the first bytes.
    Ok(BooleanBuffer::collect_bool(a.len(), |row| match (ours[row], theirs[row]) {
        (one, other) if is_inline(one) => one == other,
        (one, other) => one as u64 == other as u64 && a.value(row) == b.value(row),
    }))
}

pub fn less(left: &Values, right: &Values) -> Result<BooleanBuffer> {
    compare(left, right, |order| order.is_lt())
}

fn compare(
    left: &Values,
    right: &Values,
    holds: impl Fn(std::cmp::Ordering) -> bool,
) -> Result<BooleanBuffer> {
    use kernels::passing_pairs as each;
    Ok(match (left, right) {
        (Values::Flags(a), Values::Flags(b)) => {
            BooleanBuffer::collect_bool(a.len(), |row| holds(a.value(row).cmp(&b.value(row))))
        }
        (Values::Whole(a), Values::Whole(b)) => match (&a.digits, &b.digits) {
            (Digits::Narrow(a), Digits::Narrow(b)) => each(a, b, |a, b| holds(a.cmp(&b))),
            _ => each(&a.widened(), &b.widened(), |a, b| holds(a.cmp(&b))),
        },
        (Values::Reals(a), Values::Reals(b)) => each(a, b, |a, b| holds(float_rank(a).cmp(&float_rank(b)))),
        (Values::Bytes(a), Values::Bytes(b)) => {
            BooleanBuffer::collect_bool(a.len(), |row| holds(a.value(row).cmp(b.value(row))))
        }
        _ => return Err(mismatch()),
    })
}
