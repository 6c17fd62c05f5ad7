//! Parquet files, read into and written from the arrays of [`crate::arrays`].
//!
//! Every size in a file is checked before it is allocated, so a damaged file is an error and never
//! an abort. `docs/architecture.md` says why this is not the `parquet` crate.

mod bloom;
mod calendar;
mod codec;
mod metadata;
mod read;
mod rle;
mod thrift;
mod write;

pub use calendar::{FIRST_MODERN_DAY, FIRST_MODERN_MICROS, Rebase, is_ancient};
pub use codec::Codec;
pub use read::{Batch, ParquetFile, ReadMetrics, ReadRequest, ReadSettings, Reader};
pub use write::{CopiedColumn, Extremes, ParquetWriter, WriteSettings, WrittenFile, enclose};

const MAGIC: &[u8; 4] = b"PAR1";

/// No page or footer may be larger, packed or unpacked.
const MAX_PAGE_BYTES: usize = 1 << 30;
/// Nor may a page have more values, nulls and empty lists, which a few bytes of repeats could stand for.
const MAX_PAGE_ENTRIES: usize = 1 << 27;
