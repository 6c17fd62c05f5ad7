//! VACUUM, the one command that destroys data.
//!
//! It gathers candidates first and reads the log after, so that it spares what was committed meanwhile. Files
//! are compared by their real paths, and a candidate that is reached through a link is left alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Report;
use crate::log::commit_file::{self, Lines};
use crate::log::{Listing, Snapshot, Wanted, names};
use crate::protocol::actions::DeletionVector;
use crate::protocol::{Action, partition};
use crate::storage::{CreateMode, Entry, FileInfo, paths};
use crate::{Condition, Environment, Result, deletion_vector};

const CLEANED_UNTIL: &str = "latestCommitVersionOutsideOfRetentionWindow";

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VacuumSpec {
    pub retained_millis: Option<i64>,
    pub checks_retention: bool,
    /// Whether a retention between none and the table's counts as the table's.
    pub ignores_short_retention: bool,
}

pub struct Vacuum {
    environment: Environment,
    table: Arc<Snapshot>,
    spec: VacuumSpec,
    cutoff: i64,
    /// Old enough, and not hidden. By path.
    candidates: BTreeMap<String, Entry>,
    unlisted: Vec<String>,
    folders: usize,
    /// The last commit whose dead files are all among the candidates.
    complete_until: Option<i64>,
}

impl Vacuum {
    pub fn new(environment: &Environment, table: Arc<Snapshot>, spec: VacuumSpec) -> Result<Self> {
        table.definition.check_writable()?;
        let default = table.definition.metadata.deleted_file_retention_millis()?;
        let retention = match spec.retained_millis {
            Some(..=-1) => {
                return Err(Condition::VacuumNegative.error("The retention of a VACUUM cannot be negative."));
            }
            Some(asked @ 1..) if spec.ignores_short_retention => asked.max(default),
            asked => asked.unwrap_or(default),
        };
        if spec.checks_retention && retention < default {
            return Err(Condition::VacuumTooShort.error(format!(
                "A retention below the table's {} hours can delete the files of running readers and writers. If there are none, \
                 set spark.databricks.delta.retentionDurationCheck.enabled to false.",
                default as f64 / 3_600e3
            )));
        }
        Ok(Self {
            environment: environment.clone(),
            cutoff: environment.host.now_millis().saturating_sub(retention),
            unlisted: vec![table.root().to_owned()],
            table,
            spec,
            candidates: BTreeMap::new(),
            folders: 1,
            complete_until: None,
        })
    }

    /// The folders to pass to [`list_folders`] next. None once all are listed.
    pub fn next_folders(&mut self) -> Result<Vec<String>> {
        if self.unlisted.is_empty() {
            self.complete_until = self.last_expired(&self.listing()?);
        }
        Ok(std::mem::take(&mut self.unlisted))
    }

    pub fn accept_listing(&mut self, entries: Vec<Entry>) {
        for entry in entries {
            if self.is_visible(&entry.path) {
                // Only an empty folder goes.
                self.candidates.remove(paths::parent(&entry.path));
                self.unlisted.extend(entry.is_folder.then(|| entry.path.clone()));
                self.consider(entry);
            }
        }
    }

    /// An inventory's paths are URIs.
    pub fn accept_inventory(&mut self, entries: Vec<Entry>) {
        let root = self.table.root().to_owned();
        self.accept_listing(
            entries
                .into_iter()
                .map(|entry| Entry { path: paths::resolve(&root, &entry.path), ..entry })
                .collect(),
        );
    }

    /// Takes the candidates from the commits, in place of a listing.
    pub fn search_log(&mut self) -> Result<()> {
        let (listing, storage) = (self.listing()?, self.environment.storage.clone());
        let marker = storage
            .open(&self.marker())
            .ok()
            .and_then(|file| serde_json::from_reader::<_, Value>(file.into_reader()).ok());
        let cleaned = marker.and_then(|marker| marker[CLEANED_UNTIL].as_i64()).unwrap_or(-1);
        if listing.commits.keys().next().is_some_and(|first| first - 1 > cleaned) {
            return Err(
                Condition::VacuumLite.error("The log no longer names all dead files. Run VACUUM FULL.")
            );
        }
        let mut dead = HashSet::default();
        for commit in listing.commits.values().filter(|commit| !self.is_retained(commit)) {
            self.visit_dead(commit, &mut |path| dead.extend([path]))?;
        }
        for path in dead {
            if self.is_visible(&path)
                && let Some(file) = storage.info(&path)?
            {
                self.consider(Entry {
                    path,
                    size: file.size,
                    modified_millis: file.modified_millis,
                    is_folder: false,
                });
            }
        }
        self.complete_until = self.last_expired(&listing);
        Ok(())
    }

