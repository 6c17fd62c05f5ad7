//! One change of a table, from the version that it read to its commit.

mod commit;
mod conflicts;
mod staged;

use std::sync::Arc;

pub use commit::CommitSpec;
pub use staged::Totals;

use self::conflicts::Reads;
use self::staged::Staged;
use crate::error::internal;
use crate::log::Snapshot;
use crate::protocol::actions::AppTransaction;
use crate::protocol::new_table::NewTable;
use crate::protocol::{Definition, properties};
use crate::scan::{Selection, SelectionSpec, Unit};
use crate::storage::paths;
use crate::write::TaskOutput;
use crate::{Condition, Environment, Result};

/// Deletes the files that were written for it, unless they may have been committed.
pub struct Transaction {
    environment: Environment,
    root: String,
    /// `None` for a table that does not exist yet.
    base: Option<Arc<Snapshot>>,
    redefined: Option<Definition>,
    reads: Reads,
    staged: Staged,
    may_be_committed: bool,
}

impl Transaction {
    pub fn begin(environment: &Environment, root: &str, base: Option<Arc<Snapshot>>) -> Result<Self> {
        base.as_ref().map_or(Ok(()), |base| base.definition.protocol.check_writable(root))?;
        Ok(Self {
            environment: environment.clone(),
            root: root.to_owned(),
            base,
            redefined: None,
            reads: Reads::default(),
            staged: Staged::default(),
            may_be_committed: false,
        })
    }

    /// The table as this transaction leaves it.
    pub fn definition(&self) -> Result<&Definition> {
        let base = self.base.as_ref().map(|base| &base.definition);
        let table =
            self.redefined.as_ref().or(base).ok_or_else(|| internal("The table is not defined yet."))?;
        table.check_writable().map(|()| table)
    }

    pub fn define(&mut self, table: NewTable) -> Result<()> {
        let old = self.base.as_ref().map(|base| &base.definition);
        self.redefined = Some(table.define(&self.root, old, &*self.environment.host)?);
        Ok(())
    }

    /// Makes the commit depend on these files, and on no new file that the selection would have had.
    pub fn depend_on(&mut self, selection: &Selection) {
        self.reads.note(selection);
    }

    /// The last version that an application committed.
    pub fn application_version(&mut self, application: &str) -> Option<i64> {
        self.reads.applications.insert(application.to_owned());
        Some(self.base.as_ref()?.head.transactions.get(application)?.version)
    }

    pub fn set_application_version(&mut self, application: &str, version: i64) {
        let last_updated = Some(self.environment.host.now_millis());
        self.reads.applications.insert(application.to_owned());
        self.staged.push("txn", &AppTransaction { app_id: application.to_owned(), version, last_updated });
    }

    pub fn check_removable(&self) -> Result<()> {
        let is_append_only = |table: &Definition| table.metadata.flag(properties::APPEND_ONLY) == Some(true);
        if self.base.as_ref().is_some_and(|base| is_append_only(&base.definition)) {
            return Err(Condition::AppendOnly.error(format!(
                "The table at {} takes only appends. Unset {} to change or remove rows.",
                self.root,
                properties::APPEND_ONLY
            )));
        }
        Ok(())
    }

    pub fn remove(&mut self, selection: &Selection) -> Result<()> {
        self.depend_on(selection);
        let now = self.environment.host.now_millis();
        for (batch, row) in selection.files() {
            self.check_removable()?;
            self.staged.remove(&self.root, batch.add(row)?, batch.live_records(row), now);
        }
        Ok(())
    }

    /// Removes the old files of every partition that has new ones.
    pub fn remove_written_partitions(&mut self, zone: &str) -> Result<()> {
        let Some(base) = self.base.clone() else { return Ok(()) };
        let spec = SelectionSpec { zone: zone.to_owned(), ..SelectionSpec::default() };
        let mut selection = Selection::new(&self.environment, base, spec)?;
        selection.retain_partitions_of(self.staged.partitions.iter())?;
        self.remove(&selection)
    }

    pub fn accept(&mut self, output: TaskOutput) -> Result<()> {
        let removes = !output.replaced.is_empty();
        self.staged.accept(&self.root, output, self.environment.host.now_millis());
        if removes { self.check_removable() } else { Ok(()) }
    }

    /// The parts of replaced files that no task has rewritten yet.
    pub fn leftovers(&self) -> Vec<Unit> {
        self.staged.leftovers()
    }

    pub fn totals(&self) -> &Totals {
        &self.staged.totals
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        for path in self.staged.written.iter().filter(|_| !self.may_be_committed) {
            // What cannot be deleted is in no version, and VACUUM finds it.
            let _ = self.environment.storage.delete(&paths::resolve(&self.root, path));
        }
    }
}
