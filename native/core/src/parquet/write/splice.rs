//! Columns that go from an old file into a new one as bytes.

use std::ops::Range;

use super::Output;
use super::schema::{ColumnSpec, FileSchema};
use super::settings::TimestampForm;
use super::values::Extremes;
use crate::Result;
use crate::parquet::metadata::{SizeStatistics, encoding, page, *};
use crate::parquet::read::{Annotation, FileNode};
use crate::parquet::thrift::{Cursor, Thrift};
use crate::parquet::{ParquetFile, ReadSettings, Rebase, WriteSettings};
use crate::protocol::{DataType, Field, Scalar};

const COPIED_BYTES: u64 = 1 << 20;

/// The writers whose statistics are believed. Others' are known to have been wrong, for decimals and nulls.
const JAVA_WRITER: &str = "parquet-mr version ";
const OWN_WRITER: &str = "ferrolake ";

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
    pub bloom_filter: Option<Vec<u8>>,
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
        let has_timestamps = field.data_type.contains(&|found| *found == DataType::Timestamp);
        if write.rebases(&field.data_type) || has_timestamps && write.timestamps != TimestampForm::Micros {
            return None;
        }
        let copied = Self::of_any_codec(file, group, field, by_id, read, write)?;
        let is_as_asked = |(chunk, leaf): (&ColumnChunk, &ColumnSpec)| {
            let (chunk, asked) = (&chunk.metadata, leaf.settings);
            chunk.codec == write.codec as i32
                && asked.has_statistics
                && (asked.has_dictionary
                    || !chunk.encodings.iter().any(|kind| encoding::uses_dictionary(*kind)))
                && (asked.bloom_filter.is_none()
                    || chunk.bloom_filter_offset.is_some()
                    || is_all_indices(chunk))
        };
        copied.chunks().iter().zip(&copied.leaves).all(is_as_asked).then_some(copied)
    }

    /// Good for its [`Self::summary`] alone.
    pub fn of_any_codec(
        file: &ParquetFile,
        group: usize,
        field: &Field,
        by_id: bool,
        read: &ReadSettings,
        write: &WriteSettings,
    ) -> Option<Self> {
        let FileSchema { elements, columns: leaves, .. } =
            FileSchema::new(std::slice::from_ref(field), write);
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

    pub fn unpacked_bytes(&self) -> u64 {
        self.chunks().iter().map(|chunk| chunk.metadata.uncompressed_size as u64).fold(0, u64::saturating_add)
    }

    /// The entries of a leaf at each definition level, if its statistics are to be believed.
    ///
    /// A file of ours may hold chunks from any writer. Those that have these counts are the ones that it vouches for.
    fn definition_counts(&self, leaf: usize) -> Option<Vec<i64>> {
        let (chunk, writer) = (&self.chunks()[leaf].metadata, self.file.writer());
        let levels = usize::from(self.leaves[leaf].max_definition) + 1;
        let stated = chunk.sizes.as_ref().and_then(|sizes| sizes.definition_counts.clone());
        match stated.filter(|counts| counts.len() == levels) {
            Some(counts) if writer.starts_with(JAVA_WRITER) || writer.starts_with(OWN_WRITER) => Some(counts),
            // Below a struct, a null count may or may not include the null parents.
            None if writer.starts_with(JAVA_WRITER) && levels == 2 => {
                let nulls = chunk.statistics.as_ref()?.null_count?;
                Some(vec![nulls, chunk.num_values.checked_sub(nulls)?])
            }
            _ => None,
        }
    }

    /// The extremes and the null count of the field at these child positions, if the footer proves them.
    pub fn summary(&self, below: &[usize]) -> Option<(Extremes, i64)> {
        let leaf = self
            .leaves
            .iter()
            .position(|leaf| leaf.positions.as_ref().is_some_and(|at| at[1..] == *below))?;
        let (chunk, spec) = (&self.chunks()[leaf].metadata, &self.leaves[leaf]);
        let nulls = chunk.num_values.checked_sub(*self.definition_counts(leaf)?.last()?)?;
        if nulls == chunk.num_values {
            return Some((None, nulls));
        }
        // The format leaves NaN out of bounds, and the log must have it in.
        let known = chunk
            .statistics
            .as_ref()
            .filter(|known| !spec.data_type.is_floating() || known.nan_count == Some(0))?;
        let bound = |bytes: &[u8], is_exact| {
            // Nobody takes a cut text for a value, and it is still a bound.
            scalar(bytes, chunk.physical)
                .filter(|_| is_exact != Some(false) || chunk.physical == physical::BYTE_ARRAY)
        };
        let extremes = bound(known.min.as_ref()?, known.is_min_exact)
            .zip(bound(known.max.as_ref()?, known.is_max_exact))?;
        Some((Some(extremes), nulls))
    }

    /// The columns are those of one row group.
    pub(super) fn expect(columns: &[Option<&Self>]) {
        let chunks = columns.iter().flatten().flat_map(|column| column.chunks());
        if let Some(column) = columns.iter().flatten().next() {
            column.file.source.expect(&[chunks.map(|chunk| chunk.metadata.bytes()).collect()]);
        }
    }

    pub(super) fn copy(&self, leaf: usize, output: &mut Output) -> Result<PlacedChunk> {
        let chunk = &self.chunks()[leaf];
        let (start, mut metadata) = (chunk.metadata.start(), chunk.metadata.clone());
        let shift = output.offset - start as i64;
        self.copy_bytes(start, metadata.compressed_size as u64, output)?;
        metadata.data_page_offset = metadata.data_page_offset.saturating_add(shift);
        metadata.dictionary_page_offset =
            metadata.dictionary_page_offset.filter(|at| *at > 0).map(|at| at.saturating_add(shift));
        metadata.bloom_filter_offset = None;
        metadata.sizes =
            self.definition_counts(leaf).map(|counts| SizeStatistics { definition_counts: Some(counts) });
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
            bloom_filter: None,
        })
    }

    /// Returns where the chunk's bloom filter went, if it has one.
    pub(super) fn copy_bloom_filter(&self, leaf: usize, output: &mut Output) -> Result<Option<i64>> {
        let chunk = &self.chunks()[leaf];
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

fn is_all_indices(chunk: &ChunkMetadata) -> bool {
    chunk.page_encodings.as_ref().is_some_and(|pages| {
        !pages.is_empty()
            && pages
                .iter()
                .all(|pages| pages.page_type == page::DICTIONARY || encoding::uses_dictionary(pages.encoding))
    })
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
