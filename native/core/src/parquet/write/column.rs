//! Gathers the pages of one column, a chunk at a time.

use super::WriteSettings;
use super::bounds::{is_whole, stored_bounds};
use super::levels::LeafRows;
use super::schema::ColumnSpec;
use super::values::{Extremes, ValueEncoder, allocated, enclose};
use crate::error::unsupported;
use crate::parquet::calendar::is_ancient;
use crate::parquet::metadata::{SizeStatistics, *};
use crate::parquet::thrift::Thrift;
use crate::parquet::{MAX_PAGE_BYTES, MAX_PAGE_ENTRIES, Rebase, bloom, rle};
use crate::protocol::{DataType, Scalar};
use crate::{Condition, Result};

/// What the indexes keep of a page, but for long bounds.
pub const INDEX_BYTES_PER_PAGE: usize = 160;

/// A finished chunk. Its offsets count from its own start.
pub struct Chunk {
    pub pieces: Vec<Vec<u8>>,
    pub metadata: ChunkMetadata,
    pub column_index: Option<ColumnIndex>,
    pub offset_index: OffsetIndex,
    pub bloom_filter: Option<Vec<u8>>,
}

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
    index: ColumnIndex,
    lacks_bounds: bool,
    locations: Vec<PageLocation>,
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
        let (page, full) = (&mut self.pending, self.spec.max_definition);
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
                self.spec.path[0]
            )));
        }
        // A page without values is plain, and Spark's reader of lists fails if a dictionary page follows that.
        if page.values == 0 && self.spec.max_repetition > 0 {
            self.encoder.stop_dictionary();
        }
        let mut body = Vec::new();
        put_levels(&mut body, &page.repetitions, self.spec.max_repetition, page.entries);
        put_levels(&mut body, &page.definitions, self.spec.max_definition, page.entries);
        let (is_indices, extremes) = self.encoder.take_page(&mut body);
        check_calendar(&extremes, &self.spec.data_type, settings.rebase_of(&self.spec.data_type))?;
        let data = Some(DataPageHeader {
            num_values: page.entries as i32,
            encoding: if is_indices { encoding::RLE_DICTIONARY } else { encoding::PLAIN },
            definition_encoding: encoding::RLE,
            repetition_encoding: encoding::RLE,
        });
        let (pages, header) =
            (&mut self.pages, PageHeader { page_type: page::DATA, data, ..Default::default() });
        let (piece, uncompressed_size) = pack_page(header, body, settings)?;
        let (offset, size) = (pages.size as i64, piece.len() as i32);
        pages.locations.push(PageLocation { offset, size, first_row: pages.rows as i64 });
        pages.uncompressed_size += uncompressed_size;
        pages.size += piece.len();
        pages.pieces.push(piece);
        pages.definition_counts.resize(self.spec.max_definition.into(), 0);
        for (level, count) in (0..).zip(&mut pages.definition_counts).filter(|_| page.values < page.entries) {
            *count += page.definitions.iter().filter(|found| **found == level).count() as i64;
        }
        pages.counts[usize::from(is_indices)] += 1;
        pages.rows += page.rows;
        pages.entries += page.entries;
        pages.nulls += page.entries - page.values;

        let bounds = stored_bounds(&extremes, &self.spec);
        pages.lacks_bounds |= bounds.is_none() && page.values > 0;
        let (min, max) = bounds.unwrap_or_default();
        pages.index.null_pages.push(page.values == 0);
        pages.index.mins.push(min);
        pages.index.maxes.push(max);
        pages.index.null_counts.get_or_insert_default().push((page.entries - page.values) as i64);
        extremes.into_iter().for_each(|(min, max)| enclose(&mut pages.extremes, min, max));
        Ok(())
    }

    pub fn finish_chunk(&mut self, settings: &WriteSettings) -> Result<Chunk> {
        if self.pending.rows > 0 {
            self.finish_page(settings)?;
        }
        let (mut pages, mut dictionary) = (std::mem::take(&mut self.pages), Vec::new());
        let mut page_encodings = Vec::new();
        if let Some((body, count)) = self.encoder.take_dictionary() {
            let values = Some(DictionaryPageHeader { num_values: count as i32, encoding: encoding::PLAIN });
            let header = PageHeader { page_type: page::DICTIONARY, dictionary: values, ..Default::default() };
            let uncompressed_size;
            (dictionary, uncompressed_size) = pack_page(header, body, settings)?;
            pages.uncompressed_size += uncompressed_size;
            page_encodings.push(PageEncoding {
                page_type: page::DICTIONARY,
                encoding: encoding::PLAIN,
                count: 1,
            });
        }
        let data_pages = [encoding::PLAIN, encoding::RLE_DICTIONARY].into_iter().zip(pages.counts);
        let data_pages = data_pages.filter(|(_, count)| *count > 0);
        page_encodings.extend(data_pages.map(|(encoding, count)| PageEncoding {
            page_type: page::DATA,
            encoding,
            count,
        }));
        pages.locations.iter_mut().for_each(|page| page.offset += dictionary.len() as i64);

        let (min, max) = stored_bounds(&pages.extremes, &self.spec).unzip();
        let (is_min_exact, is_max_exact) = pages
            .extremes
            .as_ref()
            .filter(|_| min.is_some())
            .map(|(min, max)| (is_whole(min), is_whole(max)))
            .unzip();
        let null_count = Some(pages.nulls as i64);
        let is_number = pages.extremes.as_ref().is_none_or(|(_, max)| *max != Scalar::NAN);
        let nan_count = (self.spec.data_type.is_floating() && is_number).then_some(0);
        let statistics =
            Statistics { min, max, null_count, is_min_exact, is_max_exact, nan_count, ..Default::default() };
        pages.definition_counts.push((pages.entries - pages.nulls) as i64);
        let has_statistics = self.spec.settings.has_statistics;
        let mut encodings = vec![encoding::PLAIN, encoding::RLE];
        encodings.extend((!dictionary.is_empty()).then_some(encoding::RLE_DICTIONARY));
        let metadata = ChunkMetadata {
            physical: self.spec.physical,
            encodings,
            path: self.spec.path.clone(),
            codec: settings.codec as i32,
            num_values: pages.entries as i64,
            uncompressed_size: pages.uncompressed_size as i64,
            compressed_size: (dictionary.len() + pages.size) as i64,
            data_page_offset: dictionary.len() as i64,
            dictionary_page_offset: (!dictionary.is_empty()).then_some(0),
            statistics: has_statistics.then_some(statistics),
            sizes: has_statistics
                .then_some(SizeStatistics { definition_counts: Some(pages.definition_counts) }),
            page_encodings: Some(page_encodings),
            bloom_filter_offset: None,
        };
        pages.extremes.into_iter().for_each(|(min, max)| enclose(&mut self.extremes, min, max));
        Ok(Chunk {
            pieces: [dictionary].into_iter().chain(pages.pieces).collect(),
            metadata,
            column_index: Some(pages.index).filter(|_| has_statistics && !pages.lacks_bounds),
            offset_index: OffsetIndex { pages: pages.locations },
            // A dictionary that has every value is the better filter.
            bloom_filter: self.take_bloom_filter().filter(|_| pages.counts[0] > 0),
        })
    }

    fn take_bloom_filter(&mut self) -> Option<Vec<u8>> {
        let (settings, mut hashes) =
            (self.spec.settings.bloom_filter?, std::mem::take(self.encoder.hashes.as_mut()?));
        let distinct = settings.distinct_values.unwrap_or_else(|| {
            hashes.sort_unstable();
            hashes.dedup();
            hashes.len() as u64
        });
        Some(bloom::build(&hashes, distinct, settings.false_share, settings.max_bytes))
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
fn pack_page(header: PageHeader, body: Vec<u8>, settings: &WriteSettings) -> Result<(Vec<u8>, usize)> {
    let (packed, mut page) = (settings.codec.compress(&body, settings.zstd_level)?, Vec::new());
    if body.len().max(packed.len()) > MAX_PAGE_BYTES {
        return Err(unsupported("values that take more than 1 GiB in one page"));
    }
    let crc = Some(crc32fast::hash(&packed) as i32);
    PageHeader { uncompressed_size: body.len() as i32, compressed_size: packed.len() as i32, crc, ..header }
        .write(&mut page);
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
