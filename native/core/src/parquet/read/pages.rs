//! Walks the pages of a column chunk. A page that is passed over is neither read nor unpacked.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::Buffer;

use super::ParquetFile;
use super::decryption::{Cipher, LENGTH_BYTES, Module};
use super::footer::chunk_bytes;
use crate::Result;
use crate::error::{corrupt, unsupported};
use crate::parquet::page_header::{DataPage, PageHeader, PageKind};
use crate::parquet::{Codec, rle};
use crate::storage::Source;

/// Most headers are this short, so a read of a page brings the next one's header along.
const HEADER_GUESS: u64 = 256;
const MAX_HEADER_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub struct Page {
    pub header: PageHeader,
    body_offset: u64,
    /// Among the chunk's data pages.
    number: usize,
}

impl Page {
    pub fn is_dictionary(&self) -> bool {
        matches!(self.header.kind, PageKind::Dictionary { .. })
    }

    /// None but a data page has any.
    pub fn entries(&self) -> usize {
        if let PageKind::Data(data) = self.header.kind { data.entries } else { 0 }
    }
}

/// Where a data page is, by the chunk's offset index.
#[derive(Clone)]
pub struct Place {
    pub bytes: Range<u64>,
    pub rows: Range<usize>,
}

pub struct Pages {
    pub column: usize,
    pub bytes: Range<u64>,
    /// Empty unless pages are to be passed over without a look at their headers.
    pub places: Vec<Place>,
    source: Arc<dyn Source>,
    codec: Codec,
    cipher: Option<Cipher>,
    /// Where the footer says that the dictionary is. An encrypted header opens only as the kind that it is.
    dictionary_offset: Option<u64>,
    data_pages: usize,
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
    pub fn new(file: &ParquetFile, group: usize, column: usize) -> Result<Self> {
        let chunk = file.footer.group(group).column(column);
        if chunk.file_path().is_some_and(|path| !path.is_empty()) {
            return Err(unsupported("Parquet columns that are stored in another file"));
        }
        let next = chunk_bytes(chunk).start;
        Ok(Self {
            column,
            bytes: chunk_bytes(chunk),
            places: Vec::new(),
            source: file.source.clone(),
            codec: Codec::of(chunk.compression_codec())?,
            cipher: file.footer.cipher(group, column)?,
            dictionary_offset: chunk.dictionary_page_offset().map(|offset| offset as u64),
            data_pages: 0,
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

    /// Goes on at one of the `places`.
    pub fn jump_to(&mut self, number: usize) {
        self.ahead.clear();
        (self.next, self.data_pages) = (self.places[number].bytes.start, number);
    }

    /// Whether a dictionary may lie before the first of the `places`.
    pub fn has_preamble(&self) -> bool {
        self.places.first().is_some_and(|first| first.bytes.start > self.bytes.start)
    }

    /// The page that comes after `skipped` others.
    pub fn peek(&mut self, skipped: usize) -> Result<&Page> {
        while self.ahead.len() <= skipped {
            let page = self.read_header()?;
            let place =
                self.places.get(page.number).filter(|_| matches!(page.header.kind, PageKind::Data(_)));
            if place.is_some_and(|place| place.bytes.start != self.next || place.rows.len() != page.entries())
            {
                return Err(corrupt("a page is not as the offset index says"));
            }
            self.next = page.body_offset + page.header.stored_bytes as u64;
            self.data_pages += usize::from(matches!(page.header.kind, PageKind::Data(_)));
            self.ahead.push_back(page);
        }
        Ok(&self.ahead[skipped])
    }

    fn read_header(&mut self) -> Result<Page> {
        let mut guess = HEADER_GUESS;
        loop {
            let bytes = self.fetch(self.next, guess, 0)?;
            let mut rest = bytes.as_slice();
            match self.take_header(&mut rest) {
                Ok(header) => {
                    let body_offset = self.next + (bytes.len() - rest.len()) as u64;
                    return Ok(Page { header, body_offset, number: self.data_pages });
                }
                Err(error) if guess >= MAX_HEADER_BYTES || (bytes.len() as u64) < guess => return Err(error),
                Err(_) => guess *= 8,
            }
        }
    }

    fn take_header(&self, bytes: &mut &[u8]) -> Result<PageHeader> {
        let Some(cipher) = &self.cipher else { return PageHeader::read(bytes) };
        let sealed = bytes.split_off(..sealed_length(bytes)).unwrap_or_default();
        let number = (self.dictionary_offset != Some(self.next)).then_some(self.data_pages);
        PageHeader::read(&mut cipher.open(Module::PageHeader(number), sealed)?.as_slice())
    }

    pub fn unpack(&mut self, page: &Page) -> Result<Buffer> {
        let (header, size) = (&page.header, page.header.stored_bytes);
        let fetched = self.fetch(page.body_offset, size as u64, HEADER_GUESS)?;
        let stored = fetched.get(..size).ok_or_else(|| corrupt("the file ends inside a page"))?;
        if header.crc.is_some_and(|crc| crc != crc32fast::hash(stored)) {
            return Err(corrupt("a page does not match its checksum"));
        }
        let packed = match &self.cipher {
            Some(cipher) => decrypt(cipher, page, stored)?.into(),
            None => fetched.slice_with_length(0, size),
        };
        let is_as_stored = matches!(header.kind, PageKind::Data(DataPage { is_compressed: false, .. }));
        if self.codec == Codec::Uncompressed || is_as_stored {
            return Ok(packed);
        }
        let (levels, mut body) = (header.outside_bytes(), reuse(&mut self.unpacked, header.unpacked_bytes));
        match (packed.split_at_checked(levels), body.split_at_mut_checked(levels)) {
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

/// Of the encrypted module that `bytes` starts with.
fn sealed_length(bytes: &[u8]) -> usize {
    LENGTH_BYTES + rle::bits_at(bytes, 0, 32) as usize
}

/// Spark leaves the levels of a version 2 page in the clear, and Arrow's writers encrypt them with the rest.
fn decrypt(cipher: &Cipher, page: &Page, stored: &[u8]) -> Result<Vec<u8>> {
    let clear = if sealed_length(stored) == stored.len() { 0 } else { page.header.outside_bytes() };
    let (levels, sealed) = stored.split_at(clear.min(stored.len()));
    let mut opened = cipher.open(Module::Page((!page.is_dictionary()).then_some(page.number)), sealed)?;
    opened.splice(..0, levels.iter().copied());
    Ok(opened)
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
