//! The ends of files that were read or written lately: footers, and the whole of small log files.
//!
//! Only a caller who knows which file it wants, by a listing's tag or by the log's size and time, gets one.

use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use ferrolake_core::storage::FileInfo;
use lru::LruCache;

use crate::lock;
use crate::reading::Opened;

const MAX_BYTES: usize = 64 << 20;
/// So that a damaged file which was put right in place is read again.
const MAX_AGE: Duration = Duration::from_secs(600);
const ENTRY_BYTES: usize = 512;

static RECENT: LazyLock<Mutex<Recent>> =
    LazyLock::new(|| Mutex::new(Recent { files: LruCache::unbounded(), bytes: 0 }));

struct Recent {
    files: LruCache<Key, (Opened, Instant)>,
    bytes: usize,
}

/// Another client may have other rights.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key(u64, FileInfo);

impl Key {
    pub fn new(client: u64, file: &FileInfo) -> Self {
        // A writer does not learn the store's time.
        let modified_millis = if file.tag == 0 { file.modified_millis } else { 0 };
        Self(client, FileInfo { modified_millis, ..file.clone() })
    }

    pub fn get(&self) -> Option<Opened> {
        let mut recent = lock(&RECENT);
        recent
            .files
            .get(self)
            .filter(|(_, since)| since.elapsed() < MAX_AGE)
            .map(|(opened, _)| opened.clone())
    }

    /// Keeps it if it is surely the file that was asked for. A data file is never kept whole, so that a read still
    /// notices its loss.
    pub fn offer(&self, opened: &Opened) {
        let (file, Some(tag)) = (&self.1, &opened.tag) else { return };
        let is_that_file = match file.tag {
            0 => file.modified_millis != 0 && opened.start > 0,
            _ => FileInfo::remote(String::new(), 0, 0, tag).tag == file.tag,
        };
        if !is_that_file || opened.size != file.size {
            return;
        }
        self.forget();
        let mut recent = lock(&RECENT);
        recent.bytes += weight(opened);
        recent.files.put(self.clone(), (opened.clone(), Instant::now()));
        while recent.bytes > MAX_BYTES
            && let Some((_, (oldest, _))) = recent.files.pop_lru()
        {
            recent.bytes -= weight(&oldest);
        }
    }

    pub fn forget(&self) {
        let mut recent = lock(&RECENT);
        recent.bytes -= recent.files.pop(self).map_or(0, |(opened, _)| weight(&opened));
    }
}

fn weight(opened: &Opened) -> usize {
    ENTRY_BYTES + opened.bytes.len()
}
