//! What local storage asks of Windows.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{FileExt, MetadataExt};

/// Windows counts in ticks of 100 ns from the year 1601.
const MILLIS_BEFORE_1970: i64 = 11_644_473_600_000;

pub fn modified_millis(found: &Metadata) -> i64 {
    (found.last_write_time() / 10_000) as i64 - MILLIS_BEFORE_1970
}

/// Stable Rust does not give a file's index, and a file may inherit the time of birth of one that it replaces.
pub fn inode(found: &Metadata) -> u64 {
    found.last_write_time()
}

pub fn touched(found: &Metadata) -> i64 {
    found.last_write_time() as i64
}

pub fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    let mut done = 0;
    while done < buffer.len() {
        match file.seek_read(&mut buffer[done..], offset + done as u64)? {
            0 => return Err(ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(())
}
