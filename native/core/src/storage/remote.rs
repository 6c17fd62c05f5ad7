//! Reads a file on a store where each request costs far more than its bytes.
//!
//! Expected ranges that lie close together are merged, cut into blocks, and requested ahead of their use.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use arrow_buffer::Buffer;

use super::Source;
use crate::error::corrupt;
use crate::{Condition, Result};

/// What one open file may hold, requested or received.
const BUDGET: u64 = 64 << 20;
/// The same, before its turn has come.
const PREFETCH_BUDGET: u64 = 16 << 20;
const MAX_BLOCK: u64 = 4 << 20;
const MIN_BLOCK: u64 = 64 << 10;
/// Reading this much more costs less than another request.
const CHEAP_BYTES: u64 = 256 << 10;
/// What to fetch of a file when opening it: a footer, or the whole of a small file.
pub const FIRST_BYTES: u64 = CHEAP_BYTES;
/// A reader of pages looks a little past the last one.
const OVERSHOOT: u64 = 1 << 10;

/// Waits for the bytes of a request. Dropping it gives the request up.
pub type Pending = Box<dyn FnOnce() -> Result<Buffer> + Send>;

pub trait Ranges: Send + Sync {
    /// Starts the request if the store can work in the background.
    fn request(&self, range: Range<u64>) -> Pending;
}

pub struct RemoteSource<R> {
    ranges: R,
    size: u64,
    blocks: Mutex<Blocks>,
}

#[derive(Default)]
struct Blocks {
    expected: Vec<Batch>,
    /// The one that was used longest ago comes first.
    held: VecDeque<(Range<u64>, BlockState)>,
}

struct Batch {
    blocks: Vec<Range<u64>>,
    /// The blocks to request together when the first one is missed.
    openers: Vec<Range<u64>>,
}

impl Batch {
    fn whole(merged: &[Range<u64>]) -> Self {
        let blocks: Vec<_> = merged.iter().flat_map(|range| cut(range, MAX_BLOCK)).collect();
        Self { openers: blocks.clone(), blocks }
    }

    /// Columns are read side by side, so each is cut into about as many blocks, however long it is.
    fn in_rounds(ranges: &[Range<u64>], rounds: u64) -> Self {
        let blocks = |range: &Range<u64>| {
            cut(range, (range.end - range.start).div_ceil(rounds).clamp(MIN_BLOCK, MAX_BLOCK))
        };
        let firsts: Vec<_> = ranges.iter().flat_map(|range| blocks(range).next()).collect();
        let openers = if total(firsts.iter()) <= BUDGET / 2 { firsts } else { Vec::new() };
        Self { blocks: ranges.iter().flat_map(blocks).collect(), openers }
    }

    /// The block that holds `offset`, and the next of the same range.
    fn blocks_at(&self, offset: u64) -> Vec<Range<u64>> {
        // A range overshoots into the next, to which those bytes belong.
        let Some(at) = self.blocks.iter().rposition(|block| block.contains(&offset)) else {
            return Vec::new();
        };
        let next = self.blocks.get(at + 1).filter(|next| next.start == self.blocks[at].end);
        [&self.blocks[at]].into_iter().chain(next).cloned().collect()
    }
}

enum BlockState {
    Requested(Pending),
    Received(Buffer),
}

impl<R: Ranges> RemoteSource<R> {
    pub fn new(ranges: R, size: u64) -> Self {
        Self { ranges, size, blocks: Mutex::default() }
    }

    /// With the bytes that the store has sent already.
    pub fn holding(self, start: u64, bytes: Buffer) -> Self {
        self.blocks().held.push_back((start..start + bytes.len() as u64, BlockState::Received(bytes)));
        self
    }

    fn blocks(&self) -> MutexGuard<'_, Blocks> {
        self.blocks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn request(&self, blocks: &mut Blocks, mut range: Range<u64>) {
        // Only the bytes after those that are held. Each block that is used moves to the back.
        while let Some(at) = blocks.held.iter().rposition(|(held, _)| held.contains(&range.start)) {
            let block = blocks.held.remove(at).expect("just found");
            range.start = block.0.end;
            blocks.held.push_back(block);
            if range.is_empty() {
                return;
            }
        }
        let mut bytes = total(blocks.held.iter().map(|(held, _)| held).chain([&range]));
        while bytes > BUDGET
            && let Some((oldest, _)) = blocks.held.pop_front()
        {
            bytes -= oldest.end - oldest.start;
        }
        blocks.held.push_back((range.clone(), BlockState::Requested(self.ranges.request(range))));
    }

