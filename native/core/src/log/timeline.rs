//! When each version was committed.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Listing, Snapshot, commit_file};
use crate::error::corrupt;
use crate::protocol::{properties, text};
use crate::storage::FileInfo;
use crate::{Condition, Environment, Result};

pub struct Timeline<'a> {
    environment: &'a Environment,
    pub latest: Arc<Snapshot>,
    pub listing: Listing,
    /// File times, made to rise with the version.
    file_times: BTreeMap<i64, i64>,
    /// The first version whose commit states its own time.
    stated_since: Option<i64>,
}

impl<'a> Timeline<'a> {
    pub fn read(environment: &'a Environment, latest: Arc<Snapshot>) -> Result<Self> {
        Self::read_from(environment, latest, 0)
    }

    /// Knows nothing of the versions before `first`.
    pub fn read_from(environment: &'a Environment, latest: Arc<Snapshot>, first: i64) -> Result<Self> {
        let listing = Listing::read(&*environment.storage, latest.root(), first)?;
        let mut previous = i64::MIN;
        let rising = listing.commits.range(..=latest.version).map(|(version, file)| {
            previous = file.modified_millis.max(previous.saturating_add(1));
            (*version, previous)
        });
        let metadata = &latest.definition.metadata;
        let stated_since = (metadata.flag(properties::IN_COMMIT_TIMESTAMPS) == Some(true))
            .then(|| metadata.number(properties::IN_COMMIT_TIMESTAMPS_SINCE).unwrap_or(0));
        Ok(Self { environment, file_times: rising.collect(), latest, listing, stated_since })
    }

    /// In milliseconds.
    pub fn time_of(&self, version: i64) -> Result<i64> {
        let Some(file_time) = self.file_times.get(&version) else {
            return Ok(self.latest.anchor.modified_millis);
        };
        if self.stated_since.is_none_or(|since| version < since) {
            return Ok(*file_time);
        }
        let commit = &self.listing.commits[&version];
        let stated = commit_file::commit_info(self.environment, commit)?.and_then(|info| stated_time(&info));
        stated.ok_or_else(|| corrupt("The commit lacks its `inCommitTimestamp`.").in_file(&commit.path))
    }

    /// The last version from `first` on that was committed at or before `millis`.
    pub fn last_until(&self, millis: i64, first: i64) -> Result<Option<i64>> {
        let mut versions: Vec<_> = self.file_times.range(first..).map(|(version, _)| *version).collect();
        // File times and stated times need not agree, as in a copied table, so only one kind is searched.
        let stated =
            versions.split_off(versions.partition_point(|v| self.stated_since.is_none_or(|s| *v < s)));
        if let Some(first) = stated.first()
            && self.time_of(*first)? <= millis
        {
            versions = stated;
        }
        let (mut low, mut high) = (0, versions.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.time_of(versions[middle])? <= millis { low = middle + 1 } else { high = middle }
        }
        Ok(low.checked_sub(1).map(|last| versions[last]))
    }

    pub fn version_as_of(&self, millis: i64) -> Result<i64> {
        let (earliest, latest) = (self.earliest(), self.latest.version);
        let refuse = |condition: Condition, side: &str, version: i64| {
            let (asked, known) = (format_time(millis), format_time(self.time_of(version)?));
            Err(condition
                .error(format!("The timestamp {asked} is {side} version of the table, made at {known}.")))
        };
        match self.last_until(millis, earliest)? {
            None => refuse(Condition::TimestampBeforeEarliest, "before the earliest available", earliest),
            Some(version) if version == latest && self.time_of(latest)? < millis => {
                refuse(Condition::TimestampAfterLatest, "after the latest", latest)
            }
            Some(version) => Ok(version),
        }
    }

    pub fn earliest(&self) -> i64 {
        self.listing.earliest().unwrap_or(self.latest.version)
    }

    pub fn snapshot(&self, version: i64) -> Result<Arc<Snapshot>> {
        let (earliest, latest) = (self.earliest(), self.latest.version);
        if !(earliest..=latest).contains(&version) {
            return Err(Condition::VersionNotFound.error(format!(
                "Cannot time travel to version {version}. Available versions: [{earliest}, {latest}]."
            )));
        }
        Snapshot::at(self.environment, self.latest.root(), &self.listing, version)
    }

    /// Refuses an old version whose files VACUUM may already have deleted.
    pub fn check_retained(&self, version: i64) -> Result<()> {
        let retention = self.latest.definition.metadata.deleted_file_retention_millis()?;
        if version < self.latest.version
            && self.time_of(version)? < self.environment.host.now_millis() - retention
        {
            return Err(Condition::TimeTravelBeyondRetention.error(format!(
                "Cannot time travel to version {version}: it is older than {} ({} hours).",
                properties::DELETED_FILE_RETENTION,
                retention / 3_600_000
            )));
        }
        Ok(())
    }

    /// Each commit's `commitInfo` with its version and time, from the version `last` back.
    pub fn history(&self, last: i64, limit: usize) -> Result<Vec<Value>> {
        let entry = |((version, file_time), commit): ((&i64, &i64), Result<&FileInfo>)| {
            let info = commit_file::commit_info(self.environment, commit?)?;
            let mut info = info.filter(Value::is_object).unwrap_or_else(|| json!({}));
            let is_stated = self.stated_since.is_some_and(|since| *version >= since);
            info["timestamp"] = stated_time(&info).filter(|_| is_stated).unwrap_or(*file_time).into();
            info["version"] = (*version).into();
            Ok(info)
        };
        let times = self.file_times.range(..=last).rev().take(limit);
        let commits = times.clone().map(|(version, _)| &self.listing.commits[version]);
        times.zip(self.environment.storage.fetching(commits)).map(entry).collect()
    }
}

fn stated_time(commit_info: &Value) -> Option<i64> {
    commit_info["inCommitTimestamp"].as_i64()
}

fn format_time(millis: i64) -> String {
    let (seconds, _) = text::format_seconds(millis.saturating_mul(1000), ' ');
    format!("{seconds}.{:03} UTC", millis.rem_euclid(1000))
}
