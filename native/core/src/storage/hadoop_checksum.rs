//! The hidden `.<name>.crc` file against which Hadoop's local file system checks every read.
//! Spark's writer leaves one beside each Parquet file, so that readers notice damaged values.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::local::unless_missing;

const BLOCK_BYTES: usize = 512;

fn beside(file: &Path) -> PathBuf {
    file.with_file_name(format!(".{}.crc", file.file_name().unwrap_or_default().display()))
}

/// Hadoop would hold one that is left over against the next file of that name.
pub fn remove(file: &Path) -> io::Result<()> {
    unless_missing(fs::remove_file(beside(file))).map(drop)
}

/// Follows a file when it gets its final name.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(beside(from), beside(to))
}

pub struct ChecksumWriter {
    out: BufWriter<File>,
    block: crc32fast::Hasher,
    block_bytes: usize,
}

impl ChecksumWriter {
    pub fn create(file: &Path) -> io::Result<Self> {
        let mut out = BufWriter::new(File::create(beside(file))?);
        out.write_all(b"crc\0")?;
        out.write_all(&(BLOCK_BYTES as u32).to_be_bytes())?;
        Ok(Self { out, block: crc32fast::Hasher::new(), block_bytes: 0 })
    }

    pub fn add(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let (part, rest) = bytes.split_at(bytes.len().min(BLOCK_BYTES - self.block_bytes));
            self.block.update(part);
            self.block_bytes += part.len();
            if self.block_bytes == BLOCK_BYTES {
                self.end_block()?;
            }
            bytes = rest;
        }
        Ok(())
    }

    fn end_block(&mut self) -> io::Result<()> {
        self.out.write_all(&self.block.clone().finalize().to_be_bytes())?;
        self.block.reset();
        self.block_bytes = 0;
        Ok(())
    }

    /// Syncs, as a checksum file that a crash has cut would make Hadoop refuse sound data.
    pub fn finish(&mut self) -> io::Result<()> {
        if self.block_bytes > 0 {
            self.end_block()?;
        }
        self.out.flush()?;
        self.out.get_ref().sync_data()
    }
}
