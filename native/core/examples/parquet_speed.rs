//! Times our Parquet reader and writer against the `parquet` crate, on one thread.
//!
//! `cargo run --release --example parquet_speed -- /path/of/an/unpartitioned/delta/table`

#[path = "../tests/core/host.rs"]
mod host;

use std::error::Error;
use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ferrolake_core::Environment;
use ferrolake_core::log::Snapshot;
use ferrolake_core::parquet::{ParquetFile, ParquetWriter, ReadRequest};
use ferrolake_core::storage::{CreateMode, LocalStorage, Storage};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// The time spent reading, the time spent writing, and the rows.
#[derive(Default)]
struct Clock(Duration, Duration, usize);

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let (start, result) = (Instant::now(), work());
    *total += start.elapsed();
    result
}

fn main() -> Outcome<()> {
    let folder = std::env::args().nth(1).ok_or("give the absolute path of a table")?;
    let environment =
        Environment { storage: Arc::new(LocalStorage), host: Arc::new(host::UtcHost), cache: Arc::default() };
    let table = Snapshot::latest(&environment, &format!("file:{folder}"))?.ok_or("no table there")?;
    let (fields, scratch) = (&table.definition.schema, tempfile::tempdir()?);
    let (mut ours, mut theirs) = (Clock::default(), Clock::default());
    for file in LocalStorage.list_from(table.root(), "part")? {
        let path = format!("file:{}/ours", scratch.path().display());
        let mut writer = ParquetWriter::create(
            &LocalStorage,
            &path,
            CreateMode::Replace,
            fields.clone(),
            &[],
            Default::default(),
        )?;
        let mut reader = ParquetFile::open(&LocalStorage, &file.path)?
            .read(ReadRequest::new(fields.clone()), environment.host.clone())?;
        while let Some(batch) = timed(&mut ours.0, || reader.next()).transpose()? {
            ours.2 += batch.rows;
            timed(&mut ours.1, || writer.write(&batch.columns))?;
        }
        timed(&mut ours.1, || writer.finish())?;

        let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(&file.path["file:".len()..])?)?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let output = File::create(scratch.path().join("theirs"))?;
        let mut writer = ArrowWriter::try_new(output, builder.schema().clone(), Some(properties))?;
        let mut reader = builder.with_batch_size(4096).build()?;
        while let Some(batch) = timed(&mut theirs.0, || reader.next()).transpose()? {
            theirs.2 += batch.num_rows();
            timed(&mut theirs.1, || writer.write(&batch))?;
        }
        timed(&mut theirs.1, || Outcome::Ok(writer.into_inner()?.sync_all()?))?;
    }
    for (name, Clock(read, write, rows)) in [("ferrolake", ours), ("parquet", theirs)] {
        println!("{name:<10} {rows} rows: read {read:.2?}, write {write:.2?}");
    }
    Ok(())
}
