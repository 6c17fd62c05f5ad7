//! The transaction log: which versions exist, and what each one holds.

mod cache;
mod checkpoint;
pub mod commit_file;
mod file_batch;
mod head;
mod listing;
pub mod names;
mod records;
mod replay;
mod skipping;
mod snapshot;
mod statistics;
mod timeline;

pub use cache::LogCache;
pub use checkpoint::write_checkpoint;
pub use file_batch::{FileBatch, FileKey, Wanted, file_key};
pub use head::Head;
pub use listing::Listing;
pub use snapshot::Snapshot;
pub use timeline::Timeline;
