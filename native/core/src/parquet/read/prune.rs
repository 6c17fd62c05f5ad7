//! Rules out rows of a row group by its statistics, bloom filters, dictionaries and page indexes.
//!
//! All of these are optional, so whatever cannot be read or trusted rules out nothing.

use std::ops::Range;

use super::ParquetFile;
use super::column::ColumnReader;
use super::convert::{Calendar, Conversion};
use super::plan::{Plan, Shape};
use super::schema::Annotation;
use super::values::{Layout, Values};
use crate::parquet::metadata::{self, ColumnChunk, ColumnIndex, OffsetIndex, RowGroup, encoding, physical};
use crate::parquet::thrift::{Cursor, Thrift};
use crate::parquet::{Rebase, bloom};
use crate::predicate::{Bounds, Node, Test};
use crate::protocol::{DataType, Scalar};
use crate::{Host, arrays};

/// With more values than this, a bloom filter says yes to some anyway.
const MAX_BLOOM_PROBES: usize = 64;

pub struct Pruner<'a> {
    file: &'a ParquetFile,
    group: &'a RowGroup,
    plans: &'a [Plan],
    /// Refuses ancient values where they would be moved, since moving them does not keep their order.
    calendar: Calendar,
    host: &'a dyn Host,
}

/// A tested column that the file has.
struct Tested<'a> {
    chunk: &'a ColumnChunk,
    conversion: &'a Conversion,
    layout: Layout,
    is_ordered: bool,
    /// Writers differ on whether a null parent counts as a null of its field.
    is_nested: bool,
}

fn conversion(shape: &Shape) -> Option<&Conversion> {
    match shape {
        Shape::Leaf { conversion, .. } => Some(conversion),
        Shape::Struct { children, .. } => conversion(children.first()?),
        _ => None,
    }
}

impl<'a> Pruner<'a> {
    pub fn new(
        file: &'a ParquetFile,
        group: &'a RowGroup,
        plans: &'a [Plan],
        calendar: &Calendar,
        host: &'a dyn Host,
    ) -> Self {
        let strict = |rebase| if rebase == Rebase::Corrected { rebase } else { Rebase::Exception };
        let calendar =
            Calendar { datetime: strict(calendar.datetime), int96: strict(calendar.int96), zone: None };
        Self { file, group, plans, calendar, host }
    }

