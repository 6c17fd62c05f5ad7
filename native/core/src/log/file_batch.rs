//! Some thousand `add` actions, in columns.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, Int64Array};
use arrow_buffer::BooleanBuffer;
use arrow_select::filter::FilterBuilder;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_128;

use super::records;
use super::statistics::Statistics;
use crate::error::corrupt;
use crate::protocol::actions::{DeletionVector, StringMap};
use crate::protocol::definition::Leaf;
use crate::protocol::{Add, DataType, Field};
use crate::storage::paths;
use crate::{Result, arrays};

const PATH: usize = 0;
const PARTITION_VALUES: usize = 1;
const SIZE: usize = 2;
const MODIFICATION_TIME: usize = 3;
const TAGS: usize = 4;
const VECTOR: usize = 5;
const BASE_ROW_ID: usize = 6;
const ROW_VERSION: usize = 7;
const CLUSTERING: usize = 8;
const VECTOR_CARDINALITY: usize = 4;

/// What replay knows a file by. At 128 bits, two files never share one in practice.
pub type FileKey = u128;

/// The same for every spelling of a path, and different for each deletion vector.
pub fn file_key(root: &str, path: &str, vector: Option<&DeletionVector>) -> FileKey {
    let is_plain = !path.starts_with('/') && !path.bytes().any(|byte| matches!(byte, b'%' | b':'));
    let of_path = if is_plain {
        xxh3_128(path.as_bytes())
    } else {
        let resolved = paths::resolve(root, path);
        let relative = resolved.strip_prefix(root).and_then(|rest| rest.strip_prefix('/'));
        xxh3_128(relative.unwrap_or(&resolved).as_bytes())
    };
    vector.map_or(of_path, |vector| {
        let DeletionVector { storage_type, path_or_inline_dv, offset, .. } = vector;
        xxh3_128(format!("{of_path}{storage_type}{path_or_inline_dv}{offset:?}").as_bytes())
    })
}

/// Which statistics to load. They are most of a log, so only those in use are.
#[derive(Clone, Default)]
pub struct Wanted {
    pub leaves: Arc<[Leaf]>,
    /// Whether to keep each file's JSON, which it takes to log the file again.
    pub text: bool,
}

#[derive(Clone)]
pub struct FileBatch {
    /// As in [`FileBatch::fields`].
    pub(super) columns: Vec<ArrayRef>,
    pub(super) keys: Vec<FileKey>,
    pub(super) text: Option<ArrayRef>,
    pub statistics: Statistics,
}

impl FileBatch {
    pub const ROWS: usize = 4096;

    pub(super) fn fields() -> Vec<Field> {
        vec![
            Field::new("path", DataType::String),
            Field::new("partitionValues", records::text_map()),
            Field::new("size", DataType::Long),
            Field::new("modificationTime", DataType::Long),
            Field::new("tags", records::text_map()),
            Field::new("deletionVector", records::deletion_vector()),
            Field::new("baseRowId", DataType::Long),
            Field::new("defaultRowCommitVersion", DataType::Long),
            Field::new("clusteringProvider", DataType::String),
        ]
    }

    pub(super) fn new(
        root: &str,
        columns: Vec<ArrayRef>,
        text: Option<ArrayRef>,
        statistics: Statistics,
    ) -> Result<Self> {
        let mut batch = Self { columns, keys: Vec::new(), text, statistics };
        let key = |row| {
            let path =
                arrays::text_at(&batch.columns[PATH], row).filter(|_| batch.columns[SIZE].is_valid(row));
            let path = path.ok_or_else(|| corrupt("An `add` action has no valid path or size."))?;
            Ok(file_key(root, path, batch.vector(row)?.as_ref()))
        };
        batch.keys = (0..batch.columns[PATH].len()).map(key).collect::<Result<_>>()?;
        Ok(batch)
    }

