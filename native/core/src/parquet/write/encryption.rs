//! Encrypts a file with the keys of the job's key service.
//!
//! The `parquet` crate encrypts only pages that it has encoded itself. So an encrypted column is first gathered as any
//! other, and at the end of its row group the crate reads that chunk from memory and writes it again.

use std::collections::HashSet;
use std::sync::Arc;

use parquet::basic::{Compression, Type, ZstdLevel};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::*;
use parquet::encryption::encrypt::FileEncryptionProperties;
use parquet::file::properties::{EnabledStatistics, WriterPropertiesBuilder};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::file::writer::{SerializedColumnWriter, SerializedRowGroupWriter};

use super::chunk::Chunk;
use super::output::Output;
use super::schema::ColumnSpec;
use super::{SLICE_ROWS, WriteSettings};
use crate::Result;
use crate::error::{internal, unsupported};
use crate::parquet::Codec;
use crate::storage::{ColumnProtection, NewFile, NewKey, NewKeys, Storage};

/// `None` if the file is to be in the clear.
pub fn keys(
    storage: &dyn Storage,
    path: &str,
    columns: &[ColumnSpec],
    public: &[&str],
    settings: &WriteSettings,
) -> Result<Option<NewKeys>> {
    if settings.encryption.is_empty() {
        return Ok(None);
    }
    let paths = columns.iter().map(|column| column.path().to_vec()).collect();
    let file = NewFile { settings: settings.encryption.clone(), columns: paths };
    let Some(keys) = storage.keys_to_write(path, &file)? else { return Ok(None) };
    if settings.codec == Codec::HadoopLz4 {
        return Err(unsupported("encryption with the codec lz4. It does with lz4_raw"));
    }
    for (column, protection) in columns.iter().zip(&keys.columns) {
        let name = column.path()[0].as_str();
        match protection {
            ColumnProtection::OwnKey { .. } if public.contains(&name) => {
                return Err(unsupported(format!(
                    "a key for the partition column {name}, whose values stand in the log and in folders' names"
                )));
            }
            ColumnProtection::OwnKey { key } => check_length(key)?,
            _ => {}
        }
    }
    check_length(&keys.footer).map(|()| Some(keys))
}

fn check_length(key: &NewKey) -> Result<()> {
    match key.bytes.len() {
        16 | 32 => Ok(()),
        other => Err(unsupported(format!("encryption keys of {} bits", other * 8))),
    }
}

/// Marks the encrypted columns, and tells the crate how to write them.
pub fn configure(
    mut properties: WriterPropertiesBuilder,
    keys: NewKeys,
    columns: &mut [ColumnSpec],
    settings: &WriteSettings,
) -> Result<WriterPropertiesBuilder> {
    let mut file = FileEncryptionProperties::builder(keys.footer.bytes.clone())
        .with_plaintext_footer(!keys.is_footer_encrypted);
    if let Some(metadata) = &keys.footer.metadata {
        file = file.with_footer_key_metadata(metadata.clone());
    }
    if !keys.aad_prefix.is_empty() {
        file = file.with_aad_prefix(keys.aad_prefix).with_aad_prefix_storage(keys.stores_aad_prefix);
    }
    // The crate knows columns by their paths with dots. Given no column's key, it encrypts all with the footer's.
    let is_uniform = keys.columns.iter().all(|column| matches!(column, ColumnProtection::FooterKey {}));
    let mut keyed = HashSet::new();
    for (column, protection) in columns.iter().zip(keys.columns).filter(|_| !is_uniform) {
        let NewKey { bytes, metadata } = match protection {
            ColumnProtection::Plain {} => continue,
            ColumnProtection::FooterKey {} => keys.footer.clone(),
            ColumnProtection::OwnKey { key } => key,
        };
        let name = column.path().join(".");
        file = file.with_column_key_and_metadata(&name, bytes, metadata.unwrap_or_default());
        keyed.insert(name);
    }
    for column in columns.iter_mut().filter(|it| keyed.is_empty() || keyed.contains(&it.path().join("."))) {
        let path = column.descriptor.path().clone();
        column.is_encrypted = true;
        // The crate cannot encrypt one.
        column.settings.bloom_filter = None;
        // The crate leaves NaN out of bounds. Below a nested column, Spark's reader mixes up the columns' orders, takes
        // such bounds as whole, and skips the NaN.
        let has_statistics = column.settings.has_statistics && !column.data_type.is_floating();
        let statistics = if has_statistics { EnabledStatistics::Page } else { EnabledStatistics::None };
        properties = properties
            .set_column_dictionary_enabled(path.clone(), column.settings.has_dictionary)
            .set_column_statistics_enabled(path, statistics);
    }
    let compression = match settings.codec {
        Codec::Zstd => Compression::ZSTD(ZstdLevel::try_new(settings.zstd_level.min(22))?),
        other => other.stored().into(),
    };
    Ok(properties
        .set_compression(compression)
        .set_data_page_size_limit(settings.page_bytes)
        .set_data_page_row_count_limit(settings.page_rows)
        .with_file_encryption_properties(file.build()?))
}

/// Writes the next column of a row group.
pub fn append(group: &mut SerializedRowGroupWriter<Output>, chunk: Chunk) -> Result<()> {
    let mut column = group.next_column()?.ok_or_else(|| internal("A row group has too many columns."))?;
    match chunk.description.metadata.column_type() {
        Type::BOOLEAN => copy::<BoolType>(chunk, &mut column),
        Type::INT32 => copy::<Int32Type>(chunk, &mut column),
        Type::INT64 => copy::<Int64Type>(chunk, &mut column),
        Type::INT96 => copy::<Int96Type>(chunk, &mut column),
        Type::FLOAT => copy::<FloatType>(chunk, &mut column),
        Type::DOUBLE => copy::<DoubleType>(chunk, &mut column),
        Type::BYTE_ARRAY => copy::<ByteArrayType>(chunk, &mut column),
        Type::FIXED_LEN_BYTE_ARRAY => copy::<FixedLenByteArrayType>(chunk, &mut column),
    }?;
    Ok(column.close()?)
}

fn copy<T: DataType>(Chunk { bytes, description }: Chunk, column: &mut SerializedColumnWriter) -> Result<()> {
    let (metadata, rows) = (&description.metadata, description.rows_written as usize);
    let pages = SerializedPageReader::new(Arc::new(bytes), metadata, rows, None)?;
    let mut reader = ColumnReaderImpl::<T>::new(metadata.column_descr_ptr(), Box::new(pages));
    // Page by page, so that long values are not all unpacked at once.
    let starts = description.offset_index.iter().flat_map(|index| &index.page_locations);
    let ends = starts.skip(1).map(|page| page.first_row_index as usize).chain([rows]);
    let (mut definitions, mut repetitions, mut values, mut done) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for end in ends {
        while done < end {
            let wanted = (end - done).min(SLICE_ROWS);
            let (read, ..) =
                reader.read_records(wanted, Some(&mut definitions), Some(&mut repetitions), &mut values)?;
            if read == 0 {
                return Err(internal("A chunk in memory has too few rows."));
            }
            let in_lists = Some(&repetitions[..]).filter(|levels| !levels.is_empty());
            column.typed::<T>().write_batch(&values, Some(&definitions), in_lists)?;
            done += read;
            definitions.clear();
            repetitions.clear();
            values.clear();
        }
    }
    Ok(())
}
