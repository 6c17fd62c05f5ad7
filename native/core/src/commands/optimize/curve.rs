//! Orders rows along a Hilbert curve through the ranks of their values, so that a run of rows has narrow
//! bounds in each column.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, Int64Array};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Part;
use crate::protocol::Scalar;
use crate::scan::{Scan, Unit, UnitReader};
use crate::write::RewriteSpec;
use crate::{Environment, Result, arrays};

/// Longer strings are ranked by this many bytes.
const KEY_BYTES: usize = 64;

/// Rows of the ordering columns.
pub type Sample = Vec<Vec<Option<Scalar<'static>>>>;

/// A position on the curve, and a lot that spreads rows with equal positions over tasks.
type CurvePosition = (u64, u8);

#[derive(Serialize, Deserialize)]
pub struct Curve {
    /// Sorted values of each column.
    quantiles: Vec<Vec<Option<Scalar<'static>>>>,
    first_task: usize,
    /// Where each later task begins.
    cuts: Vec<CurvePosition>,
}

fn lot(row: u64) -> u64 {
    xxh3_64(&row.to_le_bytes())
}

fn keys(
    batch: &[ArrayRef],
    columns: &[Vec<usize>],
    position: impl Fn(usize) -> usize,
) -> Result<Vec<ArrayRef>> {
    let key = |(index, path): (usize, &Vec<usize>)| {
        arrays::descend(&batch[position(index)], path[1..].iter().copied())
    };
    Ok(columns.iter().enumerate().map(key).collect::<Result<_, _>>()?)
}

impl Part {
    pub fn sample(&self, environment: &Environment, spec: &RewriteSpec) -> Result<Sample> {
        let (scan, mut sample) = (spec.scan(environment)?, Sample::new());
        let mut tops: Vec<_> = self.order.iter().map(|path| path[0]).collect();
        tops.sort_unstable();
        tops.dedup();
        for file in &self.files {
            environment.check_cancelled()?;
            let source = scan.open_file(&Unit::whole(file.clone()), 0)?;
            let (rows, wanted) =
                (source.file.num_rows(), (file.size as f64 * self.samples_per_byte).ceil() as u64);
            let picks = (0..wanted.min(rows)).map(|pick| lot(pick + sample.len() as u64) % rows).collect();
            let mut reader = scan.read(&source, &tops, source.rows(), (wanted < rows).then_some(picks))?;
            while let Some(batch) = reader.next_batch()? {
                let keys = keys(&batch.columns, &self.order, |key| {
                    tops.partition_point(|top| *top < self.order[key][0])
                })?;
                let value = |key: &ArrayRef, row| match arrays::scalar_at(key, row)? {
                    Scalar::Bytes(bytes) => {
                        Some(Scalar::Bytes(bytes[..bytes.len().min(KEY_BYTES)].to_vec().into()))
                    }
                    number => Some(number.into_owned()),
                };
                sample.extend((0..batch.rows).map(|row| keys.iter().map(|key| value(key, row)).collect()));
            }
        }
        Ok(sample)
    }
}

impl Curve {
    /// Cuts the curve so that the tasks get about as many rows each.
    pub(super) fn new(sample: &Sample, columns: usize, tasks: std::ops::Range<usize>) -> Self {
        let sorted = |column: usize| {
            let mut values: Vec<_> = sample.iter().map(|row| row[column].clone()).collect();
            values.sort_unstable();
            values
        };
        let mut curve =
            Self { quantiles: (0..columns).map(sorted).collect(), first_task: tasks.start, cuts: Vec::new() };
        let mut point = vec![0; columns];
        let place = |(index, row): (u64, &Vec<_>)| {
            (curve.position(row.iter().cloned(), &mut point), lot(index) as u8)
        };
        let mut places: Vec<CurvePosition> = (0..).zip(sample).map(place).collect();
        places.sort_unstable();
        curve.cuts = (1..tasks.len())
            .filter_map(|task| places.get(task * places.len() / tasks.len()).copied())
            .collect();
        curve
    }

