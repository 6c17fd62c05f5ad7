//! Requests on a VACUUM that is under way.

use ferrolake_core::Result;
use ferrolake_core::commands::Vacuum;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Attach, bytes, parse};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Request {
    NextFolders {
        tasks: usize,
    },
    /// The payload of this and the next is entries.
    AcceptListing {},
    AcceptInventory {},
    SearchLog {},
    DoomedPaths {},
    Start {},
    /// Attaches the tasks that delete.
    NextRound {
        tasks: usize,
    },
    /// The payload is what such a task returned.
    AcceptDeletion {},
    End {
        failed: bool,
    },
}

fn deal(work: &[impl Serialize], tasks: usize, attach: Attach) -> Result<()> {
    work.chunks(work.len().div_ceil(tasks.max(1)).max(1)).try_for_each(|share| attach(bytes(&share)))
}

impl Request {
    pub fn answer(self, vacuum: &mut Vacuum, payload: &[u8], attach: Attach) -> Result<Value> {
        match self {
            Self::NextFolders { tasks } => deal(&vacuum.next_folders()?, tasks, attach)?,
            Self::AcceptListing {} => vacuum.accept_listing(parse(payload)?),
            Self::AcceptInventory {} => vacuum.accept_inventory(parse(payload)?),
            Self::SearchLog {} => vacuum.search_log()?,
            Self::DoomedPaths {} => {
                return Ok(vacuum.doomed(true)?.into_iter().map(|entry| entry.path).collect());
            }
            Self::Start {} => return Ok(json!(vacuum.start()?)),
            Self::NextRound { tasks } => {
                vacuum.next_round(tasks)?.iter().try_for_each(|share| attach(bytes(share)))?
            }
            Self::AcceptDeletion {} => vacuum.accept_deletion(parse(payload)?),
            Self::End { failed } => return Ok(json!(vacuum.end(failed)?)),
        }
        Ok(Value::Null)
    }
}
