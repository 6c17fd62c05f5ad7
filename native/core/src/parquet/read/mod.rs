//! Opening a file, and saying what to read of it.

mod assemble;
mod column;
mod convert;
mod pages;
mod plan;
mod prune;
mod reader;
mod schema;
mod transcode;
mod values;
mod variant;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
pub use reader::Reader;
use roaring::RoaringTreemap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::convert::Calendar;
pub(super) use self::schema::{Annotation, FileNode};
use super::calendar::{LEGACY_INT96_KEY, LEGACY_KEY, SPARK_VERSION_KEY, ZONE_KEY};
use super::metadata::{FileMetadata, RowGroup};
use super::thrift::{Cursor, Thrift};
use super::{MAGIC, MAX_PAGE_BYTES, Rebase};
use crate::error::{corrupt, unsupported};
use crate::predicate::Predicate;
use crate::protocol::{DataType, Field};
use crate::storage::Source;
use crate::{Host, Result};

const MAX_INDEX_BYTES: i32 = 64 << 20;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct ReadSettings {
    pub batch_rows: usize,
    /// Wide rows come in smaller batches, of about this size.
    pub batch_bytes: usize,
    pub case_sensitive: bool,
    /// For files that do not name their calendar.
    pub datetime_rebase: Rebase,
    pub int96_rebase: Rebase,
}

impl Default for ReadSettings {
    fn default() -> Self {
        let rebase = Rebase::Corrected;
        Self {
            batch_rows: 4096,
            batch_bytes: 16 << 20,
            case_sensitive: false,
            datetime_rebase: rebase,
            int96_rebase: rebase,
        }
    }
}

#[derive(Clone)]
pub struct ReadRequest {
    /// What the file lacks of these is null.
    pub fields: Vec<Field>,
    /// Find fields by their ids and not by their names.
    pub by_id: bool,
    /// Rows that fail may be left out.
    pub predicate: Predicate,
    pub rows: Range<u64>,
    pub deleted: Option<RoaringTreemap>,
    pub only: Option<RoaringTreemap>,
    /// Report the position in the file of each row.
    pub positions: bool,
    /// Read a column of the wrong type as null.
    pub lenient: bool,
    pub settings: ReadSettings,
}

impl ReadRequest {
    pub fn new(fields: Vec<Field>) -> Self {
        Self {
            fields,
            by_id: false,
            predicate: Predicate::TRUE,
            rows: 0..u64::MAX,
            deleted: None,
            only: None,
            positions: false,
            lenient: false,
            settings: ReadSettings::default(),
        }
    }
}

/// Never empty.
pub struct Batch {
    pub rows: usize,
    pub columns: Vec<ArrayRef>,
    pub positions: Option<Int64Array>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadMetrics {
    pub bytes_read: u64,
    pub row_groups_skipped: u64,
    pub rows_skipped: u64,
    pub rows_deleted: u64,
}

impl std::ops::AddAssign for ReadMetrics {
    fn add_assign(&mut self, other: Self) {
        self.bytes_read += other.bytes_read;
        self.row_groups_skipped += other.row_groups_skipped;
        self.rows_skipped += other.rows_skipped;
        self.rows_deleted += other.rows_deleted;
    }
}

#[derive(Clone)]
pub struct ParquetFile {
    pub(super) source: Arc<dyn Source>,
    pub(super) footer: Arc<FileMetadata>,
    pub(super) root: Arc<FileNode>,
}

impl ParquetFile {
    pub fn open(source: Arc<dyn Source>) -> Result<Self> {
        let not_parquet = || corrupt("it is not a Parquet file, or its end is missing");
        let end = source.size().checked_sub(8).ok_or_else(not_parquet)?;
        let tail = source.read_range(end, 8)?;
        match &tail[4..] {
            magic if magic == MAGIC => {}
            b"PARE" => return Err(unsupported("encrypted Parquet files")),
            _ => return Err(not_parquet()),
        }
        let length = super::rle::bits_at(&tail, 0, 32);
        let start =
            end.checked_sub(length).filter(|_| length <= MAX_PAGE_BYTES as u64).ok_or_else(not_parquet)?;
        let mut footer = FileMetadata::read(&mut Cursor::new(&source.read_range(start, length)?))?;
        if footer.encryption.is_some() {
            return Err(unsupported("encrypted Parquet files"));
        }
        let (root, columns) = FileNode::tree(std::mem::take(&mut footer.schema))?;
        footer.row_groups.retain(|group| group.num_rows != 0);
        let rows = footer.row_groups.iter().try_fold(0i64, |rows, group| {
            rows.checked_add(group.num_rows).filter(|_| group.num_rows > 0 && group.columns.len() == columns)
        });
        footer.num_rows = rows.ok_or_else(|| corrupt("a row group does not fit the file's schema"))?;
        Ok(Self { source, footer: footer.into(), root: root.into() })
    }

