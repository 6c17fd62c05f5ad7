//! Writes a version's whole state to one Parquet file.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::BooleanBuffer;
use foldhash::HashSet;
use serde_json::{Value, json};

use super::commit_file::{self, Lines};
use super::head::{is_json, read_actions};
use super::statistics::TypedLayout;
use super::{FileBatch, Snapshot, Wanted, file_key, names, records};
use crate::parquet::{ParquetWriter, WriteSettings};
use crate::protocol::partition::PartitionParser;
use crate::protocol::statistics::indexed_columns;
use crate::protocol::{Action, DataType, Field, Remove, properties};
use crate::storage::{CreateMode, paths};
use crate::{Environment, Result, arrays};

const ROW_GROUP_BYTES: usize = 16 << 20;

/// Does nothing if the version has a checkpoint already. `zone` is that of partition values without one.
pub fn write_checkpoint(
    environment: &Environment,
    snapshot: &Snapshot,
    settings: &WriteSettings,
    zone: &str,
) -> Result<()> {
    let adds = AddColumn::new(snapshot);
    let fields = [records::table_state(), vec![records::remove(), adds.field()]].concat();
    let sink = environment
        .storage
        .create(&names::checkpoint(snapshot.root(), snapshot.version), CreateMode::IfAbsent)?;
    let settings = WriteSettings { row_group_bytes: ROW_GROUP_BYTES, ..settings.clone() };
    let mut rows = Rows { writer: ParquetWriter::new(sink, fields.clone(), settings), fields };

    // In a row group of their own, the actions that every reader needs first are quick to find.
    rows.write_table_state(environment, snapshot)?;
    rows.writer.flush_row_group()?;
    let (parser, mut files) = (PartitionParser { host: &*environment.host, zone }, 0);
    snapshot.replay(environment, &adds.wanted, &mut |batch, live| {
        let batch = batch.filter(&live)?;
        files += batch.rows();
        rows.write("add", adds.column(&batch, &parser)?)
    })?;
    rows.writer.flush_row_group()?;
    rows.write_tombstones(environment, snapshot)?;

    let written = rows.writer.finish()?;
    let Some(file) = written.info else { return Ok(()) };
    environment.storage.sync_folder(&names::folder(snapshot.root()))?;
    let hint = json!({"version": snapshot.version, "size": written.rows, "sizeInBytes": file.size, "numOfAddFiles": files});
    write_hint(environment, snapshot.root(), &hint)
}

fn write_hint(environment: &Environment, root: &str, hint: &Value) -> Result<()> {
    // Hadoop would hold the checksum of the hint that it wrote against the new one.
    let checksum = paths::join(&names::folder(root), "._last_checkpoint.crc");
    if environment.storage.info(&checksum)?.is_some() {
        environment.storage.delete(&checksum)?;
    }
    let mut sink = environment.storage.create(&names::last_checkpoint(root), CreateMode::Replace)?;
    sink.write(format!("{hint}\n").as_bytes())?;
    sink.finish().map(drop)
}

struct Rows {
    writer: ParquetWriter,
    fields: Vec<Field>,
}

impl Rows {
    /// Writes rows that all hold the same kind of action.
    fn write(&mut self, action: &str, column: ArrayRef) -> Result<()> {
        let fill = |field: &Field| {
            if field.name == action { column.clone() } else { arrays::nulls(&field.data_type, column.len()) }
        };
        self.writer.write(&self.fields.iter().map(fill).collect::<Vec<_>>())
    }

    fn write_values(&mut self, field: &Field, values: &[Value]) -> Result<()> {
        self.write(&field.name, records::to_column(&values.iter().collect::<Vec<_>>(), &field.data_type)?)
    }

    fn write_table_state(&mut self, environment: &Environment, snapshot: &Snapshot) -> Result<()> {
        let (head, metadata) = (&snapshot.head, &snapshot.definition.metadata);
        let retention = metadata.duration_millis(properties::TRANSACTION_RETENTION)?;
        let oldest = retention.map(|retention| environment.host.now_millis() - retention);
        let transactions =
            head.transactions.values().filter(|txn| oldest.is_none() || txn.last_updated > oldest);
        let values = [
            vec![json!(head.protocol)],
            vec![json!(head.metadata)],
            transactions.map(|txn| json!(txn)).collect(),
            head.domains.values().map(|domain| json!(domain)).collect(),
        ];
        records::table_state()
            .iter()
            .zip(values)
            .try_for_each(|(field, values)| self.write_values(field, &values))
    }

