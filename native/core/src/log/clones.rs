//! A table's record of the shallow clones that share its files, for its VACUUM to consult.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::names;
use super::notices::{self, Files};
use crate::storage::{CreateMode, FileInfo, paths};
use crate::{Environment, Result};

#[derive(Serialize, Deserialize)]
pub struct Registration {
    pub location: String,
    /// All that the clone has ever taken. It stands in for the clone's log where that cannot be read.
    pub files: Files,
}

fn folder(root: &str) -> String {
    paths::join(&names::folder(root), "_clones")
}

/// For a plain Parquet table, which may be converted later. A log's folder would make it pass for a Delta table now.
fn plain_folder(root: &str) -> String {
    paths::join(root, "_delta_clones")
}

pub fn register(environment: &Environment, source: &str, clone: &str, files: &Files) -> Result<()> {
    let name = format!("{:032x}", xxhash_rust::xxh3::xxh3_128(clone.as_bytes()));
    let has_log = environment.storage.exists(&names::folder(source))?;
    let path = paths::join(&if has_log { folder(source) } else { plain_folder(source) }, &name);
    let earlier =
        environment.storage.info(&path)?.map(|file| notices::read(environment, &file)).transpose()?;
    let files =
        earlier.flatten().map_or_else(|| files.clone(), |earlier: Registration| &earlier.files | files);
    let text = serde_json::json!(Registration { location: clone.to_owned(), files }).to_string();
    environment.storage.put(&path, CreateMode::Replace, text.as_bytes()).map(drop)
}

pub fn registered(environment: &Environment, source: &str) -> Result<Vec<(FileInfo, Registration)>> {
    let read = |file| Ok(notices::read(environment, &file)?.map(|registration| (file, registration)));
    let mut files = environment.storage.list_from(&folder(source), "0")?;
    files.extend(environment.storage.list_from(&plain_folder(source), "0")?);
    files.into_iter().map(read).filter_map(Result::transpose).collect()
}

/// Sorts files by the table in whose folder they lie, and leaves out those in none. `own` is one such table.
pub fn by_owner<'a>(
    environment: &Environment,
    own: &str,
    files: impl IntoIterator<Item = &'a String>,
) -> BTreeMap<String, Files> {
    let mut owners = BTreeMap::from([(own.trim_end_matches('/').to_owned(), Files::new())]);
    let mut strays = std::collections::BTreeSet::new();
    for path in files {
        // The root of a bucket can be a table too.
        let is_below_top = |folder: &&str| folder.len() > paths::origin(path).len();
        let parents = std::iter::successors(Some(path.as_str()), |folder| {
            Some(folder.rsplit_once('/')?.0).filter(|_| is_below_top(folder))
        });
        let above = parents.skip(1);
        let mut owner = above.clone().find(|folder| owners.contains_key(*folder));
        for folder in above {
            if owner.is_some() || !strays.insert(folder) {
                break;
            }
            // A folder that is closed to us has no log that we could write to.
            let marks = [names::folder(folder), plain_folder(folder)];
            owner =
                marks.iter().any(|mark| environment.storage.exists(mark).unwrap_or(false)).then_some(folder);
        }
        if let Some(owner) = owner {
            owners.entry(owner.to_owned()).or_default().insert(path[owner.len() + 1..].to_owned());
        }
    }
    owners.retain(|_, files| !files.is_empty());
    owners
}
