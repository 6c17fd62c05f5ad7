//! Requests on an OPTIMIZE that is under way. The payload is a task's output.

use ferrolake_core::Result;
use ferrolake_core::commands::Optimization;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Attach, bytes, parse};
use crate::handles;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Request {
    AcceptSample { task: usize },
    Curves {},
    AcceptPiece { task: usize },
    Joins { transaction: i64 },
    AcceptJoin { task: usize },
    Finish { transaction: i64 },
}

impl Request {
    pub fn answer(self, plan: &mut Optimization, payload: &[u8], attach: Attach) -> Result<Value> {
        match self {
            Self::AcceptSample { task } => plan.accept_sample(task, parse(payload)?),
            Self::Curves {} => plan.curves().try_for_each(|curve| attach(bytes(&curve)))?,
            Self::AcceptPiece { task } => plan.accept_piece(task, parse(payload)?),
            Self::Joins { transaction } => handles::with(transaction, |transaction| {
                plan.joins(transaction).iter().try_for_each(|part| attach(bytes(part)))
            })?,
            Self::AcceptJoin { task } => plan.accept_join(task, parse(payload)?),
            Self::Finish { transaction } => {
                return handles::with(transaction, |transaction| Ok(json!(plan.finish(transaction)?)));
            }
        }
        Ok(Value::Null)
    }
}
