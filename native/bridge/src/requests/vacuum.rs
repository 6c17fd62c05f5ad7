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
    /// Attaches the tasks that delete.
    Start {
        tasks: usize,
    },
    End {
        deleted: Option<u64>,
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
                return Ok(vacuum.doomed()?.into_iter().map(|entry| entry.path).collect());
            }
            Self::Start { tasks } => {
                let doomed = vacuum.doomed()?;
                deal(&doomed, tasks, attach)?;
                return Ok(json!(vacuum.start(&doomed)?));
            }
            Self::End { deleted } => return Ok(json!(vacuum.end(deleted)?)),
        }
        Ok(Value::Null)
    }
}