    pub fn from_adds(root: &str, adds: &[Add], wanted: &Wanted) -> Result<Self> {
        fn pairs(map: &StringMap) -> impl Iterator<Item = (&str, Option<&str>)> {
            map.iter().map(|(key, value)| (key.as_str(), value.as_deref()))
        }
        let longs = |get: fn(&Add) -> Option<i64>| Arc::new(adds.iter().map(get).collect::<Int64Array>());
        let vectors: Vec<Value> = adds.iter().map(|add| serde_json::json!(add.deletion_vector)).collect();
        let columns = vec![
            records::text_column(adds.iter().map(|add| Some(add.path.as_str()))),
            records::map_column(adds.iter().map(|add| Some(pairs(&add.partition_values))))?,
            longs(|add| Some(add.size)),
            longs(|add| Some(add.modification_time)),
            records::map_column(adds.iter().map(|add| add.tags.as_ref().map(pairs)))?,
            records::to_column(&vectors.iter().collect::<Vec<_>>(), &records::deletion_vector())?,
            longs(|add| add.base_row_id),
            longs(|add| add.default_row_commit_version),
            records::text_column(adds.iter().map(|add| add.clustering_provider.as_deref())),
        ];
        let text = records::text_column(adds.iter().map(|add| add.stats.as_deref()));
        let statistics = Statistics::from_json(&text, &wanted.leaves)?;
        Self::new(root, columns, wanted.text.then_some(text), statistics)
    }

    pub fn rows(&self) -> usize {
        self.keys.len()
    }

    pub fn path(&self, row: usize) -> &str {
        arrays::text_at(&self.columns[PATH], row).unwrap_or_default()
    }

    pub fn size(&self, row: usize) -> u64 {
        arrays::long_at(&self.columns[SIZE], row).map_or(0, |size| size.max(0) as u64)
    }

    pub fn modification_time(&self, row: usize) -> i64 {
        arrays::long_at(&self.columns[MODIFICATION_TIME], row).unwrap_or(0)
    }

    pub fn partition_values(&self, row: usize) -> impl Iterator<Item = (&str, Option<&str>)> {
        records::entries(&self.columns[PARTITION_VALUES], row)
    }

    pub fn has_vector(&self, row: usize) -> bool {
        self.columns[VECTOR].is_valid(row)
    }

    pub(super) fn vector(&self, row: usize) -> Result<Option<DeletionVector>> {
        if !self.has_vector(row) {
            return Ok(None);
        }
        serde_json::from_value(records::to_value(&self.columns[VECTOR], row, &records::deletion_vector()))
            .map_err(|error| corrupt(format!("A deletion vector's description is not valid: {error}")))
    }

    /// The rows of a file that have not been deleted, if the log says.
    pub fn live_records(&self, row: usize) -> Option<u64> {
        let cardinality = self.columns[VECTOR].as_struct().column(VECTOR_CARDINALITY);
        let deleted = if self.has_vector(row) { arrays::long_at(cardinality, row)? } else { 0 };
        arrays::long_at(&self.statistics.num_records, row)?.checked_sub(deleted)?.try_into().ok()
    }

    /// Has statistics only if their text was wanted.
    pub fn add(&self, row: usize) -> Result<Add> {
        let map = |column: usize| {
            let entries = records::entries(&self.columns[column], row);
            entries.map(|(key, value)| (key.to_owned(), value.map(str::to_owned))).collect()
        };
        let long = |column: usize| arrays::long_at(&self.columns[column], row);
        Ok(Add {
            path: self.path(row).to_owned(),
            partition_values: map(PARTITION_VALUES),
            size: long(SIZE).unwrap_or(0),
            modification_time: self.modification_time(row),
            data_change: true,
            stats: self.text.as_ref().and_then(|text| arrays::text_at(text, row)).map(str::to_owned),
            tags: self.columns[TAGS].is_valid(row).then(|| map(TAGS)),
            deletion_vector: self.vector(row)?,
            base_row_id: long(BASE_ROW_ID),
            default_row_commit_version: long(ROW_VERSION),
            clustering_provider: arrays::text_at(&self.columns[CLUSTERING], row).map(str::to_owned),
        })
    }

    /// A copy of some rows that holds none of the others' memory.
    pub fn filter(&self, keep: &BooleanBuffer) -> Result<Self> {
        if keep.count_set_bits() == self.rows() {
            return Ok(self.clone());
        }
        let filter = FilterBuilder::new(&BooleanArray::new(keep.clone(), None)).optimize().build();
        let apply = |array: &ArrayRef| Ok(arrays::compact(&filter.filter(array)?)?);
        Ok(Self {
            columns: self.columns.iter().map(apply).collect::<Result<_>>()?,
            keys: keep.set_indices().map(|row| self.keys[row]).collect(),
            text: self.text.as_ref().map(apply).transpose()?,
            statistics: self.statistics.map(apply)?,
        })
    }

    pub(super) fn memory(&self) -> usize {
        let arrays = self.columns.iter().chain(&self.text).chain(self.statistics.arrays());
        size_of_val(&self.keys[..]) + arrays.map(|array| array.get_array_memory_size()).sum::<usize>()
    }
}
