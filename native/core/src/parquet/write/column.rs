//! Gathers the pages of one column, a chunk at a time.

use std::sync::Arc;

use parquet::basic::{Encoding, PageType};
use parquet::bloom_filter::Sbbf;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{
    ColumnChunkMetaData, ColumnIndexBuilder, OffsetIndexBuilder, PageEncodingStats,
};

use super::WriteSettings;
use super::bounds::{chunk_statistics, stored_bounds};
use super::chunk::{Chunk, Pieces};
use super::levels::LeafRows;
use super::schema::ColumnSpec;
use super::values::{Extremes, ValueEncoder, allocated, enclose};
use crate::error::unsupported;
use crate::parquet::calendar::is_ancient;
use crate::parquet::page_header::header_for;
use crate::parquet::source::CrateSource;
use crate::parquet::{MAX_PAGE_BYTES, MAX_PAGE_ENTRIES, Rebase, rle};
use crate::protocol::DataType;
use crate::{Condition, Result};

/// What the indexes keep of a page, but for long bounds.
pub const INDEX_BYTES_PER_PAGE: usize = 160;

#[derive(Default)]
struct Pending {
    rows: usize,
    entries: usize,
    values: usize,
    definitions: Vec<u8>,
    repetitions: Vec<u8>,
}

#[derive(Default)]
struct Pages {
    pieces: Vec<Vec<u8>>,
    size: usize,
    uncompressed_size: usize,
    rows: usize,
    entries: usize,
    nulls: usize,
    /// The entries at each definition level below the highest.
    definition_counts: Vec<i64>,
    /// How many are plain, and how many use the dictionary.
    counts: [i32; 2],
    extremes: Extremes,
    summaries: Vec<PageSummary>,
}

/// What the indexes say of a page.
struct PageSummary {
    rows: usize,
    values: usize,
    nulls: usize,
    bounds: Option<(Vec<u8>, Vec<u8>)>,
}

pub struct ColumnWriter {
    pub spec: ColumnSpec,
    /// Over all finished chunks.
    pub extremes: Extremes,
    encoder: ValueEncoder,
    pending: Pending,
    pages: Pages,
}

impl ColumnWriter {
    pub fn new(spec: ColumnSpec) -> Self {
        let encoder = ValueEncoder::new(&spec);
        Self { spec, extremes: None, encoder, pending: Pending::default(), pages: Pages::default() }
    }

    /// About what the chunk would take in the file.
    pub fn chunk_bytes(&self) -> usize {
        self.pages.size + self.encoder.page_bytes() + self.encoder.dictionary_bytes()
    }

    /// The memory that finishing the chunk would free.
    pub fn buffered_bytes(&self) -> usize {
        let levels = allocated(&self.pending.definitions) + allocated(&self.pending.repetitions);
        self.pages.size
            + self.pages.pieces.len() * INDEX_BYTES_PER_PAGE
            + levels
            + self.encoder.memory_bytes()
    }

    pub fn write(&mut self, leaf: LeafRows, rows: usize, settings: &WriteSettings) -> Result<()> {
        if self.encoder.overflows_dictionary(&leaf.values) {
            if self.pending.rows > 0 {
                self.finish_page(settings)?;
            }
            self.encoder.stop_dictionary();
        }
        let (page, full) = (&mut self.pending, self.spec.max_definition());
        if !leaf.definitions.is_empty() || !page.definitions.is_empty() {
            page.definitions.resize(page.entries, full);
            page.definitions.extend(leaf.definitions);
            page.definitions.resize(page.entries + leaf.entries, full);
        }
        page.repetitions.extend(leaf.repetitions);
        page.rows += rows;
        page.entries += leaf.entries;
        page.values += leaf.values.len();
        self.encoder.push(&leaf.values);
        let is_large = self.encoder.page_bytes().max(page.entries)
            >= settings.page_bytes.min(MAX_PAGE_ENTRIES / 16)
            || self.encoder.dictionary_is_full();
        if is_large || page.rows >= settings.page_rows { self.finish_page(settings) } else { Ok(()) }
    }