    fn consider(&mut self, entry: Entry) {
        self.folders += usize::from(entry.is_folder);
        // What is newer may belong to a write that has not committed yet.
        if entry.modified_millis < self.cutoff {
            self.candidates.insert(entry.path.clone(), entry);
        }
    }

    fn is_visible(&self, path: &str) -> bool {
        let is_partition = |name: &str| {
            self.table
                .definition
                .partition_fields()
                .any(|field| name.starts_with(&partition::folder_name(&field.name, Some(""))))
        };
        let is_visible = |name: &str| {
            !name.starts_with(['_', '.'])
                || ["_change_data", "_delta_index"].contains(&name)
                || is_partition(name)
        };
        // Iceberg keeps its view of a table in `metadata`.
        let below = path.strip_prefix(&paths::join(self.table.root(), "")).filter(|below| !below.is_empty());
        below.is_some_and(|below| {
            below.split('/').all(is_visible) && below.split('/').next() != Some("metadata")
        })
    }

    fn listing(&self) -> Result<Listing> {
        Listing::read(&*self.environment.storage, self.table.root(), 0)
    }

    fn is_retained(&self, commit: &FileInfo) -> bool {
        commit.modified_millis > self.cutoff
    }

    fn last_expired(&self, listing: &Listing) -> Option<i64> {
        listing
            .commits
            .iter()
            .take_while(|(_, commit)| !self.is_retained(commit))
            .last()
            .map(|(version, _)| *version)
    }

    fn marker(&self) -> String {
        paths::join(&names::folder(self.table.root()), "_last_vacuum_info")
    }

    fn visit_file(
        &self,
        path: &str,
        vector: Option<&DeletionVector>,
        visit: &mut dyn FnMut(String),
    ) -> Result<()> {
        visit(paths::resolve(self.table.root(), path));
        vector
            .map(|vector| deletion_vector::path(self.table.root(), vector))
            .transpose()?
            .flatten()
            .into_iter()
            .for_each(visit);
        Ok(())
    }

    /// The files that a commit removed, and its change files.
    fn visit_dead(&self, commit: &FileInfo, visit: &mut dyn FnMut(String)) -> Result<()> {
        commit_file::actions(&self.environment, &commit.path, Lines::All)?.try_for_each(
            |action| match action? {
                Action { remove: Some(file), .. } => {
                    self.visit_file(&file.path, file.deletion_vector.as_ref(), visit)
                }
                Action { cdc: Some(file), .. } => self.visit_file(&file.path, None, visit),
                _ => Ok(()),
            },
        )
    }

    fn needed(&self) -> Result<HashSet<String>> {
        let (environment, root, mut needed) = (&self.environment, self.table.root(), HashSet::default());
        let latest = Snapshot::latest(environment, root)?
            .filter(|latest| latest.definition.metadata.id == self.table.definition.metadata.id);
        let latest = latest
            .ok_or_else(|| Condition::ConcurrentWrite.error(format!("The table at {root} was replaced.")))?;
        latest.definition.check_writable()?;
        let mut keep = |path| needed.extend([path]);
        latest.replay(environment, &Wanted::default(), &mut |batch, live| {
            live.set_indices().try_for_each(|row| {
                batch
                    .add(row)
                    .and_then(|file| self.visit_file(&file.path, file.deletion_vector.as_ref(), &mut keep))
            })
        })?;
        latest.tombstones_since(environment, self.cutoff, &mut |file| {
            self.visit_file(&file.path, file.deletion_vector.as_ref(), &mut keep)
        })?;
        // A tombstone is dated before its commit, and a checkpoint may have dropped it under a shorter retention.
        self.listing()?
            .commits
            .values()
            .filter(|commit| self.is_retained(commit))
            .try_for_each(|commit| self.visit_dead(commit, &mut keep))?;
        Ok(needed)
    }

