//! Tells a remote store which bytes of a row group to fetch: whole columns, or for few rows only their pages.

use std::ops::Range;

use super::ParquetFile;
use super::column::ColumnReader;
use super::pages::{Pages, Place};

/// Fewer bytes than this come quicker whole than in pieces.
const WORTH_PICKING_BYTES: u64 = 2 << 20;
/// Picking pays if the page indexes leave no more than one row in this many.
const ROWS_PER_CANDIDATE: usize = 4;
/// After a filter has passed so many rows, or rows in so many batches, more are likely, and each would cost a wait.
const MAX_NEEDLES: usize = 8;
const MAX_PICKS: usize = 2;

type Readers = [Vec<ColumnReader>];

#[derive(Default)]
pub struct Fetching {
    group: usize,
    /// How often the untested columns may still be fetched for single rows, and whether they were.
    picks_left: usize,
    has_picked: bool,
}

impl Fetching {
    /// Starts on a row group, of which the page indexes leave these `rows`.
    pub fn begin(
        file: &ParquetFile,
        group: usize,
        rows: &[Range<usize>],
        tested: &mut Readers,
        output: &mut Readers,
    ) -> Self {
        if !file.source.is_remote() {
            return Self::default();
        }
        let is_few = rows.iter().map(Range::len).sum::<usize>() * ROWS_PER_CANDIDATE
            <= file.footer.group(group).num_rows() as usize;
        let (first, rest) = (bytes(tested, &[], None), bytes(output, tested, None));
        let size = |ranges: &[Range<u64>]| {
            ranges.iter().fold(0u64, |sum, range| sum.saturating_add(range.end - range.start))
        };
        if is_few && size(&first).saturating_add(size(&rest)) > WORTH_PICKING_BYTES {
            find_places(file, group, tested.iter_mut().chain(output.iter_mut()).flatten());
            // So few rows are not worth a second wait.
            file.source
                .expect(&[[bytes(tested, &[], Some(rows)), bytes(output, tested, Some(rows))].concat()]);
            return Self::default();
        }
        let picks_left = if size(&rest) > WORTH_PICKING_BYTES { MAX_PICKS } else { 0 };
        file.source.expect(&[first, rest]);
        Self { group, picks_left, has_picked: false }
    }

    /// Call it with the rows of each batch that have passed the filter, before their other columns are read.
    pub fn before_reading(
        &mut self,
        file: &ParquetFile,
        passed: impl Iterator<Item = usize>,
        tested: &Readers,
        output: &mut Readers,
    ) {
        if self.picks_left == 0 && !self.has_picked {
            return;
        }
        let mut rows: Vec<_> = passed.take(MAX_NEEDLES + 1).map(|row| row..row + 1).collect();
        let had_picked = self.has_picked;
        self.has_picked = self.picks_left > 0 && rows.len() <= MAX_NEEDLES;
        if self.has_picked {
            self.picks_left -= 1;
            if !had_picked {
                find_places(file, self.group, output.iter_mut().flatten());
            }
        } else {
            self.picks_left = 0;
            if !had_picked {
                return;
            }
            rows.truncate(1);
            rows[0].end = usize::MAX;
        }
        file.source.expect(&[bytes(tested, &[], None), bytes(output, tested, Some(&rows))]);
    }
}

/// What the `readers` need for these rows or for all, beyond the columns of the `others`.
fn bytes(readers: &Readers, others: &Readers, rows: Option<&[Range<usize>]>) -> Vec<Range<u64>> {
    let is_new = |pages: &&Pages| others.iter().flatten().all(|other| other.pages.column != pages.column);
    let mut ranges = Vec::new();
    for pages in readers.iter().flatten().map(|reader| &reader.pages).filter(is_new) {
        let Some((rows, first)) = rows.zip(pages.places.first()) else {
            ranges.push(pages.bytes.clone());
            continue;
        };
        let is_wanted = |place: &&Place| {
            let next = rows.get(rows.partition_point(|rows| rows.end <= place.rows.start));
            next.is_some_and(|rows| rows.start < place.rows.end)
        };
        ranges.extend(pages.has_preamble().then_some(pages.bytes.start..first.bytes.start));
        ranges.extend(pages.places.iter().filter(is_wanted).map(|place| place.bytes.clone()));
    }
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup();
    ranges
}

/// Only outside lists does a page's count of values show whether the index is right.
fn find_places<'a>(file: &ParquetFile, group: usize, readers: impl Iterator<Item = &'a mut ColumnReader>) {
    let flat: Vec<_> = readers.filter(|reader| reader.is_flat()).map(|reader| &mut reader.pages).collect();
    let index = |pages: &&mut Pages| file.footer.group(group).column(pages.column).offset_index_range();
    file.source.expect(&[flat.iter().filter_map(index).collect()]);
    for pages in flat {
        pages.places = places(file, group, pages).unwrap_or_default();
    }
}

/// `None` unless the pages follow each other to the end of the chunk, and from the first row to the last.
fn places(file: &ParquetFile, group: usize, pages: &Pages) -> Option<Vec<Place>> {
    let listed = file.offset_index(group, pages.column)?.page_locations;
    let ends =
        listed.iter().skip(1).map(|page| page.first_row_index).chain([file.footer.group(group).num_rows()]);
    let (mut places, mut row, mut offset) = (Vec::new(), 0, u64::try_from(listed.first()?.offset).ok()?);
    for (page, end) in listed.iter().zip(ends) {
        let after = offset.checked_add(u64::try_from(page.compressed_page_size).ok()?)?;
        if (page.offset as u64, page.first_row_index) != (offset, row)
            || end <= row
            || offset < pages.bytes.start
        {
            return None;
        }
        places.push(Place { bytes: offset..after, rows: row as usize..end as usize });
        (row, offset) = (end, after);
    }
    (offset == pages.bytes.end).then_some(places)
}
