//! Requests on a transaction.

use ferrolake_core::Result;
use ferrolake_core::protocol::Redefinition;
use ferrolake_core::scan::Selection;
use ferrolake_core::transaction::{CommitSpec, Transaction};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Attach, bytes, parse, table};
use crate::handles;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Request {
    Definition {},
    Define(Redefinition),
    Mark {},
    Rearrange {},
    NumberOldFiles {},
    LoseOutputs {},
    DependOn {
        selection: i64,
    },
    CheckRemovable {},
    Remove {
        selection: i64,
    },
    RemoveWrittenPartitions {
        zone: String,
    },
    ApplicationVersion {
        application: String,
    },
    SetApplicationVersion {
        application: String,
        version: i64,
    },
    /// The payload is a task's output.
    Accept {},
    Leftovers {},
    Totals {},
    Commit(CommitSpec),
}

impl Request {
    pub fn answer(self, transaction: &mut Transaction, payload: &[u8], attach: Attach) -> Result<Value> {
        Ok(match self {
            Self::Definition {} => table::describe(transaction.definition()?),
            Self::Define(table) => transaction.define(table)?.into(),
            Self::Mark {} => json!(transaction.mark),
            Self::Rearrange {} => {
                transaction.rearrange();
                Value::Null
            }
            Self::NumberOldFiles {} => transaction.number_old_files()?.into(),
            Self::LoseOutputs {} => {
                transaction.lose_outputs();
                Value::Null
            }
            Self::DependOn { selection } => handles::with(selection, |files: &mut Selection| {
                transaction.depend_on(files);
                Ok(Value::Null)
            })?,
            Self::CheckRemovable {} => transaction.check_removable()?.into(),
            Self::Remove { selection } => {
                handles::with(selection, |files: &mut Selection| transaction.remove(files))?.into()
            }
            Self::RemoveWrittenPartitions { zone } => transaction.remove_written_partitions(&zone)?.into(),
            Self::ApplicationVersion { application } => transaction.application_version(&application)?.into(),
            Self::SetApplicationVersion { application, version } => {
                transaction.set_application_version(&application, version);
                Value::Null
            }
            Self::Accept {} => transaction.accept(parse(payload)?)?.into(),
            Self::Leftovers {} => {
                transaction.leftovers()?.iter().try_for_each(|leftover| attach(bytes(leftover)))?.into()
            }
            Self::Totals {} => json!(transaction.totals()),
            Self::Commit(spec) => transaction.commit(&spec)?.into(),
        })
    }
}
