//! Writes a file a row group at a time, and gathers its statistics on the way.

mod bounds;
mod column;
mod dictionary;
mod levels;
mod schema;
mod values;

use arrow_array::ArrayRef;
use serde::Deserialize;

use self::column::ColumnWriter;
use self::schema::{FileSchema, is_stored};
use self::values::Extremes;
use super::calendar::SPARK_VERSION_KEY;
use super::metadata::*;
use super::thrift::Thrift;
use super::{Codec, MAGIC, Rebase};
use crate::Result;
use crate::protocol::Field;
use crate::storage::{FileInfo, Sink};

/// Pages and row groups end between slices of this many rows.
const SLICE_ROWS: usize = 2048;
/// Smaller pieces are gathered before they go to storage.
const WRITE_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WriteSettings {
    pub codec: Codec,
    /// Tells Spark's readers that the file has the proleptic Gregorian calendar.
    pub spark_version: String,
    pub datetime_rebase: Rebase,
    pub row_group_rows: usize,
    pub row_group_bytes: usize,
    pub page_rows: usize,
}

impl Default for WriteSettings {
    fn default() -> Self {
        Self {
            codec: Codec::default(),
            spark_version: "4.1.0".into(),
            datetime_rebase: Rebase::Corrected,
            row_group_rows: 1 << 20,
            row_group_bytes: 64 << 20,
            page_rows: 20_000,
        }
    }
}

pub struct WrittenFile {
    /// `None` if the sink found its name taken.
    pub info: Option<FileInfo>,
    pub rows: u64,
    /// The least and greatest value of each column outside lists, by its child positions.
    pub extremes: Vec<(Vec<usize>, Extremes)>,
}

pub struct ParquetWriter {
    output: Output,
    fields: Vec<Field>,
    settings: WriteSettings,
    columns: Vec<ColumnWriter>,
    footer: FileMetadata,
    /// One for each column of each row group.
    indexes: Vec<(Option<ColumnIndex>, OffsetIndex)>,
    group_rows: usize,
}

struct Output {
    sink: Box<dyn Sink>,
    gathered: Vec<u8>,
    offset: i64,
}

impl Output {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.offset += bytes.len() as i64;
        if self.gathered.len() + bytes.len() < WRITE_BYTES {
            self.gathered.extend_from_slice(bytes);
            return Ok(());
        }
        self.sink.write(&std::mem::take(&mut self.gathered))?;
        self.sink.write(bytes)
    }

    /// Returns where the struct went, and its length.
    fn put(&mut self, value: &impl Thrift) -> Result<(i64, i32)> {
        let (offset, mut bytes) = (self.offset, Vec::new());
        value.write(&mut bytes);
        self.write(&bytes).map(|()| (offset, bytes.len() as i32))
    }
}

impl ParquetWriter {
    pub fn new(sink: Box<dyn Sink>, fields: Vec<Field>, settings: WriteSettings) -> Self {
        let FileSchema { elements, columns } = FileSchema::new(&fields);
        let by_type = ColumnOrder { by_type: Some(Empty {}), total_float_order: None };
        let footer = FileMetadata {
            version: 1,
            schema: elements,
            key_values: Some(vec![KeyValue {
                key: SPARK_VERSION_KEY.into(),
                value: Some(settings.spark_version.clone()),
            }]),
            // parquet-java ignores the string bounds of a writer whose name does not have this form.
            created_by: Some(format!("ferrolake version {} (build release)", env!("CARGO_PKG_VERSION"))),
            column_orders: Some(vec![by_type; columns.len()]),
            ..Default::default()
        };
        let output = Output { sink, gathered: MAGIC.to_vec(), offset: MAGIC.len() as i64 };
        let columns = columns.into_iter().map(ColumnWriter::new).collect();
        Self { output, fields, settings, columns, footer, indexes: Vec::new(), group_rows: 0 }
    }

    pub fn rows(&self) -> u64 {
        self.footer.num_rows as u64 + self.group_rows as u64
    }

    pub fn buffered_bytes(&self) -> usize {
        self.columns.iter().map(ColumnWriter::buffered_bytes).sum()
    }

    /// Takes an array for each field.
    pub fn write(&mut self, arrays: &[ArrayRef]) -> Result<()> {
        let (mut done, total) = (0, arrays.first().map_or(0, |array| array.len()));
        while done < total {
            let room = self.settings.row_group_rows.saturating_sub(self.group_rows).max(1);
            let rows = (total - done).min(room).min(SLICE_ROWS).min(self.settings.page_rows.max(1));
            let mut leaves = Vec::with_capacity(self.columns.len());
            for (array, field) in arrays.iter().zip(&self.fields).filter(|(_, field)| is_stored(field)) {
                levels::shred(&array.slice(done, rows), &field.data_type, &mut leaves)?;
            }
            for (column, leaf) in self.columns.iter_mut().zip(leaves) {
                column.write(leaf, rows, &self.settings)?;
            }
            done += rows;
            self.group_rows += rows;
            if rows == room || self.buffered_bytes() >= self.settings.row_group_bytes {
                self.flush_row_group()?;
            }
        }
        Ok(())
    }

    pub fn flush_row_group(&mut self) -> Result<()> {
        if self.group_rows == 0 {
            return Ok(());
        }
        let group_start = self.output.offset;
        let mut group =
            RowGroup { num_rows: std::mem::take(&mut self.group_rows) as i64, ..Default::default() };
        for column in &mut self.columns {
            let (mut chunk, start) = (column.finish_chunk(&self.settings)?, self.output.offset);
            chunk.pieces.iter().try_for_each(|piece| self.output.write(piece))?;
            chunk.metadata.data_page_offset += start;
            chunk.metadata.dictionary_page_offset.iter_mut().for_each(|offset| *offset += start);
            chunk.offset_index.pages.iter_mut().for_each(|page| page.offset += start);
            group.total_byte_size += chunk.metadata.uncompressed_size;
            group.columns.push(ColumnChunk { metadata: chunk.metadata, ..Default::default() });
            self.indexes.push((chunk.column_index, chunk.offset_index));
        }
        (group.file_offset, group.total_compressed_size) =
            (Some(group_start), Some(self.output.offset - group_start));
        self.footer.num_rows += group.num_rows;
        self.footer.row_groups.push(group);
        Ok(())
    }

    pub fn finish(mut self) -> Result<WrittenFile> {
        self.flush_row_group()?;
        let chunks = self.footer.row_groups.iter_mut().flat_map(|group| &mut group.columns);
        for (chunk, (bounds, offsets)) in chunks.zip(&self.indexes) {
            let placed = bounds.as_ref().map(|bounds| self.output.put(bounds)).transpose()?;
            (chunk.column_index_offset, chunk.column_index_length) = placed.unzip();
            (chunk.offset_index_offset, chunk.offset_index_length) = Some(self.output.put(offsets)?).unzip();
        }
        let (_, length) = self.output.put(&self.footer)?;
        let Output { mut sink, gathered, .. } = self.output;
        sink.write(&[&gathered[..], &length.to_le_bytes(), MAGIC].concat())?;
        let extremes =
            self.columns.into_iter().filter_map(|column| Some((column.spec.positions?, column.extremes)));
        Ok(WrittenFile {
            info: sink.finish()?,
            rows: self.footer.num_rows as u64,
            extremes: extremes.collect(),
        })
    }
}