    fn position<'a>(&self, values: impl Iterator<Item = Option<Scalar<'a>>>, point: &mut [u64]) -> u64 {
        // More bits than the ranks have would only cost time.
        let bits = (63 / point.len()).clamp(1, (self.quantiles[0].len() + 1).ilog2().min(15) as usize + 1);
        for ((axis, value), quantiles) in point.iter_mut().zip(values).zip(&self.quantiles) {
            let rank = match value {
                // A search through numbers needs no branch.
                Some(Scalar::Number(number)) => quantiles.partition_point(|known| {
                    known.as_ref().and_then(Scalar::number).is_none_or(|known| known < number)
                }),
                _ => quantiles.partition_point(|known| *known < value),
            };
            *axis = ((rank as u64) << bits) / (quantiles.len() as u64 + 1);
        }
        hilbert(point, bits) & i64::MAX as u64
    }
}

/// By the transform in J. Skilling, "Programming the Hilbert curve" (2004). Overwrites `point`.
fn hilbert(point: &mut [u64], bits: usize) -> u64 {
    for level in (1..bits).rev() {
        let below = (1 << level) - 1;
        for axis in 0..point.len() {
            let is_set = (point[axis] >> level & 1).wrapping_neg();
            let swapped = (point[0] ^ point[axis]) & below & !is_set;
            point[0] ^= swapped ^ below & is_set;
            point[axis] ^= swapped;
        }
    }
    // The interleaved bits are the position's Gray code.
    let (mut position, mut parity) = (0, 0);
    for level in (0..bits).rev() {
        for axis in &*point {
            parity ^= axis >> level & 1;
            position = position << 1 | parity;
        }
    }
    position
}

/// Reads a part's rows, each followed by its task and its position on the curve.
pub struct CurveReader {
    scan: Scan,
    part: Part,
    curve: Curve,
    current: Option<UnitReader>,
    rows: u64,
}

impl CurveReader {
    pub fn new(environment: &Environment, spec: &RewriteSpec, part: Part, curve: Curve) -> Result<Self> {
        Ok(Self { scan: spec.scan(environment)?, part, curve, current: None, rows: 0 })
    }

    pub fn next_batch(&mut self) -> Result<Option<Vec<ArrayRef>>> {
        loop {
            if let Some(batch) = self.current.as_mut().map_or(Ok(None), UnitReader::next_batch)? {
                return self.placed(batch.columns, batch.rows).map(Some);
            }
            let Some(file) = self.part.files.pop() else { return Ok(None) };
            let source = self.scan.open_file(&Unit::whole(file), 0)?;
            self.current =
                Some(self.scan.read(&source, &Vec::from_iter(0..self.scan.width()), source.rows(), None)?);
        }
    }

    fn placed(&mut self, mut columns: Vec<ArrayRef>, rows: usize) -> Result<Vec<ArrayRef>> {
        let (curve, order) = (&self.curve, &self.part.order);
        let (keys, mut point) = (keys(&columns, order, |key| order[key][0])?, vec![0; order.len()]);
        let (tasks, positions): (Vec<_>, Vec<_>) = (0..rows)
            .map(|row| {
                let position = curve.position(keys.iter().map(|key| arrays::scalar_at(key, row)), &mut point);
                let place = (position, lot(self.rows + row as u64) as u8);
                ((curve.first_task + curve.cuts.partition_point(|cut| *cut <= place)) as i32, position as i64)
            })
            .unzip();
        self.rows += rows as u64;
        columns
            .extend([Arc::new(Int32Array::from(tasks)) as ArrayRef, Arc::new(Int64Array::from(positions))]);
        Ok(columns)
    }
}

#[cfg(test)]
mod tests {
    use super::hilbert;

    #[test]
    fn the_curve_visits_every_cell_once_and_never_jumps() {
        for axes in 1..=4 {
            let cell = |index: u64| (0..axes).map(|axis| index >> (3 * axis) & 7).collect::<Vec<_>>();
            let mut cells: Vec<_> =
                (0..1 << (3 * axes)).map(|index| (hilbert(&mut cell(index), 3), cell(index))).collect();
            cells.sort();
            for pair in cells.windows(2) {
                let distance: u64 = pair[0].1.iter().zip(&pair[1].1).map(|(a, b)| a.abs_diff(*b)).sum();
                assert_eq!((pair[1].0 - pair[0].0, distance), (1, 1));
            }
        }
    }
}
