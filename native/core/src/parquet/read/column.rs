//! Reads chosen rows of one column chunk.

use std::ops::Range;

use arrow_buffer::Buffer;

use super::pages::{Page, Pages};
use super::values::{Decoder, Layout, Values, with_vector};
use crate::Result;
use crate::error::corrupt;
use crate::parquet::page_header::{DataPage, Levels, PageKind};
use crate::parquet::{MAX_PAGE_ENTRIES, rle};

/// About what one entry of a list takes while it is read.
pub const LIST_ENTRY_BYTES: usize = 24;

#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    pub layout: Layout,
    pub max_definition: u8,
    pub max_repetition: u8,
}

impl Descriptor {
    /// What each row takes, unless rows differ.
    pub fn row_bytes(&self) -> Option<usize> {
        match self.layout {
            _ if self.max_repetition > 0 => None,
            Layout::Sized => None,
            Layout::Bit => Some(1),
            Layout::Four => Some(4),
            Layout::Eight => Some(8),
            Layout::Fixed(width) => Some(width.saturating_add(16)),
        }
    }
}

/// An entry is a value, a null or an empty list.
pub struct Entries {
    pub count: usize,
    /// Empty if every entry is a value.
    pub definitions: Vec<u8>,
    /// Empty outside lists.
    pub repetitions: Vec<u8>,
    pub values: Values,
}

impl Entries {
    /// Closes the gaps between `runs`, whose first row is the first entry. Only outside lists.
    fn keep(&mut self, runs: &[Range<usize>], max_definition: u8) {
        let (mut next_entry, mut next_value, mut entries, mut values) = (0, 0, 0, 0);
        for run in runs {
            let run = run.start - runs[0].start..run.end - runs[0].start;
            let [passed, kept] = [next_entry..run.start, run.clone()].map(|part| {
                part.len() - count_other(self.definitions.get(part).unwrap_or_default(), max_definition)
            });
            let first = next_value + passed;
            with_vector!(&mut self.values, vector => vector.copy_within(first..first + kept, values));
            if !self.definitions.is_empty() {
                self.definitions.copy_within(run.clone(), entries);
            }
            (next_entry, next_value) = (run.end, first + kept);
            (entries, values) = (entries + run.len(), values + kept);
        }
        self.count = entries;
        self.definitions.truncate(entries);
        with_vector!(&mut self.values, vector => vector.truncate(values));
    }
}

#[derive(Clone, Copy)]
pub enum Rows<'a> {
    Runs(&'a [Range<usize>]),
    /// Only for a column outside lists.
    Scattered(&'a [usize]),
}

impl Rows<'_> {
    fn first(self) -> usize {
        match self {
            Self::Runs(runs) => runs[0].start,
            Self::Scattered(rows) => rows[0],
        }
    }

    /// From the first row to the last, if they are several runs with small gaps.
    fn dense_span(self) -> Option<Range<usize>> {
        let Self::Runs([first, .., last]) = self else { return None };
        Some(first.start..last.end).filter(|span| self.count() * 4 > span.len() * 3)
    }

    pub fn count(self) -> usize {
        match self {
            Self::Runs(runs) => runs.iter().map(Range::len).sum(),
            Self::Scattered(rows) => rows.len(),
        }
    }
}

struct OpenPage {
    unread: Range<usize>,
    /// How many rows start among those entries. Only kept inside lists.
    unread_rows: usize,
    definitions: Vec<u8>,
    repetitions: Vec<u8>,
    decoder: Decoder,
}

pub struct ColumnReader {
    pub pages: Pages,
    column: Descriptor,
    dictionary_page: Option<Page>,
    dictionary: Option<Values>,
    page: Option<OpenPage>,
    /// The entries of the chunk in pages that we have not come to.
    entries_ahead: usize,
    /// The row that the next entry starts.
    row: usize,
    /// The bytes that a batch may take, if the chunk's rows could pass that.
    allowance: Option<usize>,
}

