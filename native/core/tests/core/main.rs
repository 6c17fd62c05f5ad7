//! The core's behaviour through its public API, in one binary so that it links once.

mod cells;
mod column_edits;
mod commits;
mod compaction;
mod damage;
mod definitions;
mod evolution;
mod host;
mod log;
mod parquet_files;
mod random;
mod remote;
mod rewrites;
mod simulation;
mod skipping;
mod splicing;
mod streams;
mod table;
mod upkeep;
mod vacuum;
