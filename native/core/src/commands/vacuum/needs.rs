//! The files that a table, and the clones that share its files, still need.

use std::collections::BTreeSet;

use foldhash::HashSet;

use crate::log::commit_file::{self, Lines};
use crate::log::notices::TERM_MILLIS;
use crate::log::{Listing, Snapshot, Wanted, clones};
use crate::protocol::Action;
use crate::protocol::actions::DeletionVector;
use crate::storage::{FileInfo, paths};
use crate::transaction::Claim;
use crate::{Condition, Environment, Result, deletion_vector};

type Visit<'a> = &'a mut dyn FnMut(String);

fn visit_file(root: &str, path: &str, vector: Option<&DeletionVector>, visit: Visit) -> Result<()> {
    visit(paths::resolve(root, path));
    vector
        .map(|vector| deletion_vector::path(root, vector))
        .transpose()?
        .flatten()
        .into_iter()
        .for_each(visit);
    Ok(())
}

/// The files that a commit removed, and its change files.
pub fn visit_dead(environment: &Environment, root: &str, commit: &FileInfo, visit: Visit) -> Result<()> {
    commit_file::actions(environment, commit, Lines::All)?.try_for_each(|action| match action? {
        Action { remove: Some(file), .. } => {
            visit_file(root, &file.path, file.deletion_vector.as_ref(), visit)
        }
        Action { cdc: Some(file), .. } => visit_file(root, &file.path, None, visit),
        _ => Ok(()),
    })
}

/// Of every version since `cutoff`.
pub fn of_table(environment: &Environment, latest: &Snapshot, cutoff: i64) -> Result<HashSet<String>> {
    let (root, mut needed) = (latest.root(), HashSet::default());
    let mut keep = |path| needed.extend([path]);
    latest.replay(environment, &Wanted::default(), &mut |batch, live| {
        live.set_indices().try_for_each(|row| {
            batch
                .add(row)
                .and_then(|file| visit_file(root, &file.path, file.deletion_vector.as_ref(), &mut keep))
        })
    })?;
    latest.tombstones_since(environment, cutoff, &mut |file| {
        visit_file(root, &file.path, file.deletion_vector.as_ref(), &mut keep)
    })?;
    // A tombstone is dated before its commit, and a checkpoint may have dropped it under a shorter retention.
    let listing = Listing::read(&*environment.storage, root, 0)?;
    let mut retained = listing.commits.values().filter(|commit| commit.modified_millis > cutoff);
    retained.try_for_each(|commit| visit_dead(environment, root, commit, &mut keep))?;
    Ok(needed)
}

fn within_retention(environment: &Environment, latest: &Snapshot) -> Result<HashSet<String>> {
    let retention = latest.definition.metadata.deleted_file_retention_millis()?;
    of_table(environment, latest, environment.host.now_millis() - retention)
}

/// The location and the needs of each living clone. With `may_forget`, the record of a dropped one goes.
pub fn of_clones(
    environment: &Environment,
    root: &str,
    may_forget: bool,
) -> Result<Vec<(String, HashSet<String>)>> {
    let mut found = Vec::new();
    for (record, clone) in clones::registered(environment, root)? {
        let latest = Snapshot::latest(environment, &clone.location);
        match latest
            .and_then(|latest| latest.map(|latest| within_retention(environment, &latest)).transpose())
        {
            Ok(Some(needed)) => found.push((clone.location, needed)),
            // A clone registers just before its first commit.
            Ok(None)
                if may_forget && environment.host.now_millis() - record.modified_millis > 3 * TERM_MILLIS =>
            {
                environment.storage.delete(&record.path)?;
            }
            Ok(None) => {}
            Err(error) if error.condition == Condition::Cancelled => return Err(error),
            Err(error) => {
                environment.host.warn(&format!(
                    "The clone at {} cannot be read, so all that it ever shared is kept. If it is gone, delete {}. {error}",
                    clone.location, record.path
                ));
                found
                    .push((clone.location, clone.files.iter().map(|file| paths::join(root, file)).collect()));
            }
        }
    }
    Ok(found)
}

/// Registers a table, as being at `location`, with the tables whose files it shares.
pub fn claim_shared_files(environment: &Environment, latest: &Snapshot, location: &str) -> Result<Claim> {
    claim_outside(environment, latest.root(), location, &within_retention(environment, latest)?)
}

pub fn claim_outside(
    environment: &Environment,
    root: &str,
    location: &str,
    needed: &HashSet<String>,
) -> Result<Claim> {
    let inside = paths::join(root, "");
    let shared: BTreeSet<_> = needed.iter().filter(|path| !path.starts_with(&inside)).cloned().collect();
    Claim::new(environment, location, &shared)
}
