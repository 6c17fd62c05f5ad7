//! The `.crc` summary of a version. Other readers trust it, so it is right or it is absent.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Snapshot, Wanted, commit_file, names};
use crate::storage::CreateMode;
use crate::{Environment, Result};

/// Of a table's live files, or of what a commit adds to them.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Size {
    pub num_files: i64,
    pub table_size_bytes: i64,
}

/// `info` is the commit's `commitInfo`, and `base` the version that its writer read.
pub fn write_checksum(
    environment: &Environment,
    snapshot: &Snapshot,
    base: Option<&Snapshot>,
    info: &Value,
    growth: Size,
) -> Result<()> {
    let known =
        base.filter(|base| base.version + 1 == snapshot.version).and_then(|base| base.size.get().copied());
    let size = match known.or_else(|| previous_size(environment, snapshot)) {
        Some(previous) => Size {
            num_files: previous.num_files + growth.num_files,
            table_size_bytes: previous.table_size_bytes + growth.table_size_bytes,
        },
        None => measure(environment, snapshot)?,
    };
    snapshot.size.get_or_init(|| size);
    let mut summary = json!({
        "txnId": info["txnId"],
        "tableSizeBytes": size.table_size_bytes,
        "numFiles": size.num_files,
        "numMetadata": 1,
        "numProtocol": 1,
        "metadata": snapshot.definition.metadata,
        "protocol": snapshot.definition.protocol,
    });
    if let Some(time) = info.get("inCommitTimestamp") {
        summary["inCommitTimestampOpt"] = time.clone();
    }
    let path = names::checksum(snapshot.root(), snapshot.version);
    environment.storage.put(&path, CreateMode::IfAbsent, format!("{summary}\n").as_bytes()).map(drop)
}

/// `None` unless the summary before is there, and shows by its id that it belongs to that commit.
fn previous_size(environment: &Environment, snapshot: &Snapshot) -> Option<Size> {
    let (root, version) = (snapshot.root(), snapshot.version - 1);
    let file = environment.storage.open(&names::checksum(root, version)).ok()?;
    let summary: Value = serde_json::from_reader(file.into_reader()).ok()?;
    let listed = snapshot.commits.iter().rev().nth(1).cloned();
    let commit = listed.or_else(|| environment.storage.info(&names::commit(root, version)).ok()?)?;
    let info = commit_file::commit_info(environment, &commit).ok()??;
    Size::deserialize(&summary)
        .ok()
        .filter(|_| info["txnId"].is_string() && info["txnId"] == summary["txnId"])
}

fn measure(environment: &Environment, snapshot: &Snapshot) -> Result<Size> {
    let mut size = Size::default();
    snapshot.replay(environment, &Wanted::default(), &mut |batch, live| {
        size.num_files += live.count_set_bits() as i64;
        size.table_size_bytes += live.set_indices().map(|row| batch.size(row) as i64).sum::<i64>();
        Ok(())
    })?;
    Ok(size)
}
