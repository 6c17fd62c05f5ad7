//! What local storage asks of Linux and macOS.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};

pub fn modified_millis(found: &Metadata) -> i64 {
    found.mtime() * 1000 + found.mtime_nsec() / 1_000_000
}

pub fn inode(found: &Metadata) -> u64 {
    found.ino()
}

pub fn touched(found: &Metadata) -> i64 {
    found.ctime().wrapping_mul(1_000_000_000).wrapping_add(found.ctime_nsec())
}

pub fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}
