//! The parts of Parquet's footer, page headers and indexes that we use.

use super::thrift::{Binary, Cursor, Thrift, thrift_structs};
use crate::Result;

pub mod physical {
    pub const BOOLEAN: i32 = 0;
    pub const INT32: i32 = 1;
    pub const INT64: i32 = 2;
    pub const INT96: i32 = 3;
    pub const FLOAT: i32 = 4;
    pub const DOUBLE: i32 = 5;
    pub const BYTE_ARRAY: i32 = 6;
    pub const FIXED: i32 = 7;

    pub fn name(physical: i32) -> &'static str {
        ["BOOLEAN", "INT32", "INT64", "INT96", "FLOAT", "DOUBLE", "BINARY", "FIXED_LEN_BYTE_ARRAY"]
            .get(physical as usize)
            .unwrap_or(&"an unknown type")
    }
}

pub mod repetition {
    pub const REQUIRED: i32 = 0;
    pub const OPTIONAL: i32 = 1;
    pub const REPEATED: i32 = 2;
}

pub mod converted {
    pub const UTF8: i32 = 0;
    pub const MAP: i32 = 1;
    pub const MAP_KEY_VALUE: i32 = 2;
    pub const LIST: i32 = 3;
    pub const DECIMAL: i32 = 5;
    pub const DATE: i32 = 6;
    pub const TIMESTAMP_MILLIS: i32 = 9;
    pub const TIMESTAMP_MICROS: i32 = 10;
    pub const UINT_8: i32 = 11;
    pub const UINT_64: i32 = 14;
    pub const INT_8: i32 = 15;
    pub const INT_16: i32 = 16;
}

pub mod encoding {
    pub const PLAIN: i32 = 0;
    pub const PLAIN_DICTIONARY: i32 = 2;
    pub const RLE: i32 = 3;
    pub const BIT_PACKED: i32 = 4;
    pub const DELTA_BINARY_PACKED: i32 = 5;
    pub const DELTA_LENGTH_BYTE_ARRAY: i32 = 6;
    pub const DELTA_BYTE_ARRAY: i32 = 7;
    pub const RLE_DICTIONARY: i32 = 8;
    pub const BYTE_STREAM_SPLIT: i32 = 9;

    pub fn uses_dictionary(encoding: i32) -> bool {
        matches!(encoding, PLAIN_DICTIONARY | RLE_DICTIONARY)
    }
}

pub mod page {
    pub const DATA: i32 = 0;
    pub const DICTIONARY: i32 = 2;
    pub const DATA_V2: i32 = 3;
}

