//! Everything in a version but its files.

use std::collections::BTreeMap;

use super::commit_file::{self, Lines};
use super::{names, records};
use crate::error::corrupt;
use crate::parquet::{ParquetFile, ReadRequest};
use crate::predicate::Predicate;
use crate::protocol::actions::{AppTransaction, Domain};
use crate::protocol::definition::Leaf;
use crate::protocol::{Action, DataType, Field, Metadata, Protocol};
use crate::storage::{FileInfo, paths};
use crate::{Condition, Environment, Result};

pub const CLUSTERING_DOMAIN: &str = "delta.clustering";
pub const ROW_TRACKING_DOMAIN: &str = "delta.rowTracking";

#[derive(Clone, Default)]
pub struct TableState {
    pub protocol: Option<Protocol>,
    pub metadata: Option<Metadata>,
    pub transactions: BTreeMap<String, AppTransaction>,
    pub domains: BTreeMap<String, Domain>,
    /// The files that hold the checkpoint's file actions: its parts and their sidecars.
    pub(super) checkpoint_files: Vec<FileInfo>,
}

impl TableState {
    pub(super) fn of_checkpoint(environment: &Environment, root: &str, parts: &[FileInfo]) -> Result<Self> {
        let mut state = Self { checkpoint_files: parts.to_vec(), ..Self::default() };
        for part in parts {
            let actions = if is_json(part) {
                commit_file::actions(environment, part, Lines::TableState)?.collect()
            } else {
                parquet_actions(environment, part).map_err(|error| error.in_file(&part.path))
            };
            for mut action in actions? {
                if let Some(sidecar) = action.sidecar.take() {
                    state.checkpoint_files.push(find_sidecar(environment, root, &sidecar.path)?);
                }
                state.apply(action);
            }
        }
        if state.protocol.is_none() || state.metadata.is_none() {
            let message = "The checkpoint lacks the table's protocol or metadata.";
            return Err(Condition::StateRecovery.error(message).in_file(&parts[0].path));
        }
        Ok(state)
    }

    pub(super) fn advance(&mut self, environment: &Environment, commit: &FileInfo) -> Result<()> {
        for action in commit_file::actions(environment, commit, Lines::TableState)? {
            self.apply(action?);
        }
        Ok(())
    }

    /// The physical names of each column that the table is clustered by.
    pub fn clustering(&self) -> Result<Vec<Vec<String>>> {
        let Some(domain) = self.domains.get(CLUSTERING_DOMAIN) else { return Ok(Vec::new()) };
        let columns = serde_json::from_str(&domain.configuration).and_then(|mut json: serde_json::Value| {
            serde_json::from_value(json.get_mut("clusteringColumns").map(std::mem::take).unwrap_or_default())
        });
        columns.map_err(|error| corrupt(format!("The table's clustering columns are damaged: {error}")))
    }

    /// The highest that was given out, or -1.
    pub fn last_row_id(&self) -> Result<i64> {
        let stored = self.domains.get(ROW_TRACKING_DOMAIN).map_or(Some(-1), |domain| {
            serde_json::from_str::<serde_json::Value>(&domain.configuration).ok()?["rowIdHighWaterMark"]
                .as_i64()
        });
        stored.ok_or_else(|| corrupt("The table's highest row id is damaged."))
    }

    pub(crate) fn apply(&mut self, action: Action) {
        self.protocol = action.protocol.or(self.protocol.take());
        self.metadata = action.meta_data.or(self.metadata.take());
        self.transactions.extend(action.txn.map(|txn| (txn.app_id.clone(), txn)));
        match action.domain_metadata {
            Some(domain) if domain.removed => drop(self.domains.remove(&domain.domain)),
            Some(domain) => drop(self.domains.insert(domain.domain.clone(), domain)),
            None => {}
        }
    }
}

pub(super) fn is_json(file: &FileInfo) -> bool {
    file.path.ends_with(".json")
}

fn find_sidecar(environment: &Environment, root: &str, logged: &str) -> Result<FileInfo> {
    // A sidecar always lies in its own table, wherever that table was when the path was written.
    let path = paths::resolve(&names::sidecars(root), paths::name(logged));
    let missing = || Condition::FileNotFound.error("The checkpoint's sidecar is missing.").in_file(&path);
    let file = environment.storage.info(&path)?.ok_or_else(missing)?;
    ParquetFile::open_known(&*environment.storage, &file)?;
    Ok(file)
}

fn parquet_actions(environment: &Environment, file: &FileInfo) -> Result<Vec<Action>> {
    let fields = [records::table_state(), vec![records::sidecar()]].concat();
    read_actions(environment, file, &fields)?.collect()
}

/// The rows of a Parquet checkpoint that hold one of the actions in `fields`.
pub(super) fn read_actions<'a>(
    environment: &Environment,
    file: &FileInfo,
    fields: &'a [Field],
) -> Result<impl Iterator<Item = Result<Action>> + use<'a>> {
    let first_leaf = |field: &Field| match &field.data_type {
        DataType::Struct(inner) => Some(Leaf::at(&[&field.name, &inner[0].name], inner[0].data_type.clone())),
        _ => None,
    };
    let mut request = ReadRequest::new(fields.to_vec());
    request.predicate = Predicate::any_present(fields.iter().filter_map(first_leaf).collect());
    let reader =
        ParquetFile::open_known(&*environment.storage, file)?.read(request, environment.host.clone())?;
    Ok(reader.flat_map(move |batch| {
        let batch = match batch {
            Ok(batch) => batch,
            Err(error) => return vec![Err(error)],
        };
        let mut actions = Vec::new();
        for (field, column) in fields.iter().zip(&batch.columns) {
            for row in (0..batch.rows).filter(|row| column.is_valid(*row)) {
                let action =
                    serde_json::json!({ &field.name: records::to_value(column, row, &field.data_type) });
                let invalid = |error| corrupt(format!("A `{}` action is not valid: {error}", field.name));
                actions.push(serde_json::from_value(action).map_err(invalid));
            }
        }
        actions
    }))
}
