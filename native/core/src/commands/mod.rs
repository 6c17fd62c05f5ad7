//! Table upkeep. Each command decides here what happens, and leaves the work that grows with the table to tasks.

mod convert;
mod drop_feature;
mod optimize;
mod restore;
mod vacuum;

pub use convert::{Found, describe_files};
pub use drop_feature::{DropFeature, Step};
pub use optimize::{Curve, CurveReader, Goal, Optimization, OptimizeSpec, Part, Sample};
pub use restore::{clone, restore};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
pub use vacuum::{Deletion, Vacuum, VacuumSpec, claim_shared_files, delete_entries, list_folders};

/// What a command's commit and its result say, by delta-spark's names.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Report {
    pub operation: &'static str,
    pub parameters: Value,
    pub metrics: Value,
    pub result: Value,
}