    /// Removed files that VACUUM must still spare.
    fn write_tombstones(&mut self, environment: &Environment, snapshot: &Snapshot) -> Result<()> {
        let oldest =
            environment.host.now_millis() - snapshot.definition.metadata.deleted_file_retention_millis()?;
        let (fields, mut decided, mut pending) = ([records::remove()], HashSet::default(), Vec::new());
        let commits = snapshot.replayed.iter().rev().map(|file| (file, true));
        for (file, is_commit) in
            commits.chain(snapshot.head.checkpoint_files.iter().map(|file| (file, false)))
        {
            let actions: Box<dyn Iterator<Item = Result<Action>>> = if is_json(file) {
                Box::new(commit_file::actions(environment, &file.path, Lines::All)?)
            } else {
                Box::new(read_actions(environment, file, &fields)?)
            };
            for action in actions {
                let Action { add, remove, .. } = action?;
                let added = add.filter(|_| is_commit);
                decided.extend(
                    added.map(|add| file_key(snapshot.root(), &add.path, add.deletion_vector.as_ref())),
                );
                let Some(remove) = remove else { continue };
                let key = file_key(snapshot.root(), &remove.path, remove.deletion_vector.as_ref());
                let is_newest = if is_commit { decided.insert(key) } else { !decided.contains(&key) };
                if is_newest && remove.deletion_timestamp.unwrap_or(0) > oldest {
                    pending.push(json!(Remove { data_change: false, ..remove }));
                }
                if pending.len() == FileBatch::ROWS {
                    self.write_values(&fields[0], &std::mem::take(&mut pending))?;
                }
            }
        }
        self.write_values(&fields[0], &pending)
    }
}

/// The `add` column, with the forms of statistics that the table asks for.
struct AddColumn {
    wanted: Wanted,
    typed: Option<TypedLayout>,
    typed_partitions: Vec<Field>,
}

impl AddColumn {
    fn new(snapshot: &Snapshot) -> Self {
        let table = &snapshot.definition;
        let is_on = |property| table.metadata.flag(property).unwrap_or(true);
        let is_typed = is_on(properties::STATISTICS_AS_STRUCT);
        let leaves =
            indexed_columns(table).into_iter().filter(|_| is_typed).map(|column| column.leaf).collect();
        let untagged = |field: &Field| Field::new(&field.name, field.data_type.clone());
        Self {
            typed: is_typed.then(|| TypedLayout::new(&leaves)),
            wanted: Wanted { leaves, text: is_on(properties::STATISTICS_AS_JSON) },
            typed_partitions: table.partition_fields().filter(|_| is_typed).map(untagged).collect(),
        }
    }

    fn field(&self) -> Field {
        let mut fields = FileBatch::fields();
        fields.push(Field::new("dataChange", DataType::Boolean));
        fields.extend(self.wanted.text.then(|| Field::new("stats", DataType::String)));
        fields.extend(self.typed.as_ref().map(TypedLayout::field));
        if !self.typed_partitions.is_empty() {
            fields
                .push(Field::new("partitionValues_parsed", DataType::Struct(self.typed_partitions.clone())));
        }
        Field::new("add", DataType::Struct(fields))
    }

    fn column(&self, batch: &FileBatch, parser: &PartitionParser) -> Result<ArrayRef> {
        let mut columns = batch.columns.clone();
        columns.push(Arc::new(BooleanArray::new(BooleanBuffer::new_unset(batch.rows()), None)));
        columns.extend(batch.text.clone());
        if let Some(layout) = &self.typed {
            columns.push(layout.write(&batch.statistics)?);
        }
        if !self.typed_partitions.is_empty() {
            let values = self.typed_partitions.iter().map(|field| batch.partition_column(field, parser));
            columns.push(Arc::new(arrays::structure(values.collect::<Result<_>>()?, None, batch.rows())?));
        }
        Ok(Arc::new(arrays::structure(columns, None, batch.rows())?))
    }
}
