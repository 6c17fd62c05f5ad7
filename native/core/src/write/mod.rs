//! What a task writes: new rows, and the files that a row change replaces.

mod data_file;
mod partitions;
mod rewriter;
mod unit_rewrite;
mod writer;

use serde::{Deserialize, Serialize};

pub use rewriter::{Clause, RewriteSpec, Rewriter};
pub use writer::DataWriter;

use crate::parquet::WriteSettings;
use crate::protocol::{Add, Definition};
use crate::scan::Unit;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WriteSpec {
    pub table: std::sync::Arc<Definition>,
    pub settings: WriteSettings,
    /// Zero for no limit.
    pub max_records_per_file: u64,
    /// What a task may hold of rows that are not yet written.
    pub memory_bytes: usize,
}

/// What a finished task hands to the transaction.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskOutput {
    pub files: Vec<Add>,
    pub change_files: Vec<Add>,
    /// The units whose rows `files` replace.
    pub replaced: Vec<Unit>,
    pub written_rows: u64,
    pub copied_rows: u64,
    /// How many rows each clause applied to.
    pub clause_rows: Vec<u64>,
}
