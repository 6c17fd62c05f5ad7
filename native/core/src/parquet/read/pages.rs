//! Walks the pages of a column chunk. A page that is passed over is neither read nor unpacked.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_buffer::Buffer;

use crate::Result;
use crate::error::{corrupt, unsupported};
use crate::parquet::metadata::{ColumnChunk, PageHeader, page};
use crate::parquet::thrift::{Cursor, Thrift};
use crate::parquet::{Codec, MAX_PAGE_BYTES};
use crate::storage::Source;

/// Most headers are this short, so a read of a page brings the next one's header along.
const HEADER_GUESS: u64 = 256;
const MAX_HEADER_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub struct Page {
    pub header: PageHeader,
    body_offset: u64,
}

impl Page {
    /// The number of entries and their encoding, if it is a data page.
    pub fn data(&self) -> Result<Option<(usize, i32)>> {
        match (self.header.page_type, &self.header.data, &self.header.data_v2) {
            (page::DATA, Some(header), _) => Ok(Some((header.num_values as usize, header.encoding))),
            (page::DATA_V2, _, Some(header)) => Ok(Some((header.num_values as usize, header.encoding))),
            (page::DATA | page::DATA_V2, ..) => Err(corrupt("a page lacks its header")),
            _ => Ok(None),
        }
    }
}

pub struct Pages {
    source: Arc<dyn Source>,
    codec: Codec,
    /// The headers that were read ahead of their turn, and where the one after them is.
    ahead: VecDeque<Page>,
    next: u64,
    /// The bytes that were read last, and where they start.
    window: (u64, Buffer),
    /// The page that was unpacked last.
    unpacked: Buffer,
    pub bytes_read: u64,
}

impl Pages {
    pub fn new(source: Arc<dyn Source>, chunk: &ColumnChunk) -> Result<Self> {
        if chunk.file_path.as_ref().is_some_and(|path| !path.is_empty()) {
            return Err(unsupported("Parquet columns that are stored in another file"));
        }
        let (codec, next) = (Codec::numbered(chunk.metadata.codec)?, chunk.metadata.start());
        Ok(Self {
            source,
            codec,
            ahead: VecDeque::new(),
            next,
            window: (0, Buffer::default()),
            unpacked: Buffer::default(),
            bytes_read: 0,
        })
    }

    /// At least `length` bytes from `offset`, unless the file ends first.
    fn fetch(&mut self, offset: u64, length: u64, ahead: u64) -> Result<Buffer> {
        let (start, bytes) = &self.window;
        if offset < *start || offset + length > start + bytes.len() as u64 {
            let rest = self.source.size().checked_sub(offset);
            let length =
                (length + ahead).min(rest.ok_or_else(|| corrupt("a page lies past the file's end"))?);
            let mut bytes = reuse(&mut self.window.1, length as usize);
            self.source.read_at(offset, &mut bytes)?;
            self.window = (offset, bytes.into());
            self.bytes_read += length;
        }
        Ok(self.window.1.slice((offset - self.window.0) as usize))
    }

    pub fn next(&mut self) -> Result<Page> {
        self.peek(0)?;
        Ok(self.ahead.pop_front().expect("just read"))
    }

    /// The page that comes after `skipped` others.
    pub fn peek(&mut self, skipped: usize) -> Result<&Page> {
        while self.ahead.len() <= skipped {
            let page = self.read_header()?;
            self.next = page.body_offset + page.header.compressed_size as u64;
            self.ahead.push_back(page);
        }
        Ok(&self.ahead[skipped])
    }

    fn read_header(&mut self) -> Result<Page> {
        let mut guess = HEADER_GUESS;
        loop {
            let bytes = self.fetch(self.next, guess, 0)?;
            let mut input = Cursor::new(&bytes);
            match PageHeader::read(&mut input) {
                Ok(header) => {
                    let sizes = [header.compressed_size, header.uncompressed_size];
                    if sizes.iter().any(|size| *size as usize > MAX_PAGE_BYTES) {
                        return Err(corrupt("a page claims to be larger than 1 GiB"));
                    }
                    let body_offset = self.next + (bytes.len() - input.rest.len()) as u64;
                    return Ok(Page { header, body_offset });
                }
                Err(error) if guess >= MAX_HEADER_BYTES || (bytes.len() as u64) < guess => return Err(error),
                Err(_) => guess *= 8,
            }
        }
    }

    pub fn unpack(&mut self, page: &Page) -> Result<Buffer> {
        let header = &page.header;
        let size = header.compressed_size as usize;
        let fetched = self.fetch(page.body_offset, size as u64, HEADER_GUESS)?;
        let packed = fetched.get(..size).ok_or_else(|| corrupt("the file ends inside a page"))?;
        if header.crc.is_some_and(|crc| crc as u32 != crc32fast::hash(packed)) {
            return Err(corrupt("a page does not match its checksum"));
        }
        let version_2 = header.data_v2.as_ref();
        if self.codec == Codec::Uncompressed
            || version_2.is_some_and(|page| page.is_compressed == Some(false))
        {
            return Ok(fetched.slice_with_length(0, size));
        }
        // The levels of a version 2 page come before the part that is compressed.
        let levels = version_2.map_or(0, |page| page.repetition_length.wrapping_add(page.definition_length));
        let mut body = reuse(&mut self.unpacked, header.uncompressed_size as usize);
        match (packed.split_at_checked(levels as usize), body.split_at_mut_checked(levels as usize)) {
            (Some((levels, packed)), Some((copy, values))) => {
                copy.copy_from_slice(levels);
                self.codec.decompress(packed, values)?;
            }
            _ => return Err(corrupt("a page is shorter than its levels")),
        }
        self.unpacked = body.into();
        Ok(self.unpacked.clone())
    }
}

/// Memory to overwrite: that of `old` if nothing else points into it, which saves clearing it.
fn reuse(old: &mut Buffer, length: usize) -> Vec<u8> {
    match std::mem::take(old).into_vec() {
        Ok(mut bytes) if (length..=2 * length).contains(&bytes.capacity()) => {
            bytes.resize(length, 0);
            bytes
        }
        _ => vec![0; length],
    }
}
