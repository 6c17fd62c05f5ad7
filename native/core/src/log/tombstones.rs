//! The removed files that VACUUM must still spare.

use foldhash::HashSet;

use super::commit_file::{self, Lines};
use super::table_state::{is_json, read_actions};
use super::{Snapshot, file_key, records};
use crate::protocol::{Action, Remove};
use crate::{Environment, Result};

impl Snapshot {
    pub fn tombstones(
        &self,
        environment: &Environment,
        visit: &mut dyn FnMut(Remove) -> Result<()>,
    ) -> Result<()> {
        let oldest =
            environment.host.now_millis() - self.definition.metadata.deleted_file_retention_millis()?;
        self.tombstones_since(environment, oldest, visit)
    }

    pub fn tombstones_since(
        &self,
        environment: &Environment,
        oldest: i64,
        visit: &mut dyn FnMut(Remove) -> Result<()>,
    ) -> Result<()> {
        let (fields, mut decided) = ([records::remove()], HashSet::default());
        let commits = self.commits.iter().rev().map(|file| (file, true));
        for (file, is_commit) in commits.chain(self.state.checkpoint_files.iter().map(|file| (file, false))) {
            let actions: Box<dyn Iterator<Item = Result<Action>>> = if is_json(file) {
                Box::new(commit_file::actions(environment, file, Lines::All)?)
            } else {
                Box::new(read_actions(environment, file, &fields)?)
            };
            for action in actions {
                let Action { add, remove, .. } = action?;
                let added = add.filter(|_| is_commit);
                decided
                    .extend(added.map(|add| file_key(self.root(), &add.path, add.deletion_vector.as_ref())));
                let Some(remove) = remove else { continue };
                let key = file_key(self.root(), &remove.path, remove.deletion_vector.as_ref());
                let is_newest = if is_commit { decided.insert(key) } else { !decided.contains(&key) };
                if is_newest && remove.deletion_timestamp.unwrap_or(0) > oldest {
                    visit(remove)?;
                }
            }
        }
        Ok(())
    }
}
