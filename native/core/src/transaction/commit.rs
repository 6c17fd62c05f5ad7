//! Puts a transaction into the log: all of it, once, and durably.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Transaction;
use super::staged::push_line;
use crate::error::internal;
use crate::log::{Listing, Snapshot, commit_file, names, write_checkpoint};
use crate::parquet::WriteSettings;
use crate::protocol::{Protocol, properties};
use crate::storage::{CreateMode, FileInfo, paths};
use crate::{Condition, Error, Result};

const DEFAULT_CHECKPOINT_INTERVAL: i64 = 10;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CommitSpec {
    pub operation: String,
    pub parameters: Map<String, Value>,
    pub metrics: BTreeMap<String, String>,
    pub user_metadata: Option<String>,
    pub engine: String,
    /// For the checkpoint, if one is due.
    pub settings: WriteSettings,
    pub zone: String,
}

impl Transaction {
    /// The new version, or `None` if there was nothing to commit.
    pub fn commit(&mut self, spec: &CommitSpec) -> Result<Option<i64>> {
        if self.may_be_committed || !self.leftovers().is_empty() {
            return Err(internal("The transaction is already committed, or has unfinished files."));
        }
        if self.staged.lines.is_empty() && self.redefined.is_none() {
            return Ok(None);
        }
        self.sync_data_folders()?;
        let id = self.environment.host.new_id().to_string();
        let mut last_seen = self.base.as_ref().map(|base| (base.version, base.anchor.clone()));
        let version = loop {
            self.environment.check_cancelled()?;
            last_seen = self.catch_up(last_seen)?;
            let version = last_seen.as_ref().map_or(0, |(version, _)| version + 1);
            if self.put(version, spec, &id)? {
                break version;
            }
        };
        self.confirm(version, last_seen.map(|(_, anchor)| anchor))
            .map_err(|cause| unknown(version, &cause))?;
        // The commit stands, whatever happens to the work that follows it.
        if let Err(error) = self.checkpoint_if_due(version, spec) {
            self.environment
                .host
                .warn(&format!("Version {version} is committed, but has no checkpoint. {error}"));
        }
        Ok(Some(version))
    }

    pub(super) fn new_protocol(&self) -> Option<&Protocol> {
        let old = self.base.as_ref().map(|base| &base.definition.protocol);
        self.redefined.as_ref().map(|table| &table.protocol).filter(|new| old != Some(new))
    }

    /// A commit must not outlive, through a power cut, the names of the files that it adds.
    fn sync_data_folders(&self) -> Result<()> {
        let mut folders = BTreeSet::new();
        for path in &self.staged.written {
            let path = paths::resolve(&self.root, path);
            let mut folder = paths::parent(&path);
            while folder.len() >= self.root.len() && folders.insert(folder.to_owned()) {
                folder = paths::parent(folder);
            }
        }
        folders.iter().try_for_each(|folder| self.environment.storage.sync_folder(folder))
    }

    /// Checks the commits after `last_seen`, and returns the newest.
    fn catch_up(&self, last_seen: Option<(i64, FileInfo)>) -> Result<Option<(i64, FileInfo)>> {
        let next = last_seen.as_ref().map_or(0, |(version, _)| version + 1);
        let listing = Listing::read(&*self.environment.storage, &self.root, next)?;
        self.check_anchor(last_seen.as_ref().map(|(_, anchor)| anchor))?;
        let Some(latest) = listing.latest() else { return Ok(last_seen) };
        // Writing into a gap that log clean-up left would succeed, and no reader would ever see it.
        let mut winners = listing.commits_between(next, latest).map_err(|_| self.lost_base())?;
        (next..).zip(&winners).try_for_each(|(version, winner)| self.check_against(version, winner))?;
        Ok(winners.pop().map(|winner| (latest, winner)))
    }

    fn check_anchor(&self, anchor: Option<&FileInfo>) -> Result<()> {
        match anchor {
            Some(anchor) if self.environment.storage.info(&anchor.path)?.as_ref() != Some(anchor) => {
                Err(self.lost_base())
            }
            _ => Ok(()),
        }
    }

