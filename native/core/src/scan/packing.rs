//! Deals files out to tasks.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Unit;

/// Row groups are seldom smaller, so a smaller piece would mostly be empty.
const SMALLEST_PIECE: u64 = 32 << 20;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Packing {
    pub parallelism: u64,
    pub max_task_bytes: u64,
    /// What opening a file costs, in bytes read.
    pub open_cost: u64,
    pub splits_files: bool,
}

pub struct Piece {
    pub file: usize,
    pub bytes: Option<Range<u64>>,
}

impl Packing {
    /// The units of each task. Large files become several.
    pub fn deal(&self, files: &[Unit]) -> Vec<Vec<Unit>> {
        let tasks = self.pack(&files.iter().map(|unit| unit.range().end).collect::<Vec<_>>());
        let unit = |piece: Piece| Unit { bytes: piece.bytes, ..files[piece.file].clone() };
        tasks.into_iter().map(|task| task.into_iter().map(unit).collect()).collect()
    }

    /// Tasks of about equal cost, in whole waves. Files stay in order, and so do the rows of a copy.
    pub fn pack(&self, sizes: &[u64]) -> Vec<Vec<Piece>> {
        let (parallelism, max_task_bytes) = (self.parallelism.max(1), self.max_task_bytes.max(1));
        let bytes = sizes.iter().fold(0u64, |sum, size| sum.saturating_add(*size));
        let max_piece = max_task_bytes.min(bytes.div_ceil(parallelism).max(SMALLEST_PIECE));
        let mut pieces = Vec::new();
        for (file, &size) in sizes.iter().enumerate() {
            let count = if self.splits_files { size.div_ceil(max_piece).clamp(1, 1 << 16) } else { 1 };
            let edge = |index: u64| (u128::from(size) * u128::from(index) / u128::from(count)) as u64;
            let piece = |index| Piece { file, bytes: (count > 1).then(|| edge(index)..edge(index + 1)) };
            pieces.extend((0..count).map(piece));
        }
        let cost = |piece: &Piece| {
            let size = piece.bytes.as_ref().map_or(sizes[piece.file], |bytes| bytes.end - bytes.start);
            size as f64 + self.open_cost.max(1) as f64
        };
        let total: f64 = pieces.iter().map(cost).sum();
        let task_count = (total / max_task_bytes as f64 / parallelism as f64).ceil() * parallelism as f64;
        let (mut tasks, mut current, mut done) = (Vec::<Vec<Piece>>::new(), -1.0, 0.0);
        for piece in pieces {
            let task = ((done + cost(&piece) / 2.0) / total * task_count).floor();
            done += cost(&piece);
            match tasks.last_mut() {
                Some(last) if task == current => last.push(piece),
                _ => tasks.push(vec![piece]),
            }
            current = task;
        }
        tasks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_in_exactly_one_task() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let sizes: Vec<_> =
                (0..random.usize(..40)).map(|_| random.u64(..1 << 30) >> random.u32(..31)).collect();
            let packing = Packing {
                parallelism: random.u64(1..20),
                max_task_bytes: random.u64(1 << 20..1 << 28),
                open_cost: random.u64(..1 << 22),
                splits_files: random.bool(),
            };
            let mut covered = vec![None; sizes.len()];
            for piece in packing.pack(&sizes).into_iter().flatten() {
                let bytes = piece.bytes.unwrap_or(0..sizes[piece.file]);
                assert_eq!(covered[piece.file].unwrap_or(0), bytes.start);
                covered[piece.file] = Some(bytes.end);
            }
            assert_eq!(covered, sizes.into_iter().map(Some).collect::<Vec<_>>());
        }
    }

    #[test]
    fn equal_files_fill_whole_waves() {
        let packing = Packing { parallelism: 4, max_task_bytes: 100, open_cost: 1, splits_files: true };
        let lengths: Vec<_> = packing.pack(&[19; 24]).iter().map(Vec::len).collect();
        assert_eq!(lengths, [3; 8]);
    }
}
