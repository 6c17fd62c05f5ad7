//! The definition of a table that a user creates or replaces.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Deserialize;

use super::schema::{self, DataType, Field};
use super::{Definition, Metadata, Protocol, properties};
use crate::error::unsupported;
use crate::{Condition, Host, Result};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct NewTable {
    pub schema: String,
    pub partition_columns: Vec<String>,
    pub properties: BTreeMap<String, String>,
    pub description: Option<String>,
}

impl NewTable {
    /// A table that replaces `old` keeps its id and its features.
    pub fn define(self, location: &str, old: Option<&Definition>, host: &dyn Host) -> Result<Definition> {
        let fields = schema::parse(&self.schema)?;
        check_columns(&fields)?;
        let mut metadata = Metadata {
            id: old.map_or_else(|| host.new_id().to_string(), |old| old.metadata.id.clone()),
            created_time: old.map_or(Some(host.now_millis()), |old| old.metadata.created_time),
            description: self.description,
            partition_columns: partition_columns(&fields, &self.partition_columns)?,
            schema_string: Some(self.schema),
            ..Metadata::default()
        };
        for (key, value) in self.properties {
            metadata.configuration.insert(properties::canonical_key(&key, &value)?, Some(value));
        }
        let mut features = required_features(&fields, &metadata);
        let protocol = match old.map(|old| &old.protocol) {
            Some(old) if features.is_subset(&old.features()) => old.clone(),
            old => {
                features.extend(old.iter().flat_map(|old| old.features()));
                Protocol::with_features(&features)
            }
        };
        let definition = Definition::new(location.to_owned(), protocol, metadata)?;
        definition.check_writable()?;
        Ok(definition)
    }
}

fn required_features(fields: &[Field], metadata: &Metadata) -> BTreeSet<&'static str> {
    let has =
        |wanted: DataType| fields.iter().any(|field| field.data_type.contains(&|found| *found == wanted));
    let is_on = |property| metadata.flag(property) == Some(true);
    let needs = [
        ("timestampNtz", has(DataType::TimestampNtz)),
        ("variantType", has(DataType::Variant)),
        ("appendOnly", is_on(properties::APPEND_ONLY)),
        ("changeDataFeed", is_on(properties::CHANGE_FEED)),
        ("deletionVectors", is_on(properties::DELETION_VECTORS)),
    ];
    needs.into_iter().filter(|(_, needed)| *needed).map(|(feature, _)| feature).collect()
}

fn check_columns(fields: &[Field]) -> Result<()> {
    if fields.iter().all(|field| field.data_type == DataType::Void) {
        return Err(Condition::EmptySchema.error("A table needs at least one column that is not void."));
    }
    let mut checked = check_siblings(fields);
    schema::walk(fields, &mut |field| {
        let bad_siblings =
            |found: &DataType| matches!(found, DataType::Struct(inner) if check_siblings(inner).is_err());
        if field.name.contains([' ', ',', ';', '{', '}', '(', ')', '\n', '\t', '=']) {
            let message =
                format!("The column name '{}' has one of the characters ' ,;{{}}()\\n\\t='.", field.name);
            checked = Err(Condition::InvalidColumnName.error(message));
        } else if field.data_type.contains(&bad_siblings) {
            checked = Err(
                Condition::DuplicateColumns.error(format!("Two fields of {} have one name.", field.name))
            );
        } else if field.data_type.contains(&cannot_be_stored) {
            checked = Err(unsupported(format!(
                "the column {}, which has a nested type with no values",
                field.name
            )));
        }
    });
    checked
}

fn check_siblings(fields: &[Field]) -> Result<()> {
    let mut seen = HashSet::new();
    match fields.iter().find(|field| !seen.insert(field.name.to_lowercase())) {
        Some(twice) => {
            Err(Condition::DuplicateColumns.error(format!("Two columns are named {}.", twice.name)))
        }
        None => Ok(()),
    }
}

/// Void is never stored, and a Parquet group needs a child.
fn cannot_be_stored(data_type: &DataType) -> bool {
    match data_type {
        DataType::Struct(fields) => fields.iter().all(|field| field.data_type == DataType::Void),
        DataType::Array(element) => **element == DataType::Void,
        DataType::Map(key, value) => **key == DataType::Void || **value == DataType::Void,
        _ => false,
    }
}

/// The partition columns as the schema spells them.
fn partition_columns(fields: &[Field], names: &[String]) -> Result<Vec<String>> {
    let mut columns = Vec::new();
    for name in names {
        let missing = || {
            Condition::PartitionColumnNotFound
                .error(format!("The partition column {name} is not in the schema."))
        };
        let field = &fields[schema::position(fields, name).ok_or_else(missing)?];
        if !field.data_type.is_primitive() {
            return Err(Condition::InvalidPartitionType
                .error(format!("The type of {name} cannot partition a table.")));
        }
        if columns.contains(&field.name) {
            return Err(
                Condition::DuplicateColumns.error(format!("The partition column {name} is named twice."))
            );
        }
        columns.push(field.name.clone());
    }
    if columns.len() == fields.iter().filter(|field| field.data_type != DataType::Void).count() {
        return Err(
            Condition::AllColumnsPartition.error("At least one column must be left out of the partitioning.")
        );
    }
    Ok(columns)
}