    /// `None` if the file lacks the column.
    fn tested(&self, index: usize) -> Option<Tested<'a>> {
        let plan = &self.plans[index];
        let (conversion, (column, descriptor)) = (conversion(&plan.shape)?, plan.leaves[0]);
        let order = self.file.footer.column_orders.as_ref().and_then(|orders| orders.get(column));
        // Old writers compared the bytes of a decimal as text, and Arrow's before version 4 as signed.
        let is_old_arrow = || self.file.writer().starts_with("parquet-cpp version 1.");
        let is_unsortable = match (conversion.physical, &conversion.target) {
            (physical::INT96, _) | (physical::BYTE_ARRAY, DataType::Decimal { .. }) => true,
            (physical::FIXED, DataType::Decimal { .. }) => is_old_arrow(),
            _ => false,
        };
        Some(Tested {
            chunk: &self.group.columns[column],
            conversion,
            layout: descriptor.layout,
            is_ordered: !is_unsortable && order.is_some_and(|order| *order != Default::default()),
            is_nested: !matches!(plan.shape, Shape::Leaf { .. }),
        })
    }

    pub fn statistics_may_match(&self, predicate: &Node) -> bool {
        predicate.may_match(&mut |index, test| {
            let Some(column) = self.tested(index) else { return *test == Test::IsNull };
            let Some(known) = &column.chunk.metadata.statistics else { return true };
            let is_signed = matches!(column.layout, Layout::Four | Layout::Eight)
                && column.conversion.annotation != Annotation::Unsigned;
            let bounds = match known.min.as_deref().zip(known.max.as_deref()).filter(|_| column.is_ordered) {
                None if is_signed => known.signed_min.as_deref().zip(known.signed_max.as_deref()),
                bounds => bounds,
            };
            let is_all_null = known.null_count == Some(self.group.num_rows);
            self.bounds(&column, bounds, known.null_count, is_all_null).may_pass(test)
        })
    }

    fn bounds(
        &self,
        column: &Tested,
        bounds: Option<(&[u8], &[u8])>,
        null_count: Option<i64>,
        is_all_null: bool,
    ) -> Bounds<'static> {
        let value = |bytes: &[u8]| {
            let layout =
                if column.layout == Layout::Sized { Layout::Fixed(bytes.len()) } else { column.layout };
            if layout.width().unwrap_or(1) != bytes.len() {
                return None;
            }
            let stored = Values::plain(layout, bytes.to_vec().into(), 1).ok()?;
            let array = column.conversion.apply(stored, None, &self.calendar, self.host).ok()?;
            arrays::scalar_at(&array, 0).map(Scalar::into_owned)
        };
        let (min, max) =
            bounds.and_then(|(min, max)| value(min).zip(value(max))).filter(|(a, b)| a <= b).unzip();
        Bounds {
            min,
            max,
            may_have_nulls: null_count != Some(0) || column.is_nested || is_all_null,
            may_have_values: !is_all_null,
            may_have_nan: column.conversion.target.is_floating(),
        }
    }

    /// `readers` has the reader of each tested column, which keeps the dictionary for later.
    pub fn values_may_match(&self, predicate: &Node, readers: &mut [Vec<ColumnReader>]) -> bool {
        predicate.may_match(&mut |index, test| {
            let Some(column) = self.tested(index).filter(|_| !matches!(test, Test::IsNull | Test::IsNotNull))
            else {
                return true;
            };
            self.bloom_filter_passes(&column, test).unwrap_or(true)
                && self.dictionary_passes(&column, test, &mut readers[index][0]).unwrap_or(true)
        })
    }

    fn dictionary_passes(&self, column: &Tested, test: &Test, reader: &mut ColumnReader) -> Option<bool> {
        let mut pages =
            column.chunk.metadata.page_encodings.as_ref().filter(|pages| !pages.is_empty())?.iter();
        if !pages.all(|pages| {
            pages.page_type == metadata::page::DICTIONARY || encoding::uses_dictionary(pages.encoding)
        }) {
            return None;
        }
        let values =
            column.conversion.apply(reader.dictionary().ok()??.clone(), None, &self.calendar, self.host);
        Some(test.evaluate(&values.ok()?).count_set_bits() > 0)
    }

    fn bloom_filter_passes(&self, column: &Tested, test: &Test) -> Option<bool> {
        let Test::In(values) = test else { return None };
        let offset =
            column.chunk.metadata.bloom_filter_offset.filter(|_| values.len() <= MAX_BLOOM_PROBES)? as u64;
        let is_as_stored = match column.conversion.target {
            DataType::String | DataType::Binary => true,
            DataType::Integer | DataType::Long => column.conversion.annotation != Annotation::Unsigned,
            _ => false,
        };
        let start = self.file.source.read_range(offset, 32).ok().filter(|_| is_as_stored)?;
        let mut input = Cursor::new(&start);
        let header = metadata::BloomFilterHeader::read(&mut input).ok()?;
        [&header.algorithm, &header.hash, &header.compression]
            .iter()
            .try_for_each(|part| part.chosen.as_ref().map(drop))?;
        let (bits, blocks) =
            (offset + (start.len() - input.rest.len()) as u64, u64::try_from(header.size / 32).ok()?);
        for value in values {
            let hash = match value {
                Scalar::Bytes(bytes) => bloom::hash(bytes),
                Scalar::Number(number) => bloom::hash(&number.to_le_bytes()[..column.layout.width()?]),
            };
            let block = self.file.source.read_range(bits + bloom::block_offset(hash, blocks), 32).ok()?;
            if blocks == 0 || bloom::block_has(&block, hash) {
                return Some(true);
            }
        }
        Some(false)
    }

    /// The rows in pages that may match.
    pub fn rows(&self, predicate: &Node) -> Vec<Range<usize>> {
        let indexes: Vec<_> =
            (0..self.plans.len()).map(|index| self.page_bounds(index).unwrap_or_default()).collect();
        let rows = self.group.num_rows as usize;
        let mut edges: Vec<_> =
            indexes.iter().flatten().map(|(first_row, _)| *first_row).chain([0, rows]).collect();
        edges.sort_unstable();
        edges.dedup();
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for (start, end) in edges.windows(2).map(|pair| (pair[0], pair[1])) {
            let may_match = predicate.may_match(&mut |index, test| {
                let begun =
                    &indexes[index][..indexes[index].partition_point(|(first_row, _)| *first_row <= start)];
                begun.last().is_none_or(|(_, bounds)| bounds.may_pass(test))
            });
            match ranges.last_mut() {
                _ if !may_match => {}
                Some(last) if last.end == start => last.end = end,
                _ => ranges.push(start..end),
            }
        }
        ranges
    }

    /// The first row and the bounds of each page.
    fn page_bounds(&self, index: usize) -> Option<Vec<(usize, Bounds<'static>)>> {
        let column = self.tested(index)?;
        let bounds: ColumnIndex =
            self.file.load_index(column.chunk.column_index_offset, column.chunk.column_index_length)?;
        let OffsetIndex { pages } =
            self.file.load_index(column.chunk.offset_index_offset, column.chunk.offset_index_length)?;
        let first_rows = pages.iter().map(|page| page.first_row).chain([self.group.num_rows]);
        if pages.first()?.first_row != 0 || !first_rows.is_sorted() || pages.len() != bounds.null_pages.len()
        {
            return None;
        }
        let page = |at: usize| {
            let ends =
                Some((&**bounds.mins.get(at)?, &**bounds.maxes.get(at)?)).filter(|_| column.is_ordered);
            let null_count = bounds.null_counts.as_ref().and_then(|counts| counts.get(at)).copied();
            // Writers that gathered no statistics have marked every page as null, with no count.
            let is_all_null = bounds.null_pages[at] && null_count.is_some_and(|count| count > 0);
            let ends = ends.filter(|_| !bounds.null_pages[at]);
            Some((pages[at].first_row as usize, self.bounds(&column, ends, null_count, is_all_null)))
        };
        (0..pages.len()).map(page).collect()
    }
}