    fn finish_page(&mut self, settings: &WriteSettings) -> Result<()> {
        let page = std::mem::take(&mut self.pending);
        if page.entries > MAX_PAGE_ENTRIES {
            return Err(unsupported(format!(
                "a row with more than {MAX_PAGE_ENTRIES} elements in {}",
                self.spec.path()[0]
            )));
        }
        // A page without values is plain, and Spark's reader of lists fails if a dictionary page follows that.
        if page.values == 0 && self.spec.max_repetition() > 0 {
            self.encoder.stop_dictionary();
        }
        let mut body = Vec::new();
        put_levels(&mut body, &page.repetitions, self.spec.max_repetition(), page.entries);
        put_levels(&mut body, &page.definitions, self.spec.max_definition(), page.entries);
        let (is_indices, extremes) = self.encoder.take_page(&mut body);
        check_calendar(&extremes, &self.spec.data_type, settings.rebase_of(&self.spec.data_type))?;
        let encoding = if is_indices { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN };
        let (piece, uncompressed_size) =
            pack_page(PageType::DATA_PAGE, page.entries, encoding, body, settings)?;
        let pages = &mut self.pages;
        pages.uncompressed_size += uncompressed_size;
        pages.size += piece.len();
        pages.pieces.push(piece);
        pages.definition_counts.resize(self.spec.max_definition().into(), 0);
        for (level, count) in (0..).zip(&mut pages.definition_counts).filter(|_| page.values < page.entries) {
            *count += page.definitions.iter().filter(|found| **found == level).count() as i64;
        }
        pages.counts[usize::from(is_indices)] += 1;
        pages.rows += page.rows;
        pages.entries += page.entries;
        pages.nulls += page.entries - page.values;

        let (bounds, nulls) = (stored_bounds(&extremes, &self.spec), page.entries - page.values);
        pages.summaries.push(PageSummary { rows: page.rows, values: page.values, nulls, bounds });
        extremes.into_iter().for_each(|(min, max)| enclose(&mut pages.extremes, min, max));
        Ok(())
    }

    pub fn finish_chunk(&mut self, settings: &WriteSettings) -> Result<Chunk> {
        if self.pending.rows > 0 {
            self.finish_page(settings)?;
        }
        let (mut pages, mut dictionary) = (std::mem::take(&mut self.pages), Vec::new());
        if let Some((body, count)) = self.encoder.take_dictionary() {
            let uncompressed_size;
            (dictionary, uncompressed_size) =
                pack_page(PageType::DICTIONARY_PAGE, count, Encoding::PLAIN, body, settings)?;
            pages.uncompressed_size += uncompressed_size;
        }
        let (mut bounds, mut offsets) =
            (ColumnIndexBuilder::new(self.spec.physical()), OffsetIndexBuilder::new());
        let mut offset = dictionary.len();
        for (page, piece) in std::mem::take(&mut pages.summaries).into_iter().zip(&pages.pieces) {
            offsets.append_row_count(page.rows as i64);
            offsets.append_offset_and_size(offset as i64, piece.len() as i32);
            offset += piece.len();
            if page.bounds.is_none() && page.values > 0 || !self.spec.settings.has_statistics {
                bounds.to_invalid();
            }
            // A page with NaN has no bounds.
            let ((min, max), nans) =
                (page.bounds.unwrap_or_default(), self.spec.data_type.is_floating().then_some(0));
            bounds.append(page.values == 0, min, max, page.nulls as i64, nans);
        }
        let description = ColumnCloseResult {
            bytes_written: offset as u64,
            rows_written: pages.rows as u64,
            metadata: self.describe(&pages, dictionary.len(), settings)?,
            // A dictionary that has every value is the better filter.
            bloom_filter: self.take_bloom_filter().filter(|_| pages.counts[0] > 0),
            column_index: bounds.valid().then(|| bounds.build()).transpose()?,
            offset_index: Some(offsets.build()),
        };
        pages.extremes.into_iter().for_each(|(min, max)| enclose(&mut self.extremes, min, max));
        let source = Arc::new(Pieces::new([dictionary].into_iter().chain(pages.pieces)));
        Ok(Chunk { bytes: CrateSource::unbuffered(source), description })
    }

