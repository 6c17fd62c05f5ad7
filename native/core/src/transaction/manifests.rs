//! Lists of each partition's files, for engines that cannot read the log.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::log::Snapshot;
use crate::protocol::actions::StringMap;
use crate::protocol::definition::ColumnMapping;
use crate::protocol::partition;
use crate::scan::{Selection, SelectionSpec};
use crate::storage::{CreateMode, paths};
use crate::{Condition, Environment, Result};

/// Brings the manifests of the `changed` partitions up to date, or those of all.
pub fn write_manifests(
    environment: &Environment,
    snapshot: &Arc<Snapshot>,
    changed: Option<Vec<&StringMap>>,
) -> Result<()> {
    let (storage, table, top) = (
        &environment.storage,
        &snapshot.definition,
        paths::join(snapshot.root(), "_symlink_format_manifest"),
    );
    if table.mapping != ColumnMapping::None {
        return Err(
            Condition::ManifestWithMapping.error("Readers of manifests cannot follow column mapping.")
        );
    }
    let path_of = |values: &StringMap| {
        let folder = |name: &String| {
            partition::folder_name(name, partition::lookup(values, name).filter(|value| !value.is_empty()))
        };
        table
            .partition_fields()
            .map(|field| folder(&field.name))
            .chain(["manifest".to_owned()])
            .fold(top.clone(), |path, name| paths::join(&path, &name))
    };
    let mut manifests = BTreeMap::<_, String>::new();
    if table.partitioning.is_empty() {
        manifests.entry(path_of(&StringMap::new())).or_default();
    }
    for file in Selection::new(environment, snapshot.clone(), SelectionSpec::default())?.adds()? {
        if file.deletion_vector.is_some() {
            return Err(Condition::ManifestWithVectors
                .error("Readers of manifests cannot follow deletion vectors. Run REORG TABLE first."));
        }
        manifests
            .entry(path_of(&file.partition_values))
            .or_default()
            .extend([&paths::resolve(snapshot.root(), &file.path), "\n"]);
    }
    let mut due = BTreeSet::new();
    match changed {
        Some(changed) if storage.exists(&top)? => due.extend(changed.into_iter().map(path_of)),
        _ => {
            due.extend(manifests.keys().cloned());
            storage.walk(&top, &mut |path| {
                due.extend((paths::name(path) == "manifest").then(|| path.to_owned()));
                Ok(())
            })?;
        }
    }
    for path in due {
        environment.check_cancelled()?;
        if let Some(lines) = manifests.get(&path) {
            storage.put(&path, CreateMode::Replace, lines.as_bytes())?;
        } else {
            storage.delete(&path)?;
            storage.delete_empty_folder(paths::parent(&path))?;
        }
    }
    Ok(())
}
