//! Finds out whether a store keeps two writers from making the same commit.

use super::{Sink, Storage, paths};
use crate::Result;
use crate::error::unsupported;

pub(super) const PROBE: &str = ".probe.";

/// Finds out by trying, because some stores accept a conditional write and ignore its condition.
pub fn probe_conditions(
    storage: &dyn Storage,
    folder: &str,
    create_if_absent: &dyn Fn(&str) -> Result<Box<dyn Sink>>,
) -> Result<()> {
    let probe = paths::join(folder, &format!("{PROBE}{}.tmp", uuid::Uuid::new_v4()));
    let put = || {
        let mut sink = create_if_absent(&probe)?;
        sink.write(b"probe").and_then(|()| sink.finish())
    };
    let second = put().and_then(|_| put());
    // A writer may lack the right to delete, and no reader looks at this name.
    let _ = storage.delete(&probe);
    let fault = match second {
        Ok(Some(_)) => "ignores",
        Err(error) if error.condition == crate::Condition::Unsupported => "refuses",
        other => return other.map(drop),
    };
    let mut error = unsupported(format!(
        "writing to {}: the store {fault} the condition that a file be new, so a commit could replace another",
        paths::origin(folder)
    ));
    if paths::origin(folder).starts_with("s3") {
        error.message += " If only one driver writes there, set spark.delta.logStore.class to \
                          io.delta.storage.S3SingleDriverLogStore.";
    }
    Err(error)
}

/// `S3DynamoDBLogStore` stages each commit in this folder, and then copies it over whatever has its name.
pub fn check_not_staged(storage: &dyn Storage, log_folder: &str) -> Result<()> {
    let staging = paths::join(log_folder, ".tmp");
    if storage.has_files(&staging)? {
        let mut error =
            unsupported("writing beside S3DynamoDBLogStore without it, as its commits can replace ours");
        error.message +=
            &format!(" Name that LogStore as the other writers do. If none uses it now, delete {staging}.");
        return Err(error);
    }
    Ok(())
}
