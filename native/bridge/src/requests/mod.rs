//! What the JVM can ask for. A request is `{"<group>": {"<name>": {<arguments>}}}`.

mod optimization;
mod selection;
mod stream;
mod table;
mod task;
mod transaction;
mod vacuum;

use ferrolake_core::error::internal;
use ferrolake_core::{Environment, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{handles, memory};

/// Hands the JVM bytes that it passes on unread, such as the units of a task.
type Attach<'a> = &'a mut dyn FnMut(Vec<u8>) -> Result<()>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Request {
    Process(Process),
    Table(table::Request),
    Snapshot(i64, table::SnapshotRequest),
    Selection(i64, selection::Request),
    Transaction(i64, transaction::Request),
    Stream(i64, stream::Request),
    Optimization(i64, optimization::Request),
    Vacuum(i64, vacuum::Request),
    Task(Box<task::Request>),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Process {
    Memory {},
    ClearCache {},
}

pub fn answer(environment: &Environment, request: &[u8], payload: &[u8], attach: Attach) -> Result<Value> {
    match parse(request)? {
        Request::Process(Process::Memory {}) => Ok(json!({"held": memory::held(), "peak": memory::peak()})),
        Request::Process(Process::ClearCache {}) => {
            environment.cache.clear();
            Ok(Value::Null)
        }
        Request::Table(request) => request.answer(environment),
        Request::Snapshot(handle, request) => request.answer(environment, table::snapshot(handle)?, attach),
        Request::Selection(handle, request) => {
            handles::with(handle, |selection| request.answer(environment, selection, attach))
        }
        Request::Transaction(handle, request) => {
            handles::with(handle, |transaction| request.answer(environment, transaction, payload, attach))
        }
        Request::Stream(handle, request) => handles::with(handle, |stream| request.answer(stream, attach)),
        Request::Optimization(handle, request) => {
            handles::with(handle, |plan| request.answer(plan, payload, attach))
        }
        Request::Vacuum(handle, request) => {
            handles::with(handle, |vacuum| request.answer(vacuum, payload, attach))
        }
        Request::Task(request) => request.answer(environment, payload, attach),
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| internal(format!("A request is not valid: {error}")))
}

fn bytes(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("replies have text keys")
}
