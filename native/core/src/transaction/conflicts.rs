//! Whether a transaction still holds after a commit that it did not see.

use foldhash::HashSet;

use super::Transaction;
use crate::log::commit_file::{self, Lines};
use crate::log::{FileBatch, FileKey, Wanted, file_key};
use crate::predicate::Predicate;
use crate::protocol::partition::PartitionParser;
use crate::protocol::{Action, Add};
use crate::scan::Selection;
use crate::storage::FileInfo;
use crate::{Condition, Result};

/// What a transaction's result depends on.
#[derive(Default)]
pub struct Reads {
    /// Each with the zone of its partition values.
    predicates: Vec<(Predicate, String)>,
    /// By path alone.
    files: HashSet<FileKey>,
    pub applications: HashSet<String>,
}

impl Reads {
    pub fn note(&mut self, selection: &Selection) {
        let root = selection.snapshot.root();
        self.predicates.push((selection.predicate.clone(), selection.zone.clone()));
        self.files.extend(selection.files().map(|(batch, row)| file_key(root, batch.path(row), None)));
    }

    pub fn has_rows(&self) -> bool {
        !self.predicates.is_empty()
    }
}

/// In the order in which they are reported.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Conflict {
    Protocol,
    Metadata,
    Application,
    Append,
    DeleteRead,
    DeleteDelete,
}

impl Conflict {
    fn describe(self) -> (Condition, &'static str) {
        match self {
            Self::Protocol => (Condition::ProtocolChanged, "created the table or changed its protocol"),
            Self::Metadata => (Condition::MetadataChanged, "changed the table's metadata"),
            Self::Application => {
                (Condition::ConcurrentTransaction, "came from the same application or stream")
            }
            Self::Append => (Condition::ConcurrentAppend, "added rows that this one would have read"),
            Self::DeleteRead => (Condition::ConcurrentDeleteRead, "removed a file that this one read"),
            Self::DeleteDelete => (Condition::ConcurrentDeleteDelete, "removed a file that this one removes"),
        }
    }
}

impl Transaction {
    pub(super) fn check_against(&self, version: i64, winner: &FileInfo) -> Result<()> {
        let lines = if self.reads.has_rows() || !self.staged.removed.is_empty() {
            Lines::All
        } else {
            Lines::TableState
        };
        let (mut conflicts, mut adds, mut operation) = (std::collections::BTreeSet::new(), Vec::new(), None);
        for action in commit_file::actions(&self.environment, &winner.path, lines)? {
            let action = action?;
            conflicts.extend(self.conflict_with(&action)?);
            operation = operation
                .or(action.commit_info.and_then(|info| info["operation"].as_str().map(str::to_owned)));
            adds.extend(action.add);
            if adds.len() == FileBatch::ROWS {
                conflicts.extend(self.conflict_with_added(&std::mem::take(&mut adds))?);
            }
        }
        conflicts.extend(self.conflict_with_added(&adds)?);
        let Some((condition, what)) = conflicts.first().map(|conflict| conflict.describe()) else {
            return Ok(());
        };
        Err(condition.error(format!(
            "A concurrent {} {what}, at version {version} of {}. Nothing was committed; try again.",
            operation.as_deref().unwrap_or("commit"),
            self.root
        )))
    }

    fn conflict_with(&self, action: &Action) -> Result<Option<Conflict>> {
        if let Some(protocol) = &action.protocol {
            let drops_feature = |base: &std::sync::Arc<crate::log::Snapshot>| {
                !base.definition.protocol.features().is_subset(&protocol.features())
            };
            if self.new_protocol().is_some() || self.base.as_ref().is_some_and(drops_feature) {
                return Ok(Some(Conflict::Protocol));
            }
            protocol.check_readable(&self.root)?;
            protocol.check_writable(&self.root)?;
        }
        let removed = action.remove.as_ref().map(|remove| file_key(&self.root, &remove.path, None));
        let conflicts = [
            (action.meta_data.is_some(), Conflict::Metadata),
            (
                action.txn.as_ref().is_some_and(|txn| self.reads.applications.contains(&txn.app_id)),
                Conflict::Application,
            ),
            (removed.is_some_and(|key| self.reads.files.contains(&key)), Conflict::DeleteRead),
            (removed.is_some_and(|key| self.staged.removed.contains(&key)), Conflict::DeleteDelete),
        ];
        Ok(conflicts.into_iter().find_map(|(applies, conflict)| applies.then_some(conflict)))
    }

    fn conflict_with_added(&self, adds: &[Add]) -> Result<Option<Conflict>> {
        for (predicate, zone) in &self.reads.predicates {
            let batch = FileBatch::from_adds(&self.root, adds, &Wanted::for_predicate(predicate))?;
            let parser = PartitionParser { host: &*self.environment.host, zone };
            if batch.may_match(predicate, &parser)?.count_set_bits() > 0 {
                return Ok(Some(Conflict::Append));
            }
        }
        Ok(None)
    }
}
