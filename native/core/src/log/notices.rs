//! How a VACUUM and a commit that needs old files keep out of each other's way, on any store.
//!
//! Each posts a notice in the log's folder that lists its files, and only then reads the other kind. So at least one
//! sees the other: the VACUUM spares what is claimed, or the commit fails because its files are being swept. A notice
//! lapses, so that a process that died blocks nobody for long. Its owner acts only in the first third of that time.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::names;
use crate::error::corrupt;
use crate::storage::{CreateMode, FileInfo, paths};
use crate::{Condition, Environment, Result};

/// For how long the owner of a notice may usually act on it.
pub const TERM_MILLIS: i64 = 20 * 60_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    /// To commit the files.
    Claim,
    /// To delete them.
    Sweep,
}

impl Intent {
    pub(super) fn prefix(self) -> &'static str {
        match self {
            Self::Claim => "_claim.",
            Self::Sweep => "_sweep.",
        }
    }
}

/// Paths below a table's root, which are the same however that root is spelled.
pub type Files = BTreeSet<String>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Text<F> {
    lifetime_millis: i64,
    files: F,
}

/// Dropping it withdraws it, unless it is left to lapse.
pub struct Notice {
    environment: Environment,
    path: Option<String>,
    /// By the store's clock, against which the age of other notices is measured.
    pub posted_millis: i64,
    /// By the host's clock.
    pub deadline_millis: i64,
}

impl Notice {
    pub fn post(
        environment: &Environment,
        root: &str,
        intent: Intent,
        files: &Files,
        term: i64,
    ) -> Result<Self> {
        let path =
            paths::join(&names::folder(root), &format!("{}{}", intent.prefix(), environment.host.new_id()));
        let now = environment.host.now_millis();
        let text = serde_json::json!(Text { lifetime_millis: 3 * term, files }).to_string();
        let mut notice = Self {
            environment: environment.clone(),
            path: Some(path.clone()),
            posted_millis: now,
            deadline_millis: now + term,
        };
        let posted = environment.storage.put(&path, CreateMode::Replace, text.as_bytes())?;
        notice.posted_millis = posted.map_or(now, |file| file.modified_millis);
        Ok(notice)
    }

    /// For when the work that it announces may still be going on.
    pub fn leave(mut self) {
        self.path = None;
    }
}

impl Drop for Notice {
    fn drop(&mut self) {
        // One that cannot be deleted lapses.
        let _ = self.path.as_ref().map(|path| self.environment.storage.delete(path));
    }
}

/// The files that notices in force at `now` list. Those that have lapsed are deleted.
pub fn noticed(environment: &Environment, root: &str, intent: Intent, now: i64) -> Result<Files> {
    let (storage, mut files) = (&environment.storage, Files::new());
    let posted = storage.list_from(&names::folder(root), intent.prefix())?;
    for file in posted.iter().filter(|file| file.name().starts_with(intent.prefix())) {
        match read::<Text<Files>>(environment, file)? {
            Some(text) if now - file.modified_millis < text.lifetime_millis => files.extend(text.files),
            _ => drop(storage.delete(&file.path)),
        }
    }
    Ok(files)
}

/// `None` if it has gone since it was listed.
pub(super) fn read<T: DeserializeOwned>(environment: &Environment, file: &FileInfo) -> Result<Option<T>> {
    match environment.storage.open(&file.path).and_then(|source| source.read_range(0, source.size())) {
        Err(error) if error.condition == Condition::FileNotFound => Ok(None),
        bytes => serde_json::from_slice(&bytes?).map_err(|error| corrupt(error).in_file(&file.path)),
    }
}
