//! What is asked of the job's key service for Parquet's modular encryption, and its answers.
//!
//! Nothing that holds a key derives `Debug`, so that no key can reach a log.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewFile {
    /// Parquet's settings that say what to encrypt under which master key.
    pub settings: BTreeMap<String, String>,
    /// The path of each leaf column.
    pub columns: Vec<Vec<String>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewKeys {
    pub footer: NewKey,
    pub is_footer_encrypted: bool,
    /// Ties the file to its place, so that it cannot be swapped for another.
    pub aad_prefix: Vec<u8>,
    pub stores_aad_prefix: bool,
    /// One for each column that was asked about.
    pub columns: Vec<ColumnProtection>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewKey {
    pub bytes: Vec<u8>,
    /// What the file stores for readers to get the key by.
    pub metadata: Option<Vec<u8>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum ColumnProtection {
    Plain {},
    FooterKey {},
    OwnKey { key: NewKey },
}

/// The key metadata of a file that is to be read.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WantedKeys {
    pub footer: Vec<u8>,
    pub columns: Vec<WantedColumnKey>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WantedColumnKey {
    pub path: Vec<String>,
    pub metadata: Vec<u8>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FoundKeys {
    pub footer: Vec<u8>,
    pub aad_prefix: Option<Vec<u8>>,
    /// One for each that was wanted. A reader may be allowed some columns and not others.
    pub columns: Vec<FoundKey>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum FoundKey {
    Granted { bytes: Vec<u8> },
    Withheld { reason: String },
}
