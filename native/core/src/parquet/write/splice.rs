//! Columns that go from an old file into a new one as bytes.

use std::ops::Range;

use super::Output;
use super::schema::{ColumnSpec, FileSchema};
use super::values::Extremes;
use crate::Result;
use crate::parquet::metadata::*;
use crate::parquet::read::{Annotation, FileNode};
use crate::parquet::thrift::{Cursor, Thrift};
use crate::parquet::{ParquetFile, ReadSettings, Rebase, WriteSettings};
use crate::protocol::statistics::STRING_PREFIX_LENGTH;
use crate::protocol::{DataType, Field, Scalar};

const COPIED_BYTES: u64 = 1 << 20;

/// Writers whose footers count a null parent as a null, and let NaN into their bounds or give none.
const EXACT_WRITERS: [&str; 2] = ["parquet-mr ", "ferrolake "];

/// A top-level column of one row group, stored just as we would store it.
pub struct CopiedColumn {
    file: ParquetFile,
    group: usize,
    first_leaf: usize,
    leaves: Vec<ColumnSpec>,
}

pub(super) struct PlacedChunk {
    pub metadata: ChunkMetadata,
    pub column_index: Option<ColumnIndex>,
    pub offset_index: Option<OffsetIndex>,
}

impl CopiedColumn {
    /// `None` if the bytes would mean something else in a file of ours.
    pub fn find(
        file: &ParquetFile,
        group: usize,
        field: &Field,
        by_id: bool,
        read: &ReadSettings,
        write: &WriteSettings,
    ) -> Option<Self> {
        let is_same_calendar = write.datetime_rebase != Rebase::Legacy || !has_calendar(field);
        let copied = Self::of_any_codec(file, group, field, by_id, read).filter(|_| is_same_calendar)?;
        copied.chunks().iter().all(|chunk| chunk.metadata.codec == write.codec as i32).then_some(copied)
    }

    /// Good for its [`Self::summary`] alone.
    pub fn of_any_codec(
        file: &ParquetFile,
        group: usize,
        field: &Field,
        by_id: bool,
        read: &ReadSettings,
    ) -> Option<Self> {
        let FileSchema { elements, columns: leaves } = FileSchema::new(std::slice::from_ref(field));
        let (ours, theirs) = (FileNode::tree(elements).ok()?.0, file.root.child(&field.name)?);
        if !is_same_shape(ours.children.first()?, theirs, by_id)
            || has_calendar(field) && file.calendar(read).datetime != Rebase::Corrected
        {
            return None;
        }
        let copied = Self { file: file.clone(), group, first_leaf: theirs.column, leaves };
        // Readers work around the faults of writers that are too old to state an order, but not of ours.
        let orders = file.footer.column_orders.as_ref()?.get(copied.columns())?;
        let is_here = |chunk: &ColumnChunk| chunk.file_path.is_none();
        (orders.iter().all(|order| order.by_type.is_some()) && copied.chunks().iter().all(is_here))
            .then_some(copied)
    }

    fn columns(&self) -> Range<usize> {
        self.first_leaf..self.first_leaf + self.leaves.len()
    }

    pub(super) fn chunks(&self) -> &[ColumnChunk] {
        &self.file.footer.row_groups[self.group].columns[self.columns()]
    }

    pub fn bytes(&self) -> u64 {
        self.chunks().iter().map(|chunk| chunk.metadata.compressed_size as u64).fold(0, u64::saturating_add)
    }

    /// The extremes and the null count of the field at these child positions, if the footer proves them.
    pub fn summary(&self, below: &[usize]) -> Option<(Extremes, i64)> {
        let writer = self.file.footer.created_by.as_deref()?;
        let leaf = self
            .leaves
            .iter()
            .position(|leaf| leaf.positions.as_ref().is_some_and(|at| at[1..] == *below))?;
        let chunk = &self.chunks()[leaf].metadata;
        let known = chunk
            .statistics
            .as_ref()
            .filter(|_| EXACT_WRITERS.iter().any(|name| writer.starts_with(name)))?;
        if known.null_count? == chunk.num_values {
            return Some((None, chunk.num_values));
        }
        let bound = |bytes: &[u8], is_exact| {
            // The log keeps less of a long text than a footer does.
            let is_long = || String::from_utf8_lossy(bytes).chars().count() > STRING_PREFIX_LENGTH + 1;
            scalar(bytes, chunk.physical).filter(|_| is_exact != Some(false) || is_long())
        };
        let extremes = bound(known.min.as_ref()?, known.is_min_exact)
            .zip(bound(known.max.as_ref()?, known.is_max_exact))?;
        Some((Some(extremes), known.null_count?))
    }

