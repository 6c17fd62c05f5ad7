//! Writes a file a row group at a time, and gathers its statistics on the way.

mod bounds;
mod column;
mod dictionary;
mod levels;
mod schema;
mod splice;
mod values;

use std::ops::Range;

use arrow_array::ArrayRef;
use serde::Deserialize;

use self::column::ColumnWriter;
use self::schema::{FileSchema, is_stored};
pub use self::splice::CopiedColumn;
use self::splice::PlacedChunk;
pub use self::values::{Extremes, enclose};
use super::calendar::{LEGACY_KEY, SPARK_VERSION_KEY, ZONE_KEY};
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
    /// With `Legacy`, the values must be in that calendar already, by the rules of `zone`.
    pub datetime_rebase: Rebase,
    pub zone: String,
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
            zone: "UTC".into(),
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
    /// For each field, its part of `columns`.
    leaves: Vec<Range<usize>>,
    footer: FileMetadata,
    /// One for each column of each row group.
    indexes: Vec<(Option<ColumnIndex>, Option<OffsetIndex>)>,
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
        let mut keys = vec![(SPARK_VERSION_KEY, settings.spark_version.as_str())];
        if settings.datetime_rebase == Rebase::Legacy {
            keys.extend([(LEGACY_KEY, ""), (ZONE_KEY, &settings.zone)]);
        }
        let leaves = fields.iter().scan(0, |next, field| {
            let count = columns[*next..].iter().take_while(|column| column.path[0] == field.name).count();
            Some(std::mem::replace(next, *next + count)..*next)
        });
        let leaves = leaves.collect();
        let by_type = ColumnOrder { by_type: Some(Empty {}), total_float_order: None };
        let footer = FileMetadata {
            version: 1,
            schema: elements,
            key_values: Some(
                keys.into_iter()
                    .map(|(key, value)| KeyValue { key: key.into(), value: Some(value.into()) })
                    .collect(),
            ),
            // parquet-java ignores the string bounds of a writer whose name does not have this form.
            created_by: Some(format!("ferrolake version {} (build release)", env!("CARGO_PKG_VERSION"))),
            column_orders: Some(vec![by_type; columns.len()]),
            ..Default::default()
        };
        let output = Output { sink, gathered: MAGIC.to_vec(), offset: MAGIC.len() as i64 };
        let columns = columns.into_iter().map(ColumnWriter::new).collect();
        Self { output, fields, settings, columns, leaves, footer, indexes: Vec::new(), group_rows: 0 }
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
            let rows = (total - done).min(room).min(self.slice_rows());
            for (field, array) in arrays.iter().enumerate() {
                self.encode(field, &array.slice(done, rows))?;
            }
            done += rows;
            self.group_rows += rows;
            if rows == room || self.buffered_bytes() >= self.settings.row_group_bytes {
                self.flush_row_group()?;
            }
        }
        Ok(())
    }

    /// Encodes rows of some fields, for [`Self::end_row_group`] to copy the others.
    pub fn write_some(&mut self, arrays: &[Option<ArrayRef>]) -> Result<()> {
        for (field, array) in
            arrays.iter().enumerate().filter_map(|(field, array)| Some((field, array.as_ref()?)))
        {
            for done in (0..array.len()).step_by(self.slice_rows()) {
                self.encode(field, &array.slice(done, self.slice_rows().min(array.len() - done)))?;
            }
        }
        Ok(())
    }

    fn slice_rows(&self) -> usize {
        self.settings.page_rows.clamp(1, SLICE_ROWS)
    }

    fn encode(&mut self, field: usize, array: &ArrayRef) -> Result<()> {
        let mut leaves = Vec::new();
        if is_stored(&self.fields[field]) {
            levels::shred(array, &self.fields[field].data_type, &mut leaves)?;
        }
        let columns = self.columns[self.leaves[field].clone()].iter_mut();
        columns.zip(leaves).try_for_each(|(column, leaf)| column.write(leaf, array.len(), &self.settings))
    }

    pub fn flush_row_group(&mut self) -> Result<()> {
        match std::mem::take(&mut self.group_rows) {
            0 => Ok(()),
            rows => self.end_row_group(&vec![None; self.fields.len()], rows as u64),
        }
    }

    fn place(&mut self, column: usize) -> Result<PlacedChunk> {
        let (mut chunk, start) = (self.columns[column].finish_chunk(&self.settings)?, self.output.offset);
        chunk.pieces.iter().try_for_each(|piece| self.output.write(piece))?;
        chunk.metadata.data_page_offset += start;
        chunk.metadata.dictionary_page_offset.iter_mut().for_each(|offset| *offset += start);
        chunk.offset_index.pages.iter_mut().for_each(|page| page.offset += start);
        Ok(PlacedChunk {
            metadata: chunk.metadata,
            column_index: chunk.column_index,
            offset_index: Some(chunk.offset_index),
        })
    }

    /// Takes for each field its old bytes, or `None` if its rows were encoded.
    pub fn end_row_group(&mut self, copied: &[Option<&CopiedColumn>], rows: u64) -> Result<()> {
        let group_start = self.output.offset;
        let mut group = RowGroup { num_rows: rows as i64, ..Default::default() };
        let sources = copied.iter().zip(&self.leaves).flat_map(|(source, leaves)| {
            (0..leaves.len()).map(move |leaf| source.map(|source| (source, &source.chunks()[leaf])))
        });
        let sources: Vec<_> = sources.collect();
        CopiedColumn::expect(copied);
        for (column, source) in sources.iter().enumerate() {
            let chunk = match source {
                Some((source, chunk)) => source.copy(chunk, &mut self.output)?,
                None => self.place(column)?,
            };
            group.total_byte_size = group.total_byte_size.saturating_add(chunk.metadata.uncompressed_size);
            group.columns.push(ColumnChunk { metadata: chunk.metadata, ..Default::default() });
            self.indexes.push((chunk.column_index, chunk.offset_index));
        }
        (group.file_offset, group.total_compressed_size) =
            (Some(group_start), Some(self.output.offset - group_start));
        for (placed, source) in group.columns.iter_mut().zip(sources) {
            if let Some((source, chunk)) = source {
                placed.metadata.bloom_filter_offset = source.copy_bloom_filter(chunk, &mut self.output)?;
            }
        }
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
            (chunk.offset_index_offset, chunk.offset_index_length) =
                offsets.as_ref().map(|offsets| self.output.put(offsets)).transpose()?.unzip();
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
