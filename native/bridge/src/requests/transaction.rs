//! Requests on a transaction.

use std::collections::BTreeSet;

use ferrolake_core::commands::{self, DropFeature};
use ferrolake_core::protocol::{Add, Redefinition};
use ferrolake_core::scan::Selection;
use ferrolake_core::transaction::{CommitSpec, Transaction};
use ferrolake_core::{Environment, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Attach, bytes, parse, table};
use crate::batches::Sender;
use crate::handles;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request {
    Definition {},
    Define(Redefinition),
    /// Refuses a table that no file can be written for.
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
    /// The payload is files that others wrote.
    Adopt {},
    ShareFilesOf {
        folder: String,
    },
    ExcludeOthers {},
    AskForCheckpoint {},
    Restore {
        snapshot: i64,
        checks_files: bool,
    },
    Clone {
        root: String,
        snapshot: i64,
        checks_files: bool,
    },
    DropFeature(DropFeature),
    Partitions {},
    Leftovers {},
    Totals {},
    Doubts {},
    SettleDoubts {
        passes: Vec<bool>,
    },
    Commit(Box<CommitSpec>),
}

impl Request {
    pub fn answer(
        self,
        environment: &Environment,
        transaction: &mut Transaction,
        payload: &[u8],
        attach: Attach,
    ) -> Result<Value> {
        Ok(match self {
            Self::Definition {} => table::describe(transaction.definition()?),
            Self::Define(table) => transaction.define(table)?.into(),
            Self::Mark {} => transaction.definition()?.check_storable().map(|()| json!(transaction.mark))?,
            Self::Doubts {} => transaction.doubts()?.map_or(Value::Null, |doubts| {
                let sender = handles::open(Sender::of_batch(doubts.partitions, doubts.columns));
                json!({"test": doubts.test, "sender": sender})
            }),
            Self::SettleDoubts { passes } => {
                transaction.settle_doubts(&passes);
                Value::Null
            }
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
            Self::Adopt {} => {
                parse::<Vec<Add>>(payload)?.into_iter().try_for_each(|file| transaction.adopt(file))?.into()
            }
            Self::ShareFilesOf { folder } => transaction.share_files_of(&folder)?.into(),
            Self::ExcludeOthers {} => {
                transaction.exclude_others();
                Value::Null
            }
            Self::AskForCheckpoint {} => {
                transaction.ask_for_checkpoint();
                Value::Null
            }
            Self::Restore { snapshot, checks_files } => {
                json!(commands::restore(environment, transaction, &table::snapshot(snapshot)?, checks_files)?)
            }
            Self::Clone { root, snapshot, checks_files } => {
                commands::clone(environment, transaction, &root, &table::snapshot(snapshot)?, checks_files)?
                    .into()
            }
            Self::DropFeature(statement) => json!(statement.next_step(environment, transaction)?),
            Self::Partitions {} => json!(transaction.partitions().collect::<BTreeSet<_>>()),
            Self::Leftovers {} => {
                transaction.leftovers()?.iter().try_for_each(|leftover| attach(bytes(leftover)))?.into()
            }
            Self::Totals {} => json!(transaction.totals()),
            Self::Commit(spec) => transaction.commit(&spec)?.into(),
        })
    }
}
