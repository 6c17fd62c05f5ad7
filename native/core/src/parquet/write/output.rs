//! Takes what the `parquet` crate writes to storage.

use std::io::{self, Write};

use parquet::file::FOOTER_SIZE;

use crate::Result;
use crate::error::internal;
use crate::storage::{Arrival, FileInfo, Sink};

/// Smaller pieces are gathered before they go to storage.
const WRITE_BYTES: usize = 256 << 10;
/// A column's order in Thrift: a union whose first choice, an empty struct, is the order of the type.
const ORDER_OF_TYPE: [u8; 3] = [0x1c, 0, 0];

pub struct Output {
    sink: Box<dyn Sink>,
    gathered: Vec<u8>,
    is_held_back: bool,
}

impl Output {
    pub fn new(sink: Box<dyn Sink>) -> Self {
        Self { sink, gathered: Vec::new(), is_held_back: false }
    }

    /// A task may have hundreds of files open between their row groups.
    pub fn release_memory(&mut self) {
        self.gathered.shrink_to_fit();
    }

    /// Keeps all further bytes until [`Self::finish`].
    pub fn hold_back(&mut self) {
        self.is_held_back = true;
    }

    /// Makes the footer say that bounds are in the order of their types, as ours are.
    ///
    /// For floats the crate always names a newer order, and Spark's reader ignores bounds in an order that it does not
    /// know. The orders are the last field of a footer that is not encrypted.
    pub fn order_by_type(&mut self, columns: usize) -> Result<()> {
        let end = self.gathered.len() - FOOTER_SIZE - 1;
        for order in self.gathered[end - ORDER_OF_TYPE.len() * columns..end].as_chunks_mut().0 {
            if !matches!(order, [0x1c | 0x2c | 0x3c, 0, 0]) {
                return Err(internal("The footer does not end with the columns' orders."));
            }
            *order = ORDER_OF_TYPE;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<(Option<FileInfo>, Arrival)> {
        self.sink.write(&self.gathered)?;
        self.sink.finish_behind()
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.gathered.len() + bytes.len() > WRITE_BYTES && !self.is_held_back {
            self.sink.write(&self.gathered).map_err(io::Error::other)?;
            self.gathered.clear();
        }
        self.gathered.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    /// Only a finished file is ever read.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
