//! How one schema stands to another: what a table must become to take some data, and what a reader can follow.
//!
//! Evolution only ever adds fields and widens types, so the table's files stay readable.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::schema::{self, PARTS, PHYSICAL_NAME, tree_fields};
use super::{DataType, Definition, properties};
use crate::{Condition, Result};

/// Where Spark notes that a field's strings are of another type than a table's.
const COLLATIONS: &str = "__COLLATIONS";

/// How far the session lets data widen the types of a table that allows it.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Widening {
    Never,
    /// Whole numbers stay whole.
    SameFamily,
    Always,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EvolutionSpec {
    /// The schema of the data, as JSON.
    pub data: String,
    /// Whether values may be cast to the type of their column.
    pub may_cast: bool,
    pub widening: Widening,
}

#[derive(Default, Debug, Serialize, JsonSchema)]
pub struct Evolved {
    /// `None` if the table's will do.
    pub schema: Option<String>,
    /// The schema holds only if the host can make each of these.
    pub casts: Vec<NeededCast>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct NeededCast {
    pub column: String,
    /// The two types, as JSON.
    pub from: String,
    pub to: String,
}

impl EvolutionSpec {
    pub fn apply(mut self, table: &Definition) -> Result<Evolved> {
        if table.metadata.flag(properties::TYPE_WIDENING) != Some(true) {
            self.widening = Widening::Never;
        }
        let stored = table.metadata.schema_string.as_deref().unwrap_or(r#"{"type":"struct","fields":[]}"#);
        let (old, mut casts) = (schema::parse_tree(stored)?, Vec::new());
        let mut new = old.clone();
        self.merge_fields(&mut new, &schema::parse_foreign_tree(&self.data)?, "", &mut casts)?;
        Ok(Evolved { schema: (new != old).then(|| new.to_string()), casts })
    }

    fn merge_fields(
        &self,
        own: &mut Value,
        data: &Value,
        path: &str,
        casts: &mut Vec<NeededCast>,
    ) -> Result<()> {
        let mut unclaimed = foldhash::HashMap::default();
        for field in tree_fields(data) {
            if unclaimed.insert(name(field).to_lowercase(), field).is_some() {
                let message = format!("The data has the column {} more than once.", name(field));
                return Err(Condition::DuplicateColumns.error(message));
            }
        }
        let mut fields = tree_fields(own).to_vec();
        for field in &mut fields {
            let Some(other) = unclaimed.remove(&name(field).to_lowercase()) else { continue };
            let path = format!("{path}{}", name(field));
            if !self.may_cast && other["metadata"].get(COLLATIONS).is_some() {
                return Err(
                    Condition::FieldsDoNotMerge.error(format!("`{path}` has a collation in the data."))
                );
            }
            self.merge(&mut field["type"], &other["type"], &path, casts)?;
        }
        let is_new = |field: &&Value| unclaimed.contains_key(&name(field).to_lowercase());
        fields.extend(tree_fields(data).iter().filter(is_new).cloned());
        own["fields"] = fields.into();
        Ok(())
    }

    fn merge(&self, own: &mut Value, data: &Value, path: &str, casts: &mut Vec<NeededCast>) -> Result<()> {
        use DataType::*;
        match own["type"].as_str().filter(|kind| data["type"] == *kind) {
            Some("struct") => return self.merge_fields(own, data, &format!("{path}."), casts),
            Some("array" | "map") => {
                return PARTS.iter().try_for_each(|(key, _)| {
                    own.get_mut(key).map_or(Ok(()), |part| self.merge(part, &data[key], path, casts))
                });
            }
            _ if schema::is_same_leaf(own, data) => return Ok(()),
            _ => {}
        }
        match (schema::tree_primitive(own), schema::tree_primitive(data)) {
            (Some(Void), _) => *own = data.clone(),
            (_, Some(Void)) => {}
            (Some(Decimal { precision: p, scale: s }), Some(Decimal { precision, scale }))
                if self.may_cast && self.widening != Widening::Never =>
            {
                let (whole, scale) = ((p - s).max(precision - scale), s.max(scale));
                // Beyond the widest decimal, values are cast, as any decimal can be to any other.
                if whole + scale <= 38 && (whole + scale, scale) != (p, s) {
                    *own = format!("decimal({},{scale})", whole + scale).into();
                }
            }
            (Some(from), Some(to)) if self.widens(&from, &to) => *own = data.clone(),
            (Some(to), Some(from)) if self.widening != Widening::Never && from.widens_to(&to) => {}
            _ if self.may_cast => casts.push(NeededCast {
                column: path.to_owned(),
                from: data.to_string(),
                to: own.to_string(),
            }),
            // Parquet stores these alike.
            (Some(Short | Integer), Some(Byte | Short)) => {}
            (Some(Byte | Short), Some(Short | Integer)) => *own = data.clone(),
            _ => {
                let (own, data) = (kind_of(own), kind_of(data));
                let message = format!("`{path}` is {own} in the table, but {data} in the data.");
                return Err(Condition::FieldsDoNotMerge.error(message));
            }
        }
        Ok(())
    }

    fn widens(&self, from: &DataType, to: &DataType) -> bool {
        use DataType::*;
        let leaves_family = matches!((from, to), (Byte | Short | Integer | Long, Double | Decimal { .. }));
        from.widens_to(to)
            && (self.widening == Widening::Always || self.widening == Widening::SameFamily && !leaves_family)
    }
}

fn name(field: &Value) -> &str {
    field["name"].as_str().unwrap_or_default()
}

fn kind_of(tree: &Value) -> &str {
    tree.as_str().or(tree["type"].as_str()).unwrap_or_default()
}

/// Whether a plan that was made for one schema can read a table that now has another. Fields may have come or moved.
pub fn is_readable_as(analyzed: &str, current: &str) -> Result<bool> {
    Ok(follows(&schema::parse_tree(analyzed)?, &schema::parse_tree(current)?))
}

fn follows(before: &Value, after: &Value) -> bool {
    let keeps_promise = |before: &Value, after: &Value, key| before[key] != false || after[key] == false;
    let stored = |field| schema::stored_name(name(field), field["metadata"].get(PHYSICAL_NAME));
    match before["type"].as_str().filter(|kind| after["type"] == *kind) {
        Some("struct") => {
            let by_name: foldhash::HashMap<_, _> =
                tree_fields(after).iter().map(|field| (name(field), field)).collect();
            tree_fields(before).iter().all(|old| {
                by_name.get(name(old)).is_some_and(|new| {
                    stored(old) == stored(new)
                        && keeps_promise(old, new, "nullable")
                        && follows(&old["type"], &new["type"])
                })
            })
        }
        Some("array" | "map") => {
            ["containsNull", "valueContainsNull"].into_iter().all(|key| keeps_promise(before, after, key))
                && PARTS.iter().all(|(key, _)| before.get(key).is_none_or(|part| follows(part, &after[key])))
        }
        _ => schema::is_same_leaf(before, after),
    }
}
