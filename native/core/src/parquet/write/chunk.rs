//! A finished column chunk, on its way into a file.

use parquet::column::writer::ColumnCloseResult;

use crate::Result;
use crate::parquet::source::CrateSource;
use crate::storage::Source;

/// The offsets in the description are those of `bytes`, which are in memory or in an old file.
pub struct Chunk {
    pub bytes: CrateSource,
    pub description: ColumnCloseResult,
}

/// Pages that read as one run of bytes. Joining them would hold the chunk twice.
pub struct Pieces {
    pieces: Vec<Vec<u8>>,
    ends: Vec<u64>,
}

impl Pieces {
    pub fn new(pieces: impl Iterator<Item = Vec<u8>>) -> Self {
        let pieces: Vec<_> = pieces.collect();
        let ends = pieces.iter().scan(0, |end, piece| {
            *end += piece.len() as u64;
            Some(*end)
        });
        Self { ends: ends.collect(), pieces }
    }
}

impl Source for Pieces {
    fn size(&self) -> u64 {
        self.ends.last().copied().unwrap_or_default()
    }

    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            let at = self.ends.partition_point(|end| *end <= offset);
            let rest = &self.pieces[at][self.pieces[at].len() - (self.ends[at] - offset) as usize..];
            let (now, later) = buffer.split_at_mut(rest.len().min(buffer.len()));
            now.copy_from_slice(&rest[..now.len()]);
            (offset, buffer) = (offset + now.len() as u64, later);
        }
        Ok(())
    }
}
