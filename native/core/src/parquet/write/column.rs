//! Gathers the pages of one column, a chunk at a time.

use super::WriteSettings;
use super::bounds::{is_whole, stored_bounds};
use super::levels::LeafRows;
use super::schema::ColumnSpec;
use super::values::{Extremes, ValueEncoder, enclose};
use crate::error::unsupported;
use crate::parquet::calendar::is_ancient;
use crate::parquet::metadata::*;
use crate::parquet::thrift::Thrift;
use crate::parquet::{MAX_PAGE_BYTES, Rebase, rle};
use crate::protocol::DataType;
use crate::{Condition, Result};

const PAGE_BYTES: usize = 1 << 20;

/// A finished chunk. Its offsets count from its own start.
pub struct Chunk {
    pub pieces: Vec<Vec<u8>>,
    pub metadata: ChunkMetadata,
    pub column_index: Option<ColumnIndex>,
    pub offset_index: OffsetIndex,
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
    bytes: Vec<u8>,
    uncompressed_size: usize,
    rows: usize,
    entries: usize,
    nulls: usize,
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
        let encoder = ValueEncoder::new(spec.data_type.clone());
        Self { spec, extremes: None, encoder, pending: Pending::default(), pages: Pages::default() }
    }

    pub fn buffered_bytes(&self) -> usize {
        self.pages.bytes.len() + self.encoder.page_bytes() + self.encoder.dictionary_bytes()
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
        let is_large =
            self.encoder.page_bytes().max(page.entries) >= PAGE_BYTES || self.encoder.dictionary_is_full();
        if is_large || page.rows >= settings.page_rows { self.finish_page(settings) } else { Ok(()) }
    }

    fn finish_page(&mut self, settings: &WriteSettings) -> Result<()> {
        let page = std::mem::take(&mut self.pending);
        let mut body = Vec::new();
        put_levels(&mut body, &page.repetitions, self.spec.max_repetition, page.entries);
        put_levels(&mut body, &page.definitions, self.spec.max_definition, page.entries);
        let (is_indices, extremes) = self.encoder.take_page(&mut body);
        check_calendar(&extremes, &self.spec.data_type, settings.datetime_rebase)?;
        let data = Some(DataPageHeader {
            num_values: page.entries as i32,
            encoding: if is_indices { encoding::RLE_DICTIONARY } else { encoding::PLAIN },
            definition_encoding: encoding::RLE,
            repetition_encoding: encoding::RLE,
        });
        let (pages, header) =
            (&mut self.pages, PageHeader { page_type: page::DATA, data, ..Default::default() });
        let offset = pages.bytes.len();
        pages.uncompressed_size += put_page(&mut pages.bytes, header, body, settings)?;
        let size = (pages.bytes.len() - offset) as i32;
        pages.locations.push(PageLocation { offset: offset as i64, size, first_row: pages.rows as i64 });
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
            pages.uncompressed_size += put_page(&mut dictionary, header, body, settings)?;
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
        let statistics =
            Statistics { min, max, null_count, is_min_exact, is_max_exact, ..Default::default() };
        let mut encodings = vec![encoding::PLAIN, encoding::RLE];
        encodings.extend((!dictionary.is_empty()).then_some(encoding::RLE_DICTIONARY));
        let metadata = ChunkMetadata {
            physical: self.spec.physical,
            encodings,
            path: self.spec.path.clone(),
            codec: settings.codec as i32,
            num_values: pages.entries as i64,
            uncompressed_size: pages.uncompressed_size as i64,
            compressed_size: (dictionary.len() + pages.bytes.len()) as i64,
            data_page_offset: dictionary.len() as i64,
            dictionary_page_offset: (!dictionary.is_empty()).then_some(0),
            statistics: Some(statistics),
            page_encodings: Some(page_encodings),
            bloom_filter_offset: None,
        };
        pages.extremes.into_iter().for_each(|(min, max)| enclose(&mut self.extremes, min, max));
        Ok(Chunk {
            pieces: vec![dictionary, pages.bytes],
            metadata,
            column_index: Some(pages.index).filter(|_| !pages.lacks_bounds),
            offset_index: OffsetIndex { pages: pages.locations },
        })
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

/// Returns the size that the page would have without compression.
fn put_page(out: &mut Vec<u8>, header: PageHeader, body: Vec<u8>, settings: &WriteSettings) -> Result<usize> {
    let (packed, start) = (settings.codec.compress(&body)?, out.len());
    if body.len().max(packed.len()) > MAX_PAGE_BYTES {
        return Err(unsupported("values that take more than 1 GiB in one page"));
    }
    let crc = Some(crc32fast::hash(&packed) as i32);
    PageHeader { uncompressed_size: body.len() as i32, compressed_size: packed.len() as i32, crc, ..header }
        .write(out);
    let size = out.len() - start + body.len();
    drop(body);
    out.extend(packed);
    Ok(size)
}

fn check_calendar(extremes: &Extremes, data_type: &DataType, rebase: Rebase) -> Result<()> {
    if rebase == Rebase::Exception && is_ancient(extremes, data_type) {
        return Err(Condition::WriteAncientDatetime.error(
            "Dates before 1582-10-15 and times before 1900 are ambiguous to old readers. Set \
             spark.sql.parquet.datetimeRebaseModeInWrite to CORRECTED to write them.",
        ));
    }
    Ok(())
}
