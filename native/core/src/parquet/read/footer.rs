//! A file's footer, as the `parquet` crate decodes it.
//!
//! The crate gets only a footer whose schema is known to be shallow, because it would overflow the stack on a deep
//! one. It is also stricter than Spark's reader, so a footer that it refuses is tried again without its optional parts.

use std::ops::Range;
use std::sync::Arc;

use parquet::encryption::decrypt::FileDecryptionProperties;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{ColumnChunkMetaData, FooterTail, ParquetMetaData, RowGroupMetaData};
use parquet::file::metadata::{ParquetMetaDataOptions, ParquetMetaDataReader};
use thrift::protocol::{TCompactOutputProtocol, TInputProtocol, TOutputProtocol, TStructIdentifier, TType};

use super::decryption::{Cipher, Decryption, KeyLookup};
use super::schema::{FileNode, MAX_DEPTH, too_deep};
use crate::Result;
use crate::error::corrupt;
use crate::parquet::thrift::{self as fields, Input, read_struct};
use crate::parquet::{MAX_PAGE_BYTES, parsing, uses_dictionary};
use crate::storage::Source;

pub struct Footer {
    pub metadata: ParquetMetaData,
    pub root: FileNode,
    pub rows: u64,
    pub has_encrypted_column: bool,
    /// The positions of the row groups that have rows. All other code counts only these.
    groups: Vec<usize>,
    decryption: Option<Decryption>,
}

impl Footer {
    pub fn read(source: &Arc<dyn Source>, keys: KeyLookup) -> Result<Self> {
        let not_parquet = || corrupt("it is not a Parquet file, or its end is missing");
        let end = source.size().checked_sub(FOOTER_SIZE as u64).ok_or_else(not_parquet)?;
        let last = source.read_range(end, FOOTER_SIZE as u64)?;
        let tail = FooterTail::try_from(&last[..]).map_err(|_| not_parquet())?;
        let length = tail.metadata_length();
        let start = end.checked_sub(length as u64).filter(|_| length <= MAX_PAGE_BYTES);
        let bytes = source.read_range(start.ok_or_else(not_parquet)?, length as u64)?;

        let plain = (!tail.is_encrypted_footer()).then(|| decode_plain(&bytes)).transpose()?;
        let (metadata, decryption) = match plain {
            Some(metadata) if !has_encrypted_column(&metadata) => (metadata, None),
            plain => Decryption::open(bytes, &last, plain, keys)?,
        };
        let groups = metadata.row_groups();
        let rows = groups.iter().try_fold(0i64, |rows, group| {
            rows.checked_add(group.num_rows()).filter(|_| group.num_rows() >= 0)
        });
        Ok(Self {
            root: FileNode::tree(metadata.file_metadata().schema_descr().root_schema_ptr())?,
            rows: rows.ok_or_else(|| corrupt("a row group has an impossible number of rows"))? as u64,
            groups: (0..groups.len()).filter(|group| groups[*group].num_rows() > 0).collect(),
            has_encrypted_column: has_encrypted_column(&metadata),
            metadata,
            decryption,
        })
    }

    pub fn group(&self, group: usize) -> &RowGroupMetaData {
        self.metadata.row_group(self.groups[group])
    }

    pub fn groups(&self) -> impl Iterator<Item = &RowGroupMetaData> {
        (0..self.groups.len()).map(|group| self.group(group))
    }

    pub fn writer(&self) -> &str {
        self.metadata.file_metadata().created_by().unwrap_or_default()
    }

    pub fn key_value(&self, key: &str) -> Option<&str> {
        let found =
            self.metadata.file_metadata().key_value_metadata()?.iter().find(|entry| entry.key == key)?;
        Some(found.value.as_deref().unwrap_or_default())
    }

    pub fn is_encrypted(&self, column: usize) -> bool {
        self.groups().next().is_some_and(|group| group.column(column).crypto_metadata().is_some())
    }

    /// `None` if the chunk is not encrypted.
    pub fn cipher(&self, group: usize, column: usize) -> Result<Option<Cipher>> {
        let chunk = self.group(group).column(column);
        let ordinal = self.group(group).ordinal().unwrap_or(self.groups[group] as i32);
        let cipher = |_| Decryption::cipher(self.decryption.as_ref(), chunk, ordinal, column);
        chunk.crypto_metadata().map(cipher).transpose()
    }
}

/// Where a chunk lies. Some writers store zero for an offset that they do not have.
pub fn chunk_bytes(chunk: &ColumnChunkMetaData) -> Range<u64> {
    let offsets = chunk.dictionary_page_offset().into_iter().chain([chunk.data_page_offset()]);
    let start = offsets.filter(|offset| *offset > 0).min().unwrap_or_default() as u64;
    start..start.saturating_add(chunk.compressed_size() as u64)
}