thrift_structs! {
    Empty {}
    FileMetadata {
        1 version: i32,
        2 schema: Vec<SchemaElement>,
        3 num_rows: i64,
        4 row_groups: Vec<RowGroup>,
        5 key_values: Option<Vec<KeyValue>>,
        6 created_by: Option<String>,
        7 column_orders: Option<Vec<ColumnOrder>>,
        8 encryption: Option<Empty>,
    }
    KeyValue { 1 key: String, 2 value: Option<String>, }
    ColumnOrder { 1 by_type: Option<Empty>, 2 total_float_order: Option<Empty>, }
    SchemaElement {
        1 physical: Option<i32>,
        2 length: Option<i32>,
        3 repetition: Option<i32>,
        4 name: String,
        5 num_children: Option<i32>,
        6 converted: Option<i32>,
        7 scale: Option<i32>,
        8 precision: Option<i32>,
        9 field_id: Option<i32>,
        10 logical: Option<LogicalType>,
    }
    LogicalType {
        1 string: Option<Empty>,
        2 map: Option<Empty>,
        3 list: Option<Empty>,
        5 decimal: Option<DecimalType>,
        6 date: Option<Empty>,
        8 timestamp: Option<TimestampType>,
        10 integer: Option<IntegerType>,
        11 always_null: Option<Empty>,
    }
    DecimalType { 1 scale: i32, 2 precision: i32, }
    TimestampType { 1 is_utc: bool, 2 unit: TimeUnit, }
    TimeUnit { 1 millis: Option<Empty>, 2 micros: Option<Empty>, 3 nanos: Option<Empty>, }
    IntegerType { 1 bits: i8, 2 is_signed: bool, }
    RowGroup {
        1 columns: Vec<ColumnChunk>,
        2 total_byte_size: i64,
        3 num_rows: i64,
        5 file_offset: Option<i64>,
        6 total_compressed_size: Option<i64>,
    }
    ColumnChunk {
        1 file_path: Option<String>,
        2 file_offset: i64,
        3 metadata: ChunkMetadata,
        4 offset_index_offset: Option<i64>,
        5 offset_index_length: Option<i32>,
        6 column_index_offset: Option<i64>,
        7 column_index_length: Option<i32>,
    }
    ChunkMetadata {
        1 physical: i32,
        2 encodings: Vec<i32>,
        3 path: Vec<String>,
        4 codec: i32,
        5 num_values: i64,
        6 uncompressed_size: i64,
        7 compressed_size: i64,
        9 data_page_offset: i64,
        11 dictionary_page_offset: Option<i64>,
        12 statistics: Option<Statistics>,
        13 page_encodings: Option<Vec<PageEncoding>>,
        14 bloom_filter_offset: Option<i64>,
        16 sizes: Option<SizeStatistics>,
    }
    SizeStatistics { 3 definition_counts: Option<Vec<i64>>, }
    Statistics {
        1 signed_max: Option<Binary>,
        2 signed_min: Option<Binary>,
        3 null_count: Option<i64>,
        5 max: Option<Binary>,
        6 min: Option<Binary>,
        7 is_max_exact: Option<bool>,
        8 is_min_exact: Option<bool>,
        9 nan_count: Option<i64>,
    }
    PageEncoding { 1 page_type: i32, 2 encoding: i32, 3 count: i32, }
    PageHeader {
        1 page_type: i32,
        2 uncompressed_size: i32,
        3 compressed_size: i32,
        4 crc: Option<i32>,
        5 data: Option<DataPageHeader>,
        7 dictionary: Option<DictionaryPageHeader>,
        8 data_v2: Option<DataPageHeaderV2>,
    }
    DataPageHeader { 1 num_values: i32, 2 encoding: i32, 3 definition_encoding: i32, 4 repetition_encoding: i32, }
    DictionaryPageHeader { 1 num_values: i32, 2 encoding: i32, }
    DataPageHeaderV2 {
        1 num_values: i32,
        4 encoding: i32,
        5 definition_length: i32,
        6 repetition_length: i32,
        7 is_compressed: Option<bool>,
    }
    ColumnIndex {
        1 null_pages: Vec<bool>,
        2 mins: Vec<Binary>,
        3 maxes: Vec<Binary>,
        4 boundary_order: i32,
        5 null_counts: Option<Vec<i64>>,
    }
    OffsetIndex { 1 pages: Vec<PageLocation>, }
    PageLocation { 1 offset: i64, 2 size: i32, 3 first_row: i64, }
    BloomFilterHeader { 1 size: i32, 2 algorithm: FirstChoice, 3 hash: FirstChoice, 4 compression: FirstChoice, }
    FirstChoice { 1 chosen: Option<Empty>, }
}

impl ChunkMetadata {
    pub fn bytes(&self) -> std::ops::Range<u64> {
        self.start()..self.start().saturating_add(self.compressed_size as u64)
    }

    pub fn start(&self) -> u64 {
        // Some writers store zero for an offset that they do not have.
        let offsets = self.dictionary_page_offset.into_iter().chain([self.data_page_offset]);
        offsets.filter(|offset| *offset > 0).min().unwrap_or_default() as u64
    }
}

impl FileMetadata {
    pub fn key_value(&self, key: &str) -> Option<&str> {
        let found = self.key_values.iter().flatten().find(|entry| entry.key == key)?;
        Some(found.value.as_deref().unwrap_or_default())
    }
}
