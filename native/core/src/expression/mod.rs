//! Expressions that a scan evaluates in Spark's place.
//!
//! An operation gives only the plain mathematical result. A row for which there is none, because of an overflow or a
//! division by zero, is marked as *in doubt*. Spark then evaluates that row's batch itself, and so its errors and its
//! rules for such rows are never imitated here.

mod dates;
mod integers;
mod logic;
mod steps;
mod strings;
mod vector;

use arrow_array::ArrayRef;
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::dates::DatePart;
pub(crate) use self::integers::with_integers;
pub use self::integers::{Digits, Integers, Number};
pub use self::steps::Steps;
use self::strings::Pattern;
pub use self::strings::is_inline;
pub use self::vector::{Values, Vector};
use crate::error::internal;
use crate::predicate::Test;
use crate::protocol::Scalar;
use crate::{Result, arrays};

/// One step of a list, in which each takes only the results of earlier ones.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Term {
    pub operation: Operation,
    pub inputs: Vec<usize>,
}

/// Decimals are their unscaled integers, and dates and times are integers as they are stored.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ValueKind {
    Flag,
    Integer,
    Real,
    Bytes,
}

/// A value is spelled as the digits of an integer or of a double's bits, or as one character for each byte.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Operation {
    /// A position among the scan's columns, and then one in each struct.
    Column(Vec<usize>),
    Literal {
        kind: ValueKind,
        value: Option<String>,
    },
    Not,
    And,
    Or,
    IsNull,
    If,
    Equal,
    Less,
    In {
        kind: ValueKind,
        values: Vec<String>,
    },
    Add,
    Subtract,
    Multiply,
    /// Doubles ignore the rounding.
    Divide(Rounding),
    /// Has the sign of the dividend.
    Remainder,
    /// Doubts an integer that is further than this from zero.
    Within(String),
    /// Keeps this many bits of an integer.
    Wrap(u32),
    /// From a decimal of this scale.
    ToDouble(u8),
    PartOfDate(DatePart),
    Stepwise(Steps),
    /// The parts of a pattern between its wildcards, of which it has at least one.
    Like(Vec<String>),
    /// In characters, from zero.
    Substring {
        start: usize,
        length: usize,
    },
    CharacterCount,
    ByteCount,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Rounding {
    TowardZero,
    Floor,
    HalfAwayFromZero,
}

/// An operation whose text has been read, once for all batches.
enum Prepared {
    Constant(Vector),
    Among(Test),
    Within(u128),
    Like(Pattern),
    Plain(Operation),
}

/// Computes some terms of a list.
pub struct Evaluator {
    /// `None` for a term that is not needed.
    steps: Vec<Option<(Prepared, Vec<usize>)>>,
    results: Vec<usize>,
}

impl Evaluator {
    /// No batch may have more than `max_rows`.
    pub fn new(terms: &[Term], results: Vec<usize>, max_rows: usize) -> Result<Self> {
        let mut is_needed = vec![false; terms.len()];
        results.iter().for_each(|result| is_needed[*result] = true);
        for at in (0..terms.len()).rev() {
            if is_needed[at] {
                terms[at].inputs.iter().for_each(|input| is_needed[..at][*input] = true);
            }
        }
        let prepare = |term: &Term| Ok((Prepared::of(&term.operation, max_rows)?, term.inputs.clone()));
        let steps = terms.iter().zip(is_needed).map(|(term, is_needed)| is_needed.then(|| prepare(term)));
        Ok(Self { steps: steps.map(Option::transpose).collect::<Result<_>>()?, results })
    }

    /// Whether it looks at the scan's column at this position.
    pub fn reads(&self, column: usize) -> bool {
        let mut steps = self.steps.iter().flatten();
        steps.any(|(step, _)| matches!(step, Prepared::Plain(Operation::Column(path)) if path[0] == column))
    }

    pub fn evaluate(&self, columns: &[ArrayRef], rows: usize) -> Result<Vec<Vector>> {
        let mut known: Vec<Option<Vector>> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            let vector = step.as_ref().map(|(operation, inputs)| {
                let inputs: Vec<_> = inputs.iter().filter_map(|input| known[*input].as_ref()).collect();
                operation.apply(&inputs, columns, rows)
            });
            known.push(vector.transpose()?);
        }
        Ok(self.results.iter().filter_map(|result| known[*result].clone()).collect())
    }
}

