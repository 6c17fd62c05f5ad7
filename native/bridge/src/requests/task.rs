//! Requests of a task on an executor. The payload is its share of the work, as the driver's side attached it.

use ferrolake_core::commands::{self, Curve, CurveReader, Part};
use ferrolake_core::scan::{ScanSpec, TaskReader};
use ferrolake_core::transaction::{CommitSpec, Epoch};
use ferrolake_core::write::{DataWriter, RewriteSpec, Rewriter, WriteMark, WriteSpec};
use ferrolake_core::{Environment, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Attach, bytes, parse};
use crate::batches::{Destination, Receiver, Sender};
use crate::handles;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request {
    Read {
        spec: Box<ScanSpec>,
        task: u32,
    },
    CurrentFile {
        sender: i64,
    },
    ReadMetrics {
        sender: i64,
    },
    Write {
        spec: WriteSpec,
        task: u32,
    },
    Rewrite {
        spec: RewriteSpec,
        task: u32,
    },
    Complete {
        spec: RewriteSpec,
        task: u32,
    },
    WriteMoved {
        spec: WriteSpec,
        task: u32,
    },
    Compact {
        spec: RewriteSpec,
        task: u32,
        good_bytes: u64,
    },
    Sample {
        spec: RewriteSpec,
    },
    ReadAlongCurve {
        spec: RewriteSpec,
        curve: Curve,
    },
    DescribeFiles {
        spec: RewriteSpec,
    },
    ListFolders {},
    DeleteEntries {},
    Finish {
        receiver: i64,
    },
    /// Answers with a mark for the task's files, unless the epoch is committed already.
    OpenEpoch {
        epoch: Box<Epoch>,
        commit: Box<CommitSpec>,
    },
    /// The payload is the outputs of the task's writers, one after the other.
    DeliverEpoch {
        epoch: Box<Epoch>,
        task: usize,
        commit: Box<CommitSpec>,
    },
}

impl Request {
    pub fn answer(self, environment: &Environment, payload: &[u8], attach: Attach) -> Result<Value> {
        Ok(match self {
            Self::Read { spec, task } => {
                handles::open(Sender::of_task(TaskReader::new(environment, *spec, task, parse(payload)?)?))
                    .into()
            }
            Self::CurrentFile { sender } => handles::with(sender, |sender: &mut Sender| {
                Ok(json!(
                    sender
                        .reader()?
                        .current()
                        .map(|(path, unit)| json!({"path": path, "bytes": unit.range()}))
                ))
            })?,
            Self::ReadMetrics { sender } => {
                handles::with(sender, |sender: &mut Sender| Ok(json!(sender.reader()?.metrics())))?
            }
            Self::Write { spec, task } => {
                let writer = Box::new(DataWriter::new(environment, &spec, task));
                let types = spec.table.schema.iter().map(|field| field.data_type.clone());
                handles::open(Receiver::new(types, Destination::Rows(writer))).into()
            }
            Self::Rewrite { spec, task } => {
                let types = spec.batch_types();
                let rewriter = Box::new(Rewriter::new(environment, spec, task, parse(payload)?)?);
                handles::open(Receiver::new(types, Destination::Changes(rewriter))).into()
            }
            Self::Complete { spec, task } => {
                let mut rewriter = Rewriter::new(environment, spec, task, Vec::new())?;
                rewriter.complete(parse(payload)?)?;
                attach(bytes(&rewriter.finish()?))?.into()
            }
            Self::WriteMoved { spec, task } => {
                let writer = Box::new(DataWriter::of_moved_rows(environment, &spec, task));
                let fields = [spec.table.schema.clone(), spec.table.tracking_fields()].concat();
                handles::open(Receiver::new(
                    fields.into_iter().map(|field| field.data_type),
                    Destination::Rows(writer),
                ))
                .into()
            }
            Self::Compact { spec, task, good_bytes } => {
                let mut rewriter = Rewriter::new(environment, spec, task, Vec::new())?;
                parse::<Part>(payload)?
                    .files
                    .into_iter()
                    .try_for_each(|file| rewriter.compact(file, good_bytes))?;
                attach(bytes(&rewriter.finish()?))?.into()
            }
            Self::Sample { spec } => {
                attach(bytes(&parse::<Part>(payload)?.sample(environment, &spec)?))?.into()
            }
            Self::ReadAlongCurve { spec, curve } => handles::open(Sender::along_curve(CurveReader::new(
                environment,
                &spec,
                parse(payload)?,
                curve,
            )?))
            .into(),
            Self::DescribeFiles { spec } => {
                attach(bytes(&commands::describe_files(environment, &spec, parse(payload)?)?))?.into()
            }
            Self::ListFolders {} => {
                attach(bytes(&commands::list_folders(environment, &parse::<Vec<_>>(payload)?)?))?.into()
            }
            Self::DeleteEntries {} => {
                attach(bytes(&commands::delete_entries(environment, parse(payload)?)?))?.into()
            }
            Self::OpenEpoch { epoch, commit } => {
                json!(epoch.is_due(environment, &commit)?.then(|| WriteMark::new(&*environment.host)))
            }
            Self::DeliverEpoch { epoch, task, commit } => {
                epoch.deliver(environment, task, payload, &commit)?.into()
            }
            Self::Finish { receiver } => {
                let output = handles::with(receiver, Receiver::finish)?;
                attach(bytes(&output))?;
                let size: i64 = output.files.iter().chain(&output.change_files).map(|file| file.size).sum();
                json!({"rows": output.written_rows, "bytes": size})
            }
        })
    }
}