    fn lost_base(&self) -> Error {
        Condition::ConcurrentWrite.error(format!(
            "The log of {} no longer follows from the version that this operation read: the table was \
             replaced, or its log cleaned up.",
            self.root
        ))
    }

    /// False if another writer has the version.
    fn put(&mut self, version: i64, spec: &CommitSpec, id: &str) -> Result<bool> {
        let (storage, path) = (self.environment.storage.clone(), names::commit(&self.root, version));
        let mut sink = storage.create(&path, CreateMode::IfAbsent)?;
        sink.write(&self.leading_lines(spec, id))?;
        sink.write(&self.staged.lines)?;
        self.may_be_committed = true;
        let failure = match sink.finish() {
            Ok(Some(_)) => return Ok(true),
            outcome => outcome.err(),
        };
        // A store may report a failure, or a taken name after its own retry, for a write that it made.
        let owner = || -> Result<Option<bool>> {
            let Some(file) = storage.info(&path)? else { return Ok(None) };
            Ok(Some(
                commit_file::commit_info(&self.environment, &file)?.is_some_and(|info| info["txnId"] == id),
            ))
        };
        match (owner(), failure) {
            (Ok(Some(is_ours)), _) => {
                self.may_be_committed = is_ours;
                Ok(is_ours)
            }
            (Ok(None), None) => Err(unknown(version, &self.lost_base())),
            (Ok(None), Some(cause)) | (Err(cause), _) => Err(unknown(version, &cause)),
        }
    }

    fn leading_lines(&self, spec: &CommitSpec, id: &str) -> Vec<u8> {
        let mut info = json!({
            "timestamp": self.environment.host.now_millis(),
            "operation": spec.operation,
            "operationParameters": spec.parameters,
            "readVersion": self.base.as_ref().map(|base| base.version),
            "isolationLevel": "Serializable",
            "isBlindAppend": !self.reads.has_rows() && self.staged.removed.is_empty(),
            "operationMetrics": spec.metrics,
            "userMetadata": spec.user_metadata,
            "engineInfo": spec.engine,
            "txnId": id,
        });
        info.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let mut lines = Vec::new();
        push_line(&mut lines, "commitInfo", &info);
        self.redefined.iter().for_each(|table| push_line(&mut lines, "metaData", &table.metadata));
        self.new_protocol().iter().for_each(|protocol| push_line(&mut lines, "protocol", protocol));
        lines
    }

    fn confirm(&self, version: i64, anchor: Option<FileInfo>) -> Result<()> {
        let storage = &self.environment.storage;
        storage.sync_folder(&names::folder(&self.root))?;
        if version == 0 {
            storage.sync_folder(&self.root)?;
            // The parent may be closed to us, and then it was not we who made the table's folder.
            let _ = storage.sync_folder(paths::parent(&self.root));
        }
        self.check_anchor(anchor.as_ref())
    }

    fn checkpoint_if_due(&self, version: i64, spec: &CommitSpec) -> Result<()> {
        let interval = self.definition()?.metadata.number(properties::CHECKPOINT_INTERVAL).filter(|n| *n > 0);
        if version == 0 || version % interval.unwrap_or(DEFAULT_CHECKPOINT_INTERVAL) != 0 {
            return Ok(());
        }
        let start = self.base.as_ref().and_then(|base| base.checkpoint_version()).unwrap_or(0);
        let listing = Listing::read(&*self.environment.storage, &self.root, start)?;
        let snapshot = Snapshot::at(&self.environment, &self.root, &listing, version)?;
        write_checkpoint(&self.environment, &snapshot, &spec.settings, &spec.zone)
    }
}

fn unknown(version: i64, cause: &Error) -> Error {
    Condition::CommitUnknown.error(format!(
        "Version {version} may or may not have been committed. Look at the table's history before you try again. {cause}"
    ))
}