impl Prepared {
    fn of(operation: &Operation, max_rows: usize) -> Result<Self> {
        Ok(match operation {
            Operation::Literal { kind, value } => {
                let value = value.as_ref().map(|text| parse(*kind, text)).transpose()?;
                Self::Constant(Vector::repeated(*kind, value, max_rows)?)
            }
            Operation::In { kind, values } => {
                Self::Among(Test::In(values.iter().map(|text| parse(*kind, text)).collect::<Result<_>>()?))
            }
            Operation::Within(limit) => Self::Within(limit.parse().map_err(internal)?),
            Operation::Like(parts) => {
                Self::Like(Pattern::new(parts.iter().map(|part| bytes(part)).collect()))
            }
            plain => Self::Plain(plain.clone()),
        })
    }

    fn apply(&self, inputs: &[&Vector], columns: &[ArrayRef], rows: usize) -> Result<Vector> {
        use Operation::*;
        use Values::{Bytes, Flags, Reals, Whole};
        let operation = match (self, inputs) {
            (Self::Constant(vector), _) => return Ok(vector.first(rows)),
            (Self::Plain(Column(path)), _) => {
                return Vector::of_array(&arrays::descend(&columns[path[0]], path[1..].iter().copied())?);
            }
            (Self::Plain(And), _) => return logic::chain(inputs, false),
            (Self::Plain(Or), _) => return logic::chain(inputs, true),
            (Self::Plain(IsNull), [input]) => return Ok(logic::is_null(input)),
            (Self::Plain(If), [condition, then, otherwise]) => {
                return logic::choose(condition, then, otherwise);
            }
            (Self::Plain(operation), _) => Some(operation),
            _ => None,
        };
        // The rest give null for a null.
        let values: Vec<_> = inputs.iter().map(|input| &input.values).collect();
        let (result, doubts) = match (self, operation, &values[..]) {
            (Self::Among(test), _, [values]) => (Flags(test.evaluate(&values.as_array())), None),
            (Self::Within(limit), _, [Whole(numbers)]) => (Whole(numbers.clone()), numbers.beyond(*limit)),
            (Self::Like(pattern), _, [Bytes(strings)]) => (Flags(pattern.matches(strings)), None),
            (_, Some(Not), [Flags(flags)]) => (Flags(!flags), None),
            (_, Some(Equal), [left, right]) => (Flags(logic::equal(left, right)?), None),
            (_, Some(Less), [left, right]) => (Flags(logic::less(left, right)?), None),
            (_, Some(operation), [Whole(left), Whole(right)]) => {
                let (numbers, doubts) = left.combine(operation, right)?;
                (Whole(numbers), doubts)
            }
            (_, Some(operation), [Reals(left), Reals(right)]) => {
                vector::combine_reals(operation, left, right)?
            }
            (_, Some(Wrap(bits)), [Whole(numbers)]) => (Whole(numbers.wrapped(*bits)), None),
            (_, Some(ToDouble(scale)), [Whole(numbers)]) => (Reals(numbers.to_reals(*scale)), None),
            (_, Some(PartOfDate(part)), [Whole(days)]) => (Whole(days.part_of_date(*part)), None),
            (_, Some(Stepwise(steps)), [Whole(numbers)]) => (Whole(numbers.stepwise(steps)), None),
            (_, Some(Substring { start, length }), [Bytes(text)]) => {
                strings::substring(text, *start, *length)
            }
            (_, Some(CharacterCount), [Bytes(text)]) => strings::character_count(text),
            (_, Some(ByteCount), [Bytes(text)]) => (strings::byte_count(text), None),
            _ => return Err(mismatch()),
        };
        Ok(Vector::of_inputs(inputs, result, doubts))
    }
}

fn parse(kind: ValueKind, text: &str) -> Result<Scalar<'static>> {
    Ok(match kind {
        ValueKind::Bytes => Scalar::Bytes(bytes(text).into()),
        _ => Scalar::Number(text.parse().map_err(internal)?),
    })
}

fn bytes(text: &str) -> Vec<u8> {
    text.chars().map(|byte| byte as u8).collect()
}

pub(crate) fn mismatch() -> crate::Error {
    internal("An operation got values of the wrong kind.")
}
