//! Requests that find and describe versions.

use std::sync::Arc;

use ferrolake_core::commands::{Vacuum, VacuumSpec};
use ferrolake_core::log::{Snapshot, Timeline};
use ferrolake_core::protocol::definition::ColumnMapping;
use ferrolake_core::protocol::{DataType, Definition};
use ferrolake_core::scan::{Packing, Selection, SelectionSpec, plan_changes};
use ferrolake_core::stream::{Stream, StreamSpec, breaks};
use ferrolake_core::transaction::{Transaction, write_manifests};
use ferrolake_core::{Environment, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Attach, bytes};
use crate::handles;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Request {
    Latest {
        root: String,
    },
    Exists {
        root: String,
    },
    HasFiles {
        root: String,
    },
    Begin {
        root: String,
        base: Option<i64>,
    },
    Describe {
        table: Box<Definition>,
    },
    Breaks {
        old: Box<Definition>,
        new: Box<Definition>,
    },
    Stream(Box<StreamSpec>),
    /// Whether type widening allows a column to go from one type to the other.
    Widens {
        from: String,
        to: String,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum SnapshotRequest {
    AtVersion {
        version: i64,
        checks_retention: bool,
    },
    VersionAsOf {
        millis: i64,
    },
    /// The last version committed at or before a time.
    LastUntil {
        millis: i64,
    },
    CommitTime {},
    ClusteringColumns {},
    History {
        limit: usize,
    },
    Select(SelectionSpec),
    Vacuum(VacuumSpec),
    WriteManifests {},
    /// Holds the files that the table shares with others until the handle is closed, for a move to `location`.
    ClaimSharedFiles {
        location: String,
    },
    PlanChanges {
        reading: i64,
        first: i64,
        last: i64,
        packing: Packing,
        checks_schema: bool,
    },
}

impl Request {
    pub fn answer(self, environment: &Environment) -> Result<Value> {
        Ok(match self {
            Self::Latest { root } => Snapshot::latest(environment, &root)?.map_or(Value::Null, open),
            Self::Exists { root } => environment.storage.exists(&root)?.into(),
            Self::HasFiles { root } => environment.storage.has_files(&root)?.into(),
            Self::Widens { from, to } => DataType::named(&from)
                .is_ok_and(|from| DataType::named(&to).is_ok_and(|to| from.widens_to(&to)))
                .into(),
            Self::Describe { table } => describe(&table),
            Self::Breaks { old, new } => json!(breaks(&old, &new)),
            Self::Stream(spec) => handles::open(Stream::new(environment, *spec)).into(),
            Self::Begin { root, base } => {
                handles::open(Transaction::begin(environment, &root, base.map(snapshot).transpose()?)?).into()
            }
        })
    }
}

impl SnapshotRequest {
    pub fn answer(self, environment: &Environment, this: Arc<Snapshot>, attach: Attach) -> Result<Value> {
        let timeline = || Timeline::read(environment, this.clone());
        Ok(match self {
            Self::AtVersion { version, checks_retention } => {
                let timeline = timeline()?;
                let found = timeline.snapshot(version)?;
                if checks_retention {
                    timeline.check_retained(version)?;
                }
                open(found)
            }
            Self::VersionAsOf { millis } => timeline()?.version_as_of(millis)?.into(),
            Self::LastUntil { millis } => timeline()?.last_until(millis, 0)?.into(),
            Self::CommitTime {} => timeline()?.time_of(this.version)?.into(),
            Self::ClusteringColumns {} => json!(this.clustering_columns()?),
            Self::History { limit } => timeline()?.history(limit)?.into(),
            Self::Select(spec) => handles::open(Selection::new(environment, this, spec)?).into(),
            Self::Vacuum(spec) => handles::open(Vacuum::new(environment, this, spec)?).into(),
            Self::WriteManifests {} => write_manifests(environment, &this, None)?.into(),
            Self::ClaimSharedFiles { location } => {
                handles::open(ferrolake_core::commands::claim_shared_files(environment, &this, &location)?)
                    .into()
            }
            Self::PlanChanges { reading, first, last, packing, checks_schema } => {
                let reading = snapshot(reading)?;
                let tasks = plan_changes(
                    environment,
                    &timeline()?,
                    &reading.definition,
                    first..=last,
                    &packing,
                    checks_schema,
                )?;
                tasks.iter().try_for_each(|units| attach(bytes(units)))?.into()
            }
        })
    }
}

pub fn snapshot(handle: i64) -> Result<Arc<Snapshot>> {
    handles::with(handle, |snapshot: &mut Arc<Snapshot>| Ok(snapshot.clone()))
}

fn open(snapshot: Arc<Snapshot>) -> Value {
    json!({
        "version": snapshot.version,
        "fileMillis": snapshot.anchor.modified_millis,
        "table": describe(&snapshot.definition),
        "handle": handles::open(snapshot),
    })
}

/// What the JVM reads of a definition, and the whole of it as text to pass on to tasks.
pub fn describe(table: &Definition) -> Value {
    json!({
        "location": table.location,
        "metadata": table.metadata,
        "protocol": table.protocol,
        "features": table.protocol.features(),
        "isMapped": table.mapping != ColumnMapping::None,
        "hasChangeFeed": table.metadata.flag(ferrolake_core::protocol::properties::CHANGE_FEED) == Some(true),
        "trackingColumns": table.tracking_fields().len(),
        "encoded": json!(table).to_string(),
    })
}