impl ColumnReader {
    pub fn new(pages: Pages, column: Descriptor, entries: usize, allowance: Option<usize>) -> Self {
        Self {
            pages,
            column,
            dictionary_page: None,
            dictionary: None,
            page: None,
            entries_ahead: entries,
            row: 0,
            allowance,
        }
    }

    /// How far one batch may go into `rows`, which is at least one row. Averages would not do: long values lie together.
    pub fn reach(&mut self, rows: Range<usize>) -> Result<usize> {
        self.jump_towards(rows.start)?;
        let end = match self.allowance {
            None => rows.end,
            Some(allowance) if self.is_flat() => self.reach_by_pages(&rows, allowance)?,
            Some(allowance) => {
                self.advance(rows.start, None)?;
                let fitting = |page: &OpenPage| page.rows_within(allowance / LIST_ENTRY_BYTES);
                rows.start + self.page.as_ref().map_or(0, fitting)
            }
        };
        Ok(end.clamp(rows.start + 1, rows.end))
    }

    /// Strings keep their pages in memory. The first must be there anyway, so only the others count.
    fn reach_by_pages(&mut self, rows: &Range<usize>, allowance: usize) -> Result<usize> {
        let unopened = self.row + self.page.as_ref().map_or(0, |page| page.unread.len());
        let (mut end, mut bytes, mut skipped) = (unopened, 0, 0);
        while end < rows.end && end - unopened < self.entries_ahead && bytes <= allowance {
            let page = self.pages.peek(skipped)?;
            bytes += if end > rows.start { page.header.unpacked_bytes } else { 0 };
            end = end.saturating_add(page.entries());
            skipped += 1;
        }
        Ok(end)
    }

    /// The rows ascend from past the last row read, and there is at least one.
    pub fn read(&mut self, rows: Rows) -> Result<Entries> {
        self.advance(rows.first(), None)?;
        self.dictionary()?;
        // Starting a run costs more than decoding a few unwanted rows.
        let span = rows.dense_span().filter(|_| self.is_flat());
        let capacity = span.as_ref().map_or_else(|| rows.count(), Range::len);
        let values = Values::with_capacity(self.column.layout, capacity).using(self.dictionary.as_ref());
        let mut out = Entries { count: 0, definitions: Vec::new(), repetitions: Vec::new(), values };
        match (rows, span) {
            (Rows::Runs(runs), Some(span)) => {
                self.read_run(&span, &mut out)?;
                out.keep(runs, self.column.max_definition);
            }
            (Rows::Runs(runs), None) => runs.iter().try_for_each(|run| self.read_run(run, &mut out))?,
            (Rows::Scattered(rows), _) => self.pick(rows, &mut out)?,
        }
        Ok(out)
    }

    pub fn is_flat(&self) -> bool {
        self.column.max_repetition == 0
    }

    fn read_run(&mut self, run: &Range<usize>, out: &mut Entries) -> Result<()> {
        self.advance(run.start, None)?;
        self.advance(run.end, Some(out))
    }

    fn pick(&mut self, mut rows: &[usize], out: &mut Entries) -> Result<()> {
        while let Some((&first, rest)) = rows.split_first() {
            self.read_run(&(first..first + 1), out)?;
            let page = self.page.as_mut().expect("a row was just read from it");
            let (here, later) = rest.split_at(rest.partition_point(|row| row - self.row < page.unread.len()));
            page.pick(here, self.row, self.column.max_definition, self.dictionary.as_ref(), out)?;
            self.row = here.last().map_or(self.row, |last| last + 1);
            rows = later;
        }
        Ok(())
    }

    pub fn dictionary(&mut self) -> Result<Option<&Values>> {
        if self.row == 0 && self.page.is_none() && self.dictionary.is_none() {
            self.dictionary_page = Some(self.pages.peek(0)?).filter(|page| page.is_dictionary()).cloned();
        }
        if let Some(page) = self.dictionary_page.take().filter(|_| self.dictionary.is_none()) {
            let count = if let PageKind::Dictionary { values } = page.header.kind { values } else { 0 };
            if count > MAX_PAGE_ENTRIES {
                return Err(too_many());
            }
            self.dictionary = Some(Values::plain(self.column.layout, self.pages.unpack(&page)?, count)?);
        }
        Ok(self.dictionary.as_ref())
    }

