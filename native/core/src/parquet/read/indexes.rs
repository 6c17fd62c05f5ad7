//! A chunk's page indexes and bloom filter. They are optional, so one that cannot be read is as good as absent.

use std::ops::Range;

use parquet::bloom_filter::Sbbf;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::index_reader::{decode_column_index, decode_offset_index};
use parquet::file::page_index::offset_index::OffsetIndexMetaData;

use super::ParquetFile;
use super::decryption::Module;
use crate::parquet::parsing;
use crate::parquet::source::CrateSource;

const MAX_INDEX_BYTES: u64 = 64 << 20;

impl ParquetFile {
    pub(in crate::parquet) fn column_index(
        &self,
        group: usize,
        column: usize,
    ) -> Option<ColumnIndexMetaData> {
        let chunk = self.footer.group(group).column(column);
        let bytes = self.index_bytes(group, column, Module::ColumnIndex, chunk.column_index_range()?)?;
        parsing(|| decode_column_index(&bytes, chunk.column_type())).ok()
    }

    pub(in crate::parquet) fn offset_index(
        &self,
        group: usize,
        column: usize,
    ) -> Option<OffsetIndexMetaData> {
        let range = self.footer.group(group).column(column).offset_index_range()?;
        let bytes = self.index_bytes(group, column, Module::OffsetIndex, range)?;
        parsing(|| decode_offset_index(&bytes)).ok()
    }

    /// The crate cannot decrypt one.
    pub(in crate::parquet) fn bloom_filter(&self, group: usize, column: usize) -> Option<Sbbf> {
        let chunk = self.footer.group(group).column(column);
        chunk.bloom_filter_offset().filter(|_| chunk.crypto_metadata().is_none())?;
        let source = CrateSource::unbuffered(self.source.clone());
        parsing(|| Sbbf::read_from_column_chunk(chunk, &source))
            .ok()?
            .filter(|filter| filter.num_blocks() > 0)
    }

    fn index_bytes(&self, group: usize, column: usize, module: Module, range: Range<u64>) -> Option<Vec<u8>> {
        let bytes = self.source.read_range(range.start, MAX_INDEX_BYTES.min(range.end - range.start)).ok()?;
        match self.footer.cipher(group, column).ok()? {
            Some(cipher) => cipher.open(module, &bytes).ok(),
            None => Some(bytes),
        }
    }
}