    /// What to pass to [`delete_entries`].
    pub fn doomed(&mut self) -> Result<Vec<Entry>> {
        let (storage, root) = (&self.environment.storage, self.table.root());
        let needed = self.needed()?;
        self.candidates.retain(|path, _| !needed.contains(path));
        let mut real = HashSet::default();
        for path in needed.iter().filter(|_| !self.candidates.is_empty()) {
            self.environment.check_cancelled()?;
            // One store has many names: with or without a port, by a name service, as s3 or s3a.
            real.extend(storage.real_path(&[paths::origin(root), paths::within_origin(path)].concat())?);
        }
        let (real_root, mut tables, mut doomed) =
            (storage.real_path(root)?.unwrap_or_default(), HashMap::default(), Vec::new());
        for (path, entry) in &self.candidates {
            let direct = paths::join(&real_root, path[root.len()..].trim_start_matches('/'));
            if !real.contains(&direct)
                && storage.real_path(path)? == Some(direct)
                && !self.is_in_other_table(entry, &mut tables)?
            {
                doomed.push(entry.clone());
            }
        }
        Ok(doomed)
    }

    fn is_in_other_table(&self, entry: &Entry, known: &mut HashMap<String, bool>) -> Result<bool> {
        let mut folder = if entry.is_folder { &entry.path } else { paths::parent(&entry.path) };
        while folder.len() > self.table.root().len() {
            if !known.contains_key(folder) {
                known.insert(folder.to_owned(), self.environment.storage.exists(&names::folder(folder))?);
            }
            if known[folder] {
                return Ok(true);
            }
            folder = paths::parent(folder);
        }
        Ok(false)
    }

    pub fn start(&self, doomed: &[Entry]) -> Result<Report> {
        let mut parameters = json!({
            "retentionCheckEnabled": self.spec.checks_retention,
            "defaultRetentionMillis": self.table.definition.metadata.deleted_file_retention_millis()?,
        });
        self.spec
            .retained_millis
            .into_iter()
            .for_each(|millis| parameters["specifiedRetentionMillis"] = millis.into());
        let bytes: u64 = doomed.iter().filter(|entry| !entry.is_folder).map(|entry| entry.size).sum();
        let metrics = json!({"numFilesToDelete": doomed.len(), "sizeOfDataToDelete": bytes});
        Ok(Report { operation: "VACUUM START", parameters, metrics, ..Report::default() })
    }

    /// `deleted` is `None` after a failure.
    pub fn end(&self, deleted: Option<u64>) -> Result<Report> {
        if let Some(version) = self.complete_until.filter(|_| deleted.is_some()) {
            self.environment.storage.put(
                &self.marker(),
                CreateMode::Replace,
                format!("{}\n", json!({CLEANED_UNTIL: version})).as_bytes(),
            )?;
        }
        let metrics = deleted.map_or(
            json!({}),
            |files| json!({"numDeletedFiles": files, "numVacuumedDirectories": self.folders}),
        );
        let parameters = json!({"status": if deleted.is_some() { "COMPLETED" } else { "FAILED" }});
        Ok(Report { operation: "VACUUM END", parameters, metrics, ..Report::default() })
    }
}

pub fn list_folders(environment: &Environment, folders: &[String]) -> Result<Vec<Entry>> {
    let list =
        |folder: &String| environment.check_cancelled().and_then(|()| environment.storage.entries(folder));
    Ok(folders.iter().map(list).collect::<Result<Vec<_>>>()?.concat())
}

/// Returns how many went. A folder that is not empty stays.
pub fn delete_entries(environment: &Environment, entries: &[Entry]) -> Result<u64> {
    let delete = |entry: &Entry| {
        environment.check_cancelled()?;
        if entry.is_folder {
            environment.storage.delete_empty_folder(&entry.path).map(u64::from)
        } else {
            environment.storage.delete(&entry.path).map(|()| 1)
        }
    };
    entries.iter().map(delete).sum()
}
