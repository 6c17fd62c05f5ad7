//! A DataFrame's `save` to a table that exists, and whose definition stays.

use serde_json::json;

use crate::protocol::schema::{CURRENT_DEFAULT, GENERATION, same_name};
use crate::protocol::{Definition, Field};
use crate::{Condition, Result};

/// Refuses data with these `columns`, and the `partition_by` that came with it, unless both fit the partitioning.
pub fn check_partitioning(table: &Definition, partition_by: &[String], columns: &[String]) -> Result<()> {
    let partitions = table.partition_names();
    let is_supplied =
        |field: &Field| [GENERATION, CURRENT_DEFAULT].iter().any(|key| field.metadata.contains_key(*key));
    let has_values = |name: &str| {
        columns.iter().any(|column| same_name(column, name))
            || table.schema.iter().any(|field| field.name == name && is_supplied(field))
    };
    let mut needed = partition_by.iter().map(String::as_str).chain(partitions.iter().copied());
    if let Some(name) = needed.find(|name| !has_values(name)) {
        return Err(
            Condition::PartitionColumnNotFound.error(format!("The data lacks the partition column {name}."))
        );
    }
    let is_same = partition_by.len() == partitions.len()
        && partition_by.iter().zip(&partitions).all(|(asked, own)| same_name(asked, own));
    if !partition_by.is_empty() && !is_same {
        let (own, asked) = (json!(partitions), json!(partition_by));
        return Err(
            Condition::MetadataMismatch.error(format!("The table is partitioned by {own}, not by {asked}."))
        );
    }
    if columns.iter().all(|column| partitions.iter().any(|own| same_name(column, own))) {
        return Err(Condition::OnlyPartitionData.error("The data has no column besides partition columns."));
    }
    Ok(())
}