    pub(super) fn writer(&self) -> &str {
        self.footer.created_by.as_deref().unwrap_or_default()
    }

    pub fn num_rows(&self) -> u64 {
        self.footer.num_rows as u64
    }

    /// The rows of each row group.
    pub fn row_groups(&self) -> impl Iterator<Item = Range<u64>> {
        self.footer
            .row_groups
            .iter()
            .scan(0, |next, group| Some(std::mem::replace(next, *next + group.num_rows as u64)..*next))
    }

    pub fn group_bytes(&self, group: usize) -> u64 {
        let sizes =
            self.footer.row_groups[group].columns.iter().map(|chunk| chunk.metadata.compressed_size as u64);
        sizes.fold(0, u64::saturating_add)
    }

    pub fn unpacked_group_bytes(&self, group: usize) -> u64 {
        let chunks = self.footer.row_groups[group].columns.iter();
        chunks.map(|chunk| chunk.metadata.uncompressed_size as u64).fold(0, u64::saturating_add)
    }

    /// Indexes are optional, so one that cannot be read is as good as absent.
    pub(super) fn load_index<T: Thrift>(&self, offset: Option<i64>, length: Option<i32>) -> Option<T> {
        let bytes = self.source.read_range(offset? as u64, length?.min(MAX_INDEX_BYTES) as u64).ok()?;
        T::read(&mut Cursor::new(&bytes)).ok()
    }

    /// The rows of the row groups whose middle is among these bytes. Adjacent bytes give adjacent rows.
    pub fn rows_in(&self, bytes: &Range<u64>) -> Range<u64> {
        let rows_before = |offset: u64| {
            let before = self.footer.row_groups.iter().take_while(|group| self.middle(group) < offset);
            before.map(|group| group.num_rows as u64).sum()
        };
        rows_before(bytes.start)..rows_before(bytes.end)
    }

    fn middle(&self, group: &RowGroup) -> u64 {
        let start = group.columns.first().map_or(0, |chunk| chunk.metadata.start());
        let halves = group.columns.iter().map(|chunk| chunk.metadata.compressed_size as u64 / 2);
        halves.fold(start, u64::saturating_add).min(self.source.size() - 1)
    }

    pub fn has_column(&self, names: &[&str]) -> bool {
        names.iter().try_fold(&*self.root, |node, name| node.child(name)).is_some()
    }

    /// Whether it holds a column, at any depth, that is not among these.
    pub fn has_more_than(&self, fields: &[Field]) -> bool {
        self.root.has_more_than(&DataType::Struct(fields.to_vec()))
    }

    pub fn read(&self, request: ReadRequest, host: Arc<dyn Host>) -> Result<Reader> {
        let has_ids = self.root.children.iter().any(|column| column.element.field_id.is_some());
        if request.by_id && !has_ids && request.fields.iter().any(|field| field.id.is_some()) {
            return Err(corrupt("the table finds its columns by field id, and the file has no field ids"));
        }
        Reader::new(self.clone(), request, host)
    }

    pub(super) fn calendar(&self, settings: &ReadSettings) -> Calendar {
        let rebase =
            |corrected_since: &str, legacy_key, unnamed| match self.footer.key_value(SPARK_VERSION_KEY) {
                None => unnamed,
                Some(version) if version < corrected_since || self.footer.key_value(legacy_key).is_some() => {
                    Rebase::Legacy
                }
                Some(_) => Rebase::Corrected,
            };
        Calendar {
            datetime: rebase("3.0.0", LEGACY_KEY, settings.datetime_rebase),
            int96: rebase("3.1.0", LEGACY_INT96_KEY, settings.int96_rebase),
            zone: self.footer.key_value(ZONE_KEY).map(str::to_owned),
        }
    }
}