    /// The columns are those of one row group.
    pub(super) fn expect(columns: &[Option<&Self>]) {
        let chunks = columns.iter().flatten().flat_map(|column| column.chunks());
        if let Some(column) = columns.iter().flatten().next() {
            column.file.source.expect(&[chunks.map(|chunk| chunk.metadata.bytes()).collect()]);
        }
    }

    pub(super) fn copy(&self, chunk: &ColumnChunk, output: &mut Output) -> Result<PlacedChunk> {
        let (start, mut metadata) = (chunk.metadata.start(), chunk.metadata.clone());
        let shift = output.offset - start as i64;
        self.copy_bytes(start, metadata.compressed_size as u64, output)?;
        metadata.data_page_offset = metadata.data_page_offset.saturating_add(shift);
        metadata.dictionary_page_offset =
            metadata.dictionary_page_offset.filter(|at| *at > 0).map(|at| at.saturating_add(shift));
        metadata.bloom_filter_offset = None;
        let mut offset_index: Option<OffsetIndex> =
            self.file.load_index(chunk.offset_index_offset, chunk.offset_index_length);
        offset_index
            .iter_mut()
            .flat_map(|index| &mut index.pages)
            .for_each(|page| page.offset = page.offset.saturating_add(shift));
        let column_index = self.file.load_index(chunk.column_index_offset, chunk.column_index_length);
        Ok(PlacedChunk {
            metadata,
            column_index: column_index.filter(|_| offset_index.is_some()),
            offset_index,
        })
    }

    /// Returns where the chunk's bloom filter went, if it has one.
    pub(super) fn copy_bloom_filter(&self, chunk: &ColumnChunk, output: &mut Output) -> Result<Option<i64>> {
        let place = || {
            let offset = u64::try_from(chunk.metadata.bloom_filter_offset?).ok()?;
            let start = self.file.source.read_range(offset, 32).ok()?;
            let mut input = Cursor::new(&start);
            let bits = u64::try_from(BloomFilterHeader::read(&mut input).ok()?.size).ok()?;
            Some((offset, (start.len() - input.rest.len()) as u64 + bits))
        };
        let (Some((offset, length)), placed) = (place(), output.offset) else { return Ok(None) };
        self.copy_bytes(offset, length, output).map(|()| Some(placed))
    }

    fn copy_bytes(&self, start: u64, length: u64, output: &mut Output) -> Result<()> {
        (0..length).step_by(COPIED_BYTES as usize).try_for_each(|done| {
            output.write(&self.file.source.read_range(start + done, COPIED_BYTES.min(length - done))?)
        })
    }
}

fn has_calendar(field: &Field) -> bool {
    field.data_type.contains(&|found| matches!(found, DataType::Date | DataType::Timestamp))
}

fn is_same_shape(ours: &FileNode, theirs: &FileNode, by_id: bool) -> bool {
    let shape = |node: &FileNode| {
        let SchemaElement { physical, length, repetition, field_id, .. } = node.element;
        let annotation = Some(node.annotation())
            .filter(|found| !matches!(found, Annotation::None | Annotation::Signed { bits: 32 | 64 }));
        let length = length.filter(|_| physical == Some(physical::FIXED));
        (physical, length, repetition, annotation, field_id.filter(|_| by_id), node.children.len())
    };
    ours.element.name == theirs.element.name
        && shape(ours) == shape(theirs)
        && ours.children.iter().zip(&theirs.children).all(|(ours, theirs)| is_same_shape(ours, theirs, by_id))
}

fn scalar(bytes: &[u8], stored: i32) -> Option<Scalar<'static>> {
    let real = |value: f64| (!value.is_nan()).then(|| Scalar::float(value));
    match stored {
        physical::BOOLEAN => Some(Scalar::Number((*bytes.first()?).into())),
        physical::INT32 => Some(Scalar::Number(i32::from_le_bytes(bytes.try_into().ok()?).into())),
        physical::INT64 => Some(Scalar::Number(i64::from_le_bytes(bytes.try_into().ok()?).into())),
        physical::FLOAT => real(f32::from_le_bytes(bytes.try_into().ok()?).into()),
        physical::DOUBLE => real(f64::from_le_bytes(bytes.try_into().ok()?)),
        physical::FIXED => {
            let sign = i128::from(*bytes.first().filter(|_| bytes.len() <= 16)? as i8 >> 7);
            Some(Scalar::Number(bytes.iter().fold(sign, |number, byte| number << 8 | i128::from(*byte))))
        }
        _ => Some(Scalar::Bytes(bytes.to_vec().into())),
    }
}
