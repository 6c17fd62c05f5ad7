//! The SQL that a table stores about its rows. The core finds it, and the host evaluates it.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{Definition, Field, properties, schema};

#[derive(Debug, PartialEq, Serialize, JsonSchema)]
pub struct Rule {
    /// Of the constraint, or of the column.
    pub name: String,
    pub sql: String,
}

impl Definition {
    /// The CHECK constraints, and then the invariants, which are their older form.
    pub fn constraints(&self) -> Vec<Rule> {
        let check = |(key, sql): (&String, &Option<String>)| {
            let (prefix, name) = key.split_at_checked(properties::CONSTRAINT_PREFIX.len())?;
            let is_check = prefix.eq_ignore_ascii_case(properties::CONSTRAINT_PREFIX);
            is_check.then(|| Rule { name: name.to_owned(), sql: sql.clone().unwrap_or_default() })
        };
        let mut rules = self.metadata.configuration.iter().filter_map(check).collect();
        collect_invariants(&self.schema, &mut rules);
        rules
    }

    pub fn generated_columns(&self) -> Vec<Rule> {
        let rule = |field: &Field| {
            Some(Rule {
                name: field.name.clone(),
                sql: field.metadata.get(schema::GENERATION)?.as_str()?.into(),
            })
        };
        self.schema.iter().filter_map(rule).collect()
    }
}

fn collect_invariants(fields: &[Field], rules: &mut Vec<Rule>) {
    for field in fields {
        if let Some(stored) = field.metadata.get(schema::INVARIANTS) {
            let json: Value = stored.as_str().and_then(|text| text.parse().ok()).unwrap_or_default();
            // One that is damaged is no SQL either, so it stops writes and leaves reads alone.
            let sql = json["expression"]["expression"].as_str().unwrap_or_default();
            rules.push(Rule { name: field.name.clone(), sql: sql.to_owned() });
        }
        collect_invariants(field.data_type.fields(), rules);
    }
}