    /// Offsets count from the chunk's own start.
    fn describe(
        &self,
        pages: &Pages,
        dictionary_bytes: usize,
        settings: &WriteSettings,
    ) -> Result<ColumnChunkMetaData> {
        let has_dictionary = dictionary_bytes > 0;
        let counts = [
            (PageType::DICTIONARY_PAGE, Encoding::PLAIN, i32::from(has_dictionary)),
            (PageType::DATA_PAGE, Encoding::PLAIN, pages.counts[0]),
            (PageType::DATA_PAGE, Encoding::RLE_DICTIONARY, pages.counts[1]),
        ];
        let counts =
            counts.map(|(page_type, encoding, count)| PageEncodingStats { page_type, encoding, count });
        let mut encodings = vec![Encoding::PLAIN, Encoding::RLE];
        encodings.extend(has_dictionary.then_some(Encoding::RLE_DICTIONARY));
        let mut metadata = ColumnChunkMetaData::builder(self.spec.descriptor.clone())
            .set_encodings(encodings)
            .set_page_encoding_stats(counts.into_iter().filter(|pages| pages.count > 0).collect())
            .set_compression_codec(settings.codec.stored())
            .set_num_values(pages.entries as i64)
            .set_total_uncompressed_size(pages.uncompressed_size as i64)
            .set_total_compressed_size((dictionary_bytes + pages.size) as i64)
            .set_dictionary_page_offset(has_dictionary.then_some(0))
            .set_data_page_offset(dictionary_bytes as i64);
        if self.spec.settings.has_statistics {
            let definitions =
                [&pages.definition_counts[..], &[(pages.entries - pages.nulls) as i64]].concat();
            metadata = metadata
                .set_statistics(chunk_statistics(&pages.extremes, pages.nulls, &self.spec))
                .set_definition_level_histogram(Some(definitions.into()));
        }
        Ok(metadata.build()?)
    }

    fn take_bloom_filter(&mut self) -> Option<Sbbf> {
        let (settings, mut hashes) =
            (self.spec.settings.bloom_filter?, std::mem::take(self.encoder.hashes.as_mut()?));
        let distinct = settings.distinct_values.unwrap_or_else(|| {
            hashes.sort_unstable();
            hashes.dedup();
            hashes.len() as u64
        });
        // The format's formula. The crate's use of it knows no limit, and it rounds up to a power of two.
        let bytes = distinct as f64 / -(1.0 - settings.false_share.powf(1.0 / 8.0)).ln();
        let mut filter =
            Sbbf::new_with_num_of_bytes((bytes as usize).min(1 << settings.max_bytes.max(1).ilog2()));
        hashes.into_iter().for_each(|hash| filter.insert_hash(hash));
        Some(filter)
    }
}

/// No levels at all stand for `count` of the maximum.
fn put_levels(body: &mut Vec<u8>, levels: &[u8], max: u8, count: usize) {
    let (mut packed, width) = (Vec::new(), rle::bit_width(max.into()));
    match levels {
        _ if max == 0 => return,
        [] => rle::put_repeated(&mut packed, max.into(), count, width),
        _ => rle::encode(&mut packed, levels, width),
    }
    body.extend((packed.len() as u32).to_le_bytes());
    body.extend(packed);
}

/// Also returns the size that the page would have without compression.
fn pack_page(
    page_type: PageType,
    entries: usize,
    encoding: Encoding,
    body: Vec<u8>,
    settings: &WriteSettings,
) -> Result<(Vec<u8>, usize)> {
    let packed = settings.codec.compress(&body, settings.zstd_level)?;
    if body.len().max(packed.len()) > MAX_PAGE_BYTES {
        return Err(unsupported("values that take more than 1 GiB in one page"));
    }
    let mut page = header_for(page_type, entries, encoding, body.len(), &packed)?;
    let size = page.len() + body.len();
    drop(body);
    page.reserve_exact(packed.len());
    page.extend(packed);
    Ok((page, size))
}

fn check_calendar(extremes: &Extremes, data_type: &DataType, rebase: Rebase) -> Result<()> {
    if rebase == Rebase::Exception && is_ancient(extremes, data_type) {
        return Err(Condition::WriteAncientDatetime.error(
            "Dates before 1582-10-15 and times before 1900 are ambiguous to old readers. Set \
             spark.sql.parquet.datetimeRebaseModeInWrite and int96RebaseModeInWrite to CORRECTED to write them.",
        ));
    }
    Ok(())
}
