//! The file actions of a commit that is not made yet.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use serde::Serialize;
use serde_json::json;

use crate::log::{FileKey, file_key};
use crate::protocol::Add;
use crate::protocol::actions::StringMap;
use crate::scan::Unit;
use crate::write::TaskOutput;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub added_files: u64,
    pub added_bytes: i64,
    pub written_rows: u64,
    pub copied_rows: u64,
    pub change_files: u64,
    pub removed_files: u64,
    pub removed_bytes: i64,
    pub removed_vectors: u64,
    /// Of the removed files whose rows the log counts.
    pub removed_rows: u64,
    pub uncounted_files: u64,
    pub clause_rows: Vec<u64>,
}

#[derive(Default)]
pub struct Staged {
    /// Kept as text, which is far smaller than the actions.
    pub lines: Vec<u8>,
    pub totals: Totals,
    /// The logged paths of new files.
    pub written: Vec<String>,
    pub partitions: BTreeSet<StringMap>,
    /// By path alone.
    pub removed: HashSet<FileKey>,
    /// Files that are replaced piece by piece, with the pieces that are done.
    split: HashMap<FileKey, (Add, Vec<Range<u64>>)>,
}

pub fn push_line(lines: &mut Vec<u8>, action: &str, body: &impl Serialize) {
    let line = std::collections::BTreeMap::from([(action, body)]);
    serde_json::to_writer(&mut *lines, &line).expect("actions have text keys");
    lines.push(b'\n');
}

impl Staged {
    pub fn push(&mut self, action: &str, body: &impl Serialize) {
        push_line(&mut self.lines, action, body);
    }

    pub fn remove(&mut self, root: &str, file: Add, rows: Option<u64>, now: i64) {
        if self.removed.insert(file_key(root, &file.path, None)) {
            self.totals.removed_files += 1;
            self.totals.removed_bytes += file.size;
            self.totals.removed_vectors += u64::from(file.deletion_vector.is_some());
            self.totals.removed_rows += rows.unwrap_or(0);
            self.totals.uncounted_files += u64::from(rows.is_none());
            self.push("remove", &file.into_remove(now));
        }
    }

    pub fn accept(&mut self, root: &str, output: TaskOutput, now: i64) {
        for file in output.files {
            self.totals.added_files += 1;
            self.totals.added_bytes += file.size;
            self.push("add", &file);
            self.written.push(file.path);
            self.partitions.insert(file.partition_values);
        }
        for file in output.change_files {
            self.totals.change_files += 1;
            let Add { path, partition_values, size, .. } = file;
            self.push("cdc", &json!({"path": path, "partitionValues": partition_values, "size": size, "dataChange": false}));
            self.written.push(path);
        }
        for Unit { file, bytes, .. } in output.replaced {
            if let Some(bytes) = bytes {
                let key = file_key(root, &file.path, None);
                self.split.entry(key).or_insert_with(|| (file.clone(), Vec::new())).1.push(bytes);
            }
            self.remove(root, file, None, now);
        }
        let totals = &mut self.totals;
        totals.written_rows += output.written_rows;
        totals.copied_rows += output.copied_rows;
        totals.clause_rows.resize(totals.clause_rows.len().max(output.clause_rows.len()), 0);
        totals.clause_rows.iter_mut().zip(output.clause_rows).for_each(|(total, rows)| *total += rows);
    }

    pub fn leftovers(&self) -> Vec<Unit> {
        let mut units = Vec::new();
        for (file, done) in self.split.values() {
            let mut edges: Vec<_> = done.iter().map(|piece| (piece.start, piece.end)).collect();
            edges.sort_unstable();
            let mut covered = 0;
            for (start, end) in edges.into_iter().chain([(file.size as u64, 0)]) {
                if covered < start {
                    units.push(Unit { bytes: Some(covered..start), ..Unit::whole(file.clone()) });
                }
                covered = end;
            }
        }
        units
    }
}
