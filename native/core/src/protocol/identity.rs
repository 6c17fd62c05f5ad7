//! Identity columns. The schema records the furthest value handed out, and no value is ever handed out twice.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::redefinition::Kind;
use super::schema::{self, IDENTITY_START, IDENTITY_STEP, IDENTITY_TAKES_VALUES, IDENTITY_WATERMARK};
use super::{DataType, Definition, Field, Redefinition};
use crate::{Condition, Result};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    /// Its position in the schema.
    pub column: usize,
    pub start: i64,
    pub step: i64,
    /// The furthest value handed out so far.
    pub last: Option<i64>,
    /// Whether a row may bring its own value.
    pub takes_values: bool,
}

pub fn identities(fields: &[Field]) -> impl Iterator<Item = Identity> {
    fields.iter().enumerate().filter_map(|(column, field)| {
        let number = |key| field.metadata.get(key)?.as_i64();
        Some(Identity {
            column,
            start: number(IDENTITY_START)?,
            step: number(IDENTITY_STEP).unwrap_or(1),
            last: number(IDENTITY_WATERMARK),
            takes_values: field.metadata.get(IDENTITY_TAKES_VALUES) == Some(&Value::Bool(true)),
        })
    })
}

/// Refuses a column that a user declares as an identity, and that cannot be one.
pub fn check_columns(fields: &[Field], partitioning: &[usize]) -> Result<()> {
    identities(fields).try_for_each(|Identity { column, step, .. }| {
        let field = &fields[column];
        let faults = [
            (
                field.metadata.contains_key(schema::GENERATION),
                Condition::IdentityGenerated,
                "cannot be generated",
            ),
            (field.data_type != DataType::Long, Condition::IdentityType, "must be a BIGINT"),
            (step == 0, Condition::IdentityStep, "cannot have the step 0"),
            (partitioning.contains(&column), Condition::IdentityPartitions, "cannot partition the table"),
        ];
        faults.into_iter().find(|(applies, ..)| *applies).map_or(Ok(()), |(_, condition, fault)| {
            Err(condition.error(format!("The identity column {} {fault}.", field.name)))
        })
    })
}

impl Identity {
    /// The first value of the sequence that `value` is not past, unless the sequence is further on already.
    pub fn last_after(self, value: i64) -> Result<Option<i64>> {
        let (start, step) = (i128::from(self.start), i128::from(self.step));
        let Ok(distance) = u128::try_from((i128::from(value) - start) * step.signum()) else {
            return Ok(self.last);
        };
        let reached = start + distance.div_ceil(step.unsigned_abs().max(1)) as i128 * step;
        let reached = i64::try_from(reached).map_err(|_| {
            Condition::IdentityOverflow
                .error(format!("The identity that follows {value} does not fit a BIGINT."))
        })?;
        Ok(Some(self.last.filter(|last| (*last > reached) == (step > 0)).unwrap_or(reached)))
    }
}

/// The change that records the furthest value of each of these columns. `None` starts a sequence again.
pub fn recording(
    table: &Definition,
    values: impl IntoIterator<Item = (usize, Option<i64>)>,
) -> Result<Redefinition> {
    let mut tree = table.schema_tree()?;
    for (column, last) in values {
        if let Some(metadata) = tree["fields"][column]["metadata"].as_object_mut() {
            match last {
                Some(last) => metadata.insert(IDENTITY_WATERMARK.into(), last.into()),
                None => metadata.shift_remove(IDENTITY_WATERMARK),
            };
        }
    }
    let schema = Some(tree.to_string());
    Ok(Redefinition { kind: Kind::Alter, schema, allows_unenforced_not_null: true, ..Default::default() })
}

/// The identity column with this name.
pub fn named(table: &Definition, name: &str) -> Result<Identity> {
    let found = identities(&table.schema).find(|it| schema::same_name(&table.schema[it.column].name, name));
    found.ok_or_else(|| Condition::NotIdentity.error(format!("{name} is not an identity column.")))
}

/// The change that moves a sequence past the furthest value that its column holds, and if asked also back to it.
pub fn syncing(
    table: &Definition,
    name: &str,
    furthest: Option<i64>,
    may_lower: bool,
) -> Result<Redefinition> {
    let known = named(table, name)?;
    let from = Identity { last: known.last.filter(|_| !may_lower), ..known };
    let last = furthest.map_or(Ok(known.last), |value| from.last_after(value))?;
    recording(table, [(known.column, last)])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sequence(start: i64, step: i64, last: Option<i64>) -> Identity {
        Identity { column: 0, start, step, last, takes_values: true }
    }

    #[test]
    fn a_sequence_moves_past_a_value_and_never_back() {
        for sign in [1, -1] {
            let after = |last: Option<i64>, value: i64| {
                let found =
                    sequence(10 * sign, 5 * sign, last.map(|last| last * sign)).last_after(value * sign);
                found.unwrap().map(|last| last * sign)
            };
            assert_eq!([9, 10, 11, 15].map(|value| after(None, value)), [None, Some(10), Some(15), Some(15)]);
            assert_eq!([9, 20, 21].map(|value| after(Some(20), value)), [Some(20), Some(20), Some(25)]);
        }
    }

    #[test]
    fn a_sequence_ends_with_its_type() {
        assert_eq!(sequence(i64::MIN, 1, None).last_after(i64::MAX).unwrap(), Some(i64::MAX));
        let error = sequence(0, 2, None).last_after(i64::MAX).unwrap_err();
        assert_eq!(error.condition, Condition::IdentityOverflow);
    }
}
