//! Lets the `parquet` crate read from our storage.

use std::io::{BufReader, Read, Take};
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::Result;
use parquet::file::reader::{ChunkReader, Length};

use crate::storage::{Sequential, Source};

pub struct CrateSource {
    pub source: Arc<dyn Source>,
    /// Where reading ahead stops, because a remote store was told to expect no more.
    pub end: u64,
    /// The crate reads in small steps, which a file should not see.
    pub buffer_bytes: usize,
}

impl CrateSource {
    /// For bytes in memory, or for reads of whole ranges.
    pub fn unbuffered(source: Arc<dyn Source>) -> Self {
        Self { end: source.size(), source, buffer_bytes: 0 }
    }
}

impl Length for CrateSource {
    fn len(&self) -> u64 {
        self.source.size()
    }
}

impl ChunkReader for CrateSource {
    type T = BufReader<Take<Sequential>>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        let rest = Sequential::new(self.source.clone(), start).take(self.end.saturating_sub(start));
        Ok(BufReader::with_capacity(self.buffer_bytes, rest))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        Ok(self.source.read_range(start, length as u64).map_err(std::io::Error::other)?.into())
    }
}