/// Whether the chunk's dictionary is known to have every one of its values.
pub fn is_all_in_dictionary(chunk: &ColumnChunkMetaData) -> bool {
    chunk.page_encoding_stats().is_some_and(|pages| {
        let is_dictionary = |page_type| page_type == parquet::basic::PageType::DICTIONARY_PAGE;
        !pages.is_empty()
            && pages.iter().all(|pages| is_dictionary(pages.page_type) || uses_dictionary(pages.encoding))
    })
}

fn has_encrypted_column(metadata: &ParquetMetaData) -> bool {
    metadata.row_groups().iter().flat_map(|group| group.columns()).any(|it| it.crypto_metadata().is_some())
}

/// A copied chunk must carry its counts of pages along, which a mask would lose.
fn options() -> ParquetMetaDataOptions {
    ParquetMetaDataOptions::new().with_encoding_stats_as_mask(false)
}

fn decode_plain(bytes: &[u8]) -> Result<ParquetMetaData> {
    let decode = |bytes: &[u8]| {
        check_schema(bytes)?;
        parsing(|| ParquetMetaDataReader::decode_metadata_with_options(bytes, Some(&options())))
    };
    decode(bytes).or_else(|first| essentials(bytes).and_then(|bytes| decode(&bytes)).map_err(|_| first))
}

/// `end` is the footer with its tail.
pub(super) fn decode_with_keys(
    end: &bytes::Bytes,
    keys: Arc<FileDecryptionProperties>,
) -> Result<ParquetMetaData> {
    let reader = ParquetMetaDataReader::new().with_metadata_options(Some(options()));
    parsing(|| reader.with_decryption_properties(Some(keys)).parse_and_finish(end))
}

/// Refuses a schema that is too deep, or whose columns' paths would take too much memory.
fn check_schema(footer: &[u8]) -> Result<()> {
    let schema = fields::field(footer, 2, TType::List)?;
    let mut schema = schema.ok_or_else(|| corrupt("the footer has no schema"))?;
    let input = &mut Input::new(&mut schema);
    // For each group above the next element: its children still to come, and the size of its path.
    let (mut above, mut path_bytes) = (Vec::<(i32, usize)>::new(), 0);
    for _ in 0..input.read_list_begin()?.size {
        let (mut children, mut bytes) = (0, above.last().map_or(0, |group| group.1) + size_of::<String>());
        read_struct(input, |input, id, kind| {
            match (id, kind) {
                (4, TType::String) => bytes += input.read_bytes()?.len(),
                (5, TType::I32) => children = input.read_i32()?,
                (4 | 5, _) => return Err(corrupt("the file's schema is malformed")),
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        path_bytes += bytes;
        if above.len() > MAX_DEPTH || path_bytes > MAX_PAGE_BYTES {
            return Err(too_deep());
        }
        above.last_mut().into_iter().for_each(|group| group.0 -= 1);
        above.push((children, bytes));
        while above.pop_if(|group| group.0 <= 0).is_some() {}
    }
    Ok(())
}

/// The footer without what only speeds reading up, and with its text made valid.
fn essentials(mut footer: &[u8]) -> Result<Vec<u8>> {
    let mut copied = Vec::new();
    let mut out = TCompactOutputProtocol::new(&mut copied);
    copy(&mut Input::new(&mut footer), &mut out, TType::Struct, &mut Vec::new())?;
    Ok(copied)
}

/// `path` has the ids of the fields that lead here.
fn copy(input: &mut Input, out: &mut dyn TOutputProtocol, kind: TType, path: &mut Vec<i16>) -> Result<()> {
    match kind {
        TType::Bool => out.write_bool(input.read_bool()?)?,
        TType::I08 => out.write_i8(input.read_i8()?)?,
        TType::I16 | TType::I32 | TType::I64 => out.write_i64(input.read_i64()?)?,
        TType::String => out.write_string(&String::from_utf8_lossy(&input.read_bytes()?))?,
        TType::List => {
            let list = input.read_list_begin()?;
            if list.element_type == TType::List {
                return Err(corrupt("the footer has a list of lists"));
            }
            out.write_list_begin(&list)?;
            (0..list.size).try_for_each(|_| copy(input, out, list.element_type, path))?;
        }
        TType::Struct => {
            out.write_struct_begin(&TStructIdentifier::new(""))?;
            read_struct(input, |input, id, kind| {
                // A chunk's statistics and all that follows them, a row group's order, the columns' orders,
                // and what is no field of Parquet's.
                if matches!((&path[..], id), ([4, 1, 3], 12..) | ([4], 4) | ([], 7) | (_, ..=0)) {
                    return Ok(false);
                }
                out.write_field_begin(&fields::identifier(id, kind))?;
                path.push(id);
                copy(input, out, kind, path)?;
                path.pop();
                Ok(true)
            })?;
            out.write_field_stop()?;
            out.write_struct_end()?;
        }
        _ => return Err(corrupt("the footer has a value of an unknown kind")),
    }
    Ok(())
}