    /// The bytes from `offset` to the end of its block.
    fn bytes_from(&self, offset: u64, wanted: u64) -> Result<Buffer> {
        let blocks = &mut *self.blocks();
        let find = |blocks: &Blocks| blocks.held.iter().rposition(|(held, _)| held.contains(&offset));
        let content = find(blocks).map(|at| &blocks.held[at].1);
        let mut expected = blocks.expected.iter_mut().map(|batch| (batch.blocks_at(offset), batch));
        let due = match content {
            Some(BlockState::Received(_)) => Vec::new(),
            _ => match (content, expected.find(|(due, _)| !due.is_empty())) {
                // The block itself comes last, in case the others have pushed it out.
                (None, Some((due, batch))) => [std::mem::take(&mut batch.openers), due].concat(),
                (Some(_), Some((due, _))) => due,
                (Some(_), None) => Vec::new(),
                (None, None) => {
                    let start = offset.min(self.size.saturating_sub(CHEAP_BYTES));
                    let end = self.size.min(offset + wanted.clamp(CHEAP_BYTES, MAX_BLOCK));
                    std::iter::once(start..end).collect()
                }
            },
        };
        due.into_iter().for_each(|range| self.request(blocks, range));
        let (range, content) =
            find(blocks).and_then(|at| blocks.held.remove(at)).expect("what is due fits the budget");
        let bytes = match content {
            BlockState::Requested(pending) => pending()?,
            BlockState::Received(bytes) => bytes,
        };
        if bytes.len() as u64 != range.end - range.start {
            return Err(
                Condition::Storage.error("The store sent another number of bytes than were asked for.")
            );
        }
        let rest = bytes.slice((offset - range.start) as usize);
        blocks.held.push_back((range, BlockState::Received(bytes)));
        Ok(rest)
    }
}

impl<R: Ranges> Source for RemoteSource<R> {
    fn size(&self) -> u64 {
        self.size
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn expect(&self, batches: &[Vec<Range<u64>>]) {
        let batches: Vec<_> = batches.iter().map(|ranges| clip(ranges, self.size)).collect();
        let merged: Vec<_> = batches.iter().cloned().map(merge).collect();
        let bytes = total(merged.iter().flatten());
        self.blocks().expected = if bytes <= BUDGET {
            merged.iter().map(|ranges| Batch::whole(ranges)).collect()
        } else {
            // A range holds the block that is read, the next, and the last until that is pushed out.
            batches.iter().map(|ranges| Batch::in_rounds(ranges, bytes.div_ceil(BUDGET / 3))).collect()
        };
    }

    fn prefetch(&self) {
        let blocks = &mut *self.blocks();
        let all: Vec<_> = blocks.expected.iter().flat_map(|batch| batch.blocks.clone()).collect();
        if total(all.iter()) <= PREFETCH_BUDGET {
            all.into_iter().for_each(|range| self.request(blocks, range));
        }
    }

    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.size {
            return Err(corrupt("a read goes past the file's end"));
        }
        while !buffer.is_empty() {
            let bytes = self.bytes_from(offset, buffer.len() as u64)?;
            let (filled, rest) = buffer.split_at_mut(bytes.len().min(buffer.len()));
            filled.copy_from_slice(&bytes[..filled.len()]);
            (offset, buffer) = (offset + filled.len() as u64, rest);
        }
        Ok(())
    }
}

fn total<'a>(ranges: impl Iterator<Item = &'a Range<u64>>) -> u64 {
    ranges.map(|range| range.end - range.start).sum()
}

fn cut(range: &Range<u64>, block: u64) -> impl Iterator<Item = Range<u64>> + use<> {
    let end = range.end;
    range.clone().step_by(block as usize).map(move |start| start..end.min(start + block))
}

/// Sorts the ranges too. They may come from a damaged footer.
fn clip(ranges: &[Range<u64>], size: u64) -> Vec<Range<u64>> {
    let clipped = ranges.iter().map(|range| range.start..range.end.saturating_add(OVERSHOOT).min(size));
    let mut ranges: Vec<_> = clipped.filter(|range| !range.is_empty()).collect();
    ranges.sort_unstable_by_key(|range| range.start);
    ranges
}

fn merge(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.dedup_by(|next, merged| {
        let is_near = next.start <= merged.end + CHEAP_BYTES;
        if is_near {
            merged.end = merged.end.max(next.end);
        }
        is_near
    });
    ranges
}