    /// Passes over the pages before that of `row`, if their places are known.
    fn jump_towards(&mut self, row: usize) -> Result<()> {
        let unopened = self.row + self.page.as_ref().map_or(0, |page| page.unread.len());
        let number = self.pages.places.partition_point(|place| place.rows.end <= row);
        let first = self.pages.places.get(number).map(|place| place.rows.start);
        let Some(first) = first.filter(|first| *first > unopened) else { return Ok(()) };
        if unopened == 0
            && self.dictionary.is_none()
            && self.dictionary_page.is_none()
            && self.pages.has_preamble()
        {
            self.dictionary_page = Some(self.pages.peek(0)?).filter(|page| page.is_dictionary()).cloned();
        }
        self.entries_ahead = self.entries_ahead.saturating_sub(first - unopened);
        (self.row, self.page) = (first, None);
        self.pages.jump_to(number);
        Ok(())
    }

    /// Moves to the start of row `end`, and keeps what it passes if there is an `out`.
    fn advance(&mut self, end: usize, mut out: Option<&mut Entries>) -> Result<()> {
        let is_flat = self.is_flat();
        if out.is_none() && !self.pages.places.is_empty() {
            self.jump_towards(end)?;
        }
        // In a list, a row is over only when the next one starts, which may be on the next page.
        while self.row < end || !is_flat {
            let Some(page) = self.page.as_mut().filter(|page| !page.unread.is_empty()) else {
                if self.entries_ahead == 0 {
                    return if self.row == end { Ok(()) } else { Err(corrupt("a column has too few rows")) };
                }
                self.open_page(if is_flat && out.is_none() { end - self.row } else { 0 })?;
                continue;
            };
            let (entries, rows) = page.take_rows(end - self.row);
            self.row += rows;
            page.consume(entries, self.column.max_definition, self.dictionary.as_ref(), out.as_deref_mut())?;
            if !page.unread.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// Opens the next data page, or passes over it if it has no more than `unwanted` entries.
    fn open_page(&mut self, unwanted: usize) -> Result<()> {
        let page = self.pages.next()?;
        let PageKind::Data(DataPage { entries: count, encoding, repetitions, definitions, .. }) =
            page.header.kind
        else {
            if page.is_dictionary() {
                self.dictionary_page = Some(page);
            }
            return Ok(());
        };
        if count > MAX_PAGE_ENTRIES.min(self.entries_ahead) {
            return Err(too_many());
        }
        self.entries_ahead -= count;
        if count <= unwanted {
            self.row += count;
            return Ok(());
        }
        // Lets the next page have its memory.
        self.page = None;
        let (mut body, column) = (self.pages.unpack(&page)?, self.column);
        let repetitions = take_levels(&mut body, repetitions, column.max_repetition, count, false)?;
        let definitions = take_levels(&mut body, definitions, column.max_definition, count, true)?;
        let values = count - count_other(&definitions, column.max_definition);
        let decoder = Decoder::new(column.layout, encoding, body, values)?;
        let unread_rows = repetitions.len() - count_other(&repetitions, 0);
        self.page = Some(OpenPage { unread: 0..count, unread_rows, definitions, repetitions, decoder });
        Ok(())
    }
}

fn too_many() -> crate::Error {
    corrupt(format!("a page or row has more values than its column, or than the limit of {MAX_PAGE_ENTRIES}"))
}

fn count_other(levels: &[u8], level: u8) -> usize {
    levels.iter().filter(|found| **found != level).count()
}

impl OpenPage {
    /// The entries up to the start of the row after the next `rows`, and how many rows they start.
    fn take_rows(&mut self, rows: usize) -> (Range<usize>, usize) {
        let (start, mut started) = (self.unread.start, 0);
        if self.repetitions.is_empty() {
            started = rows.min(self.unread.len());
            self.unread.start += started;
        } else {
            for level in &self.repetitions[self.unread.clone()] {
                if *level == 0 && started == rows {
                    break;
                }
                started += usize::from(*level == 0);
                self.unread.start += 1;
            }
            self.unread_rows -= started;
        }
        (start..self.unread.start, started)
    }

    /// How many rows of a list start among the next `entries`.
    fn rows_within(&self, entries: usize) -> usize {
        if self.unread.len() <= entries {
            return self.unread_rows;
        }
        entries - count_other(&self.repetitions[self.unread.start..][..entries], 0)
    }

    /// Reads rows of this page, whose first unread entry is the row `next`, and stops after the last.
    fn pick(
        &mut self,
        rows: &[usize],
        mut next: usize,
        max_definition: u8,
        dictionary: Option<&Values>,
        out: &mut Entries,
    ) -> Result<()> {
        let (mut gaps, mut gap) = (Vec::with_capacity(rows.len()), 0);
        let has_nulls = !self.definitions.is_empty();
        if has_nulls {
            out.definitions.resize(out.count, max_definition);
        }
        for row in rows {
            let passed = self.unread.start..self.unread.start + row - next;
            (self.unread.start, next) = (passed.end + 1, row + 1);
            gap += passed.len();
            if has_nulls {
                gap -= count_other(&self.definitions[passed.clone()], max_definition);
                out.definitions.push(self.definitions[passed.end]);
                if self.definitions[passed.end] != max_definition {
                    continue;
                }
            }
            gaps.push(std::mem::take(&mut gap));
        }
        out.count += rows.len();
        if !out.definitions.is_empty() {
            out.definitions.resize(out.count, max_definition);
        }
        self.decoder.pick(&gaps, dictionary, &mut out.values)?;
        self.decoder.skip(gap)
    }

    fn consume(
        &mut self,
        entries: Range<usize>,
        max_definition: u8,
        dictionary: Option<&Values>,
        out: Option<&mut Entries>,
    ) -> Result<()> {
        let definitions = self.definitions.get(entries.clone()).unwrap_or_default();
        let values = entries.len() - count_other(definitions, max_definition);
        let Some(out) = out else { return self.decoder.skip(values) };
        // A batch may end in the longest row that a page can hold.
        if out.count + entries.len() > 2 * MAX_PAGE_ENTRIES {
            return Err(too_many());
        }
        if values < entries.len() || !out.definitions.is_empty() {
            out.definitions.resize(out.count, max_definition);
            out.definitions.extend_from_slice(definitions);
            out.definitions.resize(out.count + entries.len(), max_definition);
        }
        out.count += entries.len();
        out.repetitions.extend_from_slice(self.repetitions.get(entries).unwrap_or_default());
        self.decoder.read(values, dictionary, &mut out.values)
    }
}

/// Takes levels off the front of a page. With `may_omit`, one run of the maximum is left out.
fn take_levels(body: &mut Buffer, framing: Levels, max: u8, count: usize, may_omit: bool) -> Result<Vec<u8>> {
    let width = rle::bit_width(max.into());
    let (start, length) = match framing {
        Levels::Outside(length) => (0, length),
        Levels::BitPacked => (0, (count * width).div_ceil(8)),
        Levels::Prefixed if max == 0 => (0, 0),
        Levels::Prefixed => (4, rle::bits_at(body, 0, 32) as usize),
    };
    if start + length > body.len() {
        return Err(corrupt("a page is shorter than its levels"));
    }
    let packed = body.slice_with_length(start, length);
    *body = body.slice(start + length);
    if max == 0 {
        return Ok(Vec::new());
    }
    if let Levels::BitPacked = framing {
        let bit = |at: usize| packed[at / 8] >> (7 - at % 8) & 1;
        let level = |index| (index * width..(index + 1) * width).fold(0, |level, at| level << 1 | bit(at));
        return Ok((0..count).map(level).collect());
    }
    let mut decoder = rle::Decoder::new(packed, width)?;
    if may_omit && decoder.repeats(max.into(), count)? { Ok(Vec::new()) } else { decoder.read_bytes(count) }
}
