//! What the shim is told of a table's definition. It reads no action of the log itself.

use std::collections::BTreeMap;

use ferrolake_core::protocol::actions::StringMap;
use ferrolake_core::protocol::definition::ColumnMapping;
use ferrolake_core::protocol::identity::{Identity, identities};
use ferrolake_core::protocol::rules::Rule;
use ferrolake_core::protocol::{Definition, Metadata, properties};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    location: String,
    metadata: TableMetadata,
    protocol: TableProtocol,
    constraints: Vec<Rule>,
    generated_columns: Vec<Rule>,
    identities: Vec<Identity>,
    is_mapped: bool,
    has_change_feed: bool,
    /// How many columns its files have for row ids and commit versions.
    tracking_columns: u32,
    /// For the requests of tasks.
    whole: Definition,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TableMetadata {
    id: String,
    name: Option<String>,
    description: Option<String>,
    created_millis: Option<i64>,
    /// As JSON.
    schema: Option<String>,
    /// Their positions in the schema.
    partitioning: Vec<u32>,
    properties: StringMap,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TableProtocol {
    reader_version: i32,
    writer_version: i32,
    features: Vec<String>,
    /// The properties that would ask for it.
    properties: BTreeMap<String, String>,
    /// As the log spells it.
    json: String,
}

impl Description {
    pub fn of(table: &Definition) -> Self {
        let Metadata { id, name, description, created_time, schema_string, configuration, .. } =
            table.metadata.clone();
        Self {
            location: table.location.clone(),
            metadata: TableMetadata {
                id,
                name,
                description,
                created_millis: created_time,
                schema: schema_string,
                partitioning: table.partitioning.iter().map(|column| *column as u32).collect(),
                properties: configuration,
            },
            protocol: TableProtocol {
                reader_version: table.protocol.min_reader_version,
                writer_version: table.protocol.min_writer_version,
                features: table.protocol.features().into_iter().map(str::to_owned).collect(),
                properties: table.protocol.as_properties(),
                json: serde_json::json!(table.protocol).to_string(),
            },
            constraints: table.constraints(),
            generated_columns: table.generated_columns(),
            identities: identities(&table.schema).collect(),
            is_mapped: table.mapping != ColumnMapping::None,
            has_change_feed: table.metadata.flag(properties::CHANGE_FEED) == Some(true),
            tracking_columns: table.tracking_fields().len() as u32,
            whole: table.clone(),
        }
    }
}
