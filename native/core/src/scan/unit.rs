//! What the driver tells a task about a file.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::protocol::Add;
use crate::protocol::actions::DeletionVector;

/// A file, or the row groups in some of its bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unit {
    pub file: Add,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<Range<u64>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
}

/// What the rows of a unit are in the change data feed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// `None` for a change file, whose rows each name their own.
    pub kind: Option<String>,
    pub version: i64,
    pub millis: i64,
    /// Limits the change to the rows in this vector.
    pub only: Option<DeletionVector>,
}

impl Unit {
    pub fn whole(file: Add) -> Self {
        Self { file, bytes: None, change: None }
    }

    pub fn range(&self) -> Range<u64> {
        self.bytes.clone().unwrap_or(0..self.file.size.max(0) as u64)
    }

    /// Names a unit within its scan.
    pub fn id(task: u32, index: usize) -> i64 {
        i64::from(task) << 32 | index as i64
    }
}
