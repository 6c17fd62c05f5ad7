//! Writes a file a row group at a time, and gathers its statistics on the way.

mod bounds;
mod column;
mod dictionary;
mod levels;
mod schema;
mod settings;
mod splice;
mod values;

use std::ops::Range;

use arrow_array::ArrayRef;

use self::column::{ColumnWriter, INDEX_BYTES_PER_PAGE};
use self::schema::{FileSchema, is_stored};
pub use self::settings::WriteSettings;
pub use self::splice::CopiedColumn;
use self::splice::PlacedChunk;
pub use self::values::{Extremes, enclose};
use super::calendar::{LEGACY_INT96_KEY, LEGACY_KEY, SPARK_VERSION_KEY, ZONE_KEY};
use super::metadata::{BloomFilterHeader, FirstChoice, *};
use super::thrift::Thrift;
use super::{MAGIC, Rebase};
use crate::protocol::Field;
use crate::storage::{FileInfo, Sink};
use crate::{Result, arrays};

/// Pages and row groups end between slices of this many rows.
const SLICE_ROWS: usize = 2048;
/// The same, for rows that no caller has cut by their bytes.
const SLICE_BYTES: usize = 2 << 20;
/// What an open file holds for a column without rows, and what its footer holds for a chunk.
const IDLE_COLUMN_BYTES: usize = size_of::<ColumnWriter>() + 768;
const CHUNK_BYTES: usize = 2 * size_of::<ColumnChunk>() + 1024;
/// Smaller pieces are gathered before they go to storage.
const WRITE_BYTES: usize = 256 << 10;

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
    footer_bytes: usize,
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

    fn put_bloom_filter(&mut self, filter: &[u8]) -> Result<i64> {
        let first = || FirstChoice { chosen: Some(Empty {}) };
        let header = BloomFilterHeader {
            size: filter.len() as i32,
            algorithm: first(),
            hash: first(),
            compression: first(),
        };
        let (offset, _) = self.put(&header)?;
        self.write(filter).map(|()| offset)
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
        let FileSchema { elements, columns, .. } = FileSchema::new(&fields, &settings);
        let mut keys = vec![(SPARK_VERSION_KEY, settings.spark_version.as_str())];
        let calendars = [(settings.datetime_rebase, LEGACY_KEY), (settings.int96_rebase, LEGACY_INT96_KEY)];
        keys.extend(
            calendars.iter().filter(|(rebase, _)| *rebase == Rebase::Legacy).map(|(_, key)| (*key, "")),
        );
        if keys.len() > 1 {
            keys.push((ZONE_KEY, &settings.zone));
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
        Self {
            output,
            fields,
            settings,
            columns,
            leaves,
            footer,
            indexes: Vec::new(),
            group_rows: 0,
            footer_bytes: 0,
        }
    }

    /// The memory that an open file of these fields takes before it has a row.
    pub fn idle_bytes(fields: &[Field], settings: &WriteSettings) -> usize {
        FileSchema::new(fields, settings).columns.len() * IDLE_COLUMN_BYTES
    }

    /// The memory that the finished row groups take until the file is finished.
    pub fn footer_bytes(&self) -> usize {
        self.footer_bytes
    }

    pub fn rows(&self) -> u64 {
        self.footer.num_rows as u64 + self.group_rows as u64
    }

    /// The memory that ending the row group would free.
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
            let bytes: usize = self.columns.iter().map(ColumnWriter::chunk_bytes).sum();
            if rows == room || bytes >= self.settings.row_group_bytes {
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
            for rows in arrays::runs(std::slice::from_ref(array), self.slice_rows(), SLICE_BYTES) {
                self.encode(field, &array.slice(rows.start, rows.len()))?;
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
            bloom_filter: chunk.bloom_filter,
        })
    }

    /// Takes for each field its old bytes, or `None` if its rows were encoded.
    pub fn end_row_group(&mut self, copied: &[Option<&CopiedColumn>], rows: u64) -> Result<()> {
        let group_start = self.output.offset;
        let mut group = RowGroup { num_rows: rows as i64, ..Default::default() };
        let sources = copied.iter().zip(&self.leaves).flat_map(|(source, leaves)| {
            (0..leaves.len()).map(move |leaf| source.map(|source| (source, leaf)))
        });
        let (sources, mut bloom_filters): (Vec<_>, _) = (sources.collect(), Vec::new());
        CopiedColumn::expect(copied);
        for (column, source) in sources.iter().enumerate() {
            let chunk = match source {
                Some((source, leaf)) => source.copy(*leaf, &mut self.output)?,
                None => self.place(column)?,
            };
            bloom_filters.push(chunk.bloom_filter);
            let pages = chunk.offset_index.as_ref().map_or(0, |index| index.pages.len());
            self.footer_bytes += CHUNK_BYTES + pages * INDEX_BYTES_PER_PAGE;
            group.total_byte_size = group.total_byte_size.saturating_add(chunk.metadata.uncompressed_size);
            group.columns.push(ColumnChunk { metadata: chunk.metadata, ..Default::default() });
            self.indexes.push((chunk.column_index, chunk.offset_index));
        }
        (group.file_offset, group.total_compressed_size) =
            (Some(group_start), Some(self.output.offset - group_start));
        for ((placed, source), built) in group.columns.iter_mut().zip(sources).zip(bloom_filters) {
            placed.metadata.bloom_filter_offset = match source {
                Some((source, leaf)) => source.copy_bloom_filter(leaf, &mut self.output)?,
                None => built.map(|filter| self.output.put_bloom_filter(&filter)).transpose()?,
            };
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
