//! What one process remembers of the logs that it has read.
//!
//! Nothing here is trusted on its own: every use starts from a fresh listing, and a file is known by
//! its path, size, time and identity, so a table that was deleted and made again is read again.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lru::LruCache;

use super::Snapshot;
use super::replay::Contents;
use crate::storage::FileInfo;

const TABLES: NonZeroUsize = NonZeroUsize::new(256).unwrap();
const FILE_BYTES: usize = 256 << 20;

pub struct LogCache {
    snapshots: Mutex<LruCache<String, Arc<Snapshot>>>,
    files: Mutex<Files>,
}

impl Default for LogCache {
    fn default() -> Self {
        Self::with_limit(FILE_BYTES)
    }
}

impl LogCache {
    pub fn with_limit(bytes: usize) -> Self {
        let files = Files { parsed: LruCache::unbounded(), bytes: 0, limit: bytes };
        Self { snapshots: Mutex::new(LruCache::new(TABLES)), files: Mutex::new(files) }
    }

    pub fn clear(&self) {
        lock(&self.snapshots).clear();
        lock(&self.files).shrink_to(0);
    }

    pub(super) fn snapshot(&self, root: &str) -> Option<Arc<Snapshot>> {
        lock(&self.snapshots).get(root).cloned()
    }

    pub(super) fn set_snapshot(&self, root: &str, snapshot: Option<Arc<Snapshot>>) {
        // Otherwise a table that keeps growing would fill the cache with checkpoints that nobody reads again.
        if let Some((old, new)) = self.snapshot(root).zip(snapshot.as_ref())
            && old.checkpoint != new.checkpoint
        {
            let mut files = lock(&self.files);
            let superseded = old.commits.iter().filter(|file| !new.commits.contains(file));
            superseded.chain(&old.state.checkpoint_files).for_each(|file| files.remove(file));
        }
        match snapshot {
            Some(snapshot) => lock(&self.snapshots).put(root.to_owned(), snapshot),
            None => lock(&self.snapshots).pop(root),
        };
    }

    pub(super) fn contents(&self, file: &FileInfo) -> Option<Arc<Contents>> {
        lock(&self.files).parsed.get(file).map(|(contents, _)| contents.clone())
    }

    /// Frees room for contents that are still being read. False if they can never fit.
    pub(super) fn make_room(&self, bytes: usize) -> bool {
        lock(&self.files).make_room(bytes)
    }

    pub(super) fn set_contents(&self, file: &FileInfo, contents: Arc<Contents>, bytes: usize) {
        let mut files = lock(&self.files);
        files.remove(file);
        if files.make_room(bytes) {
            files.bytes += bytes;
            files.parsed.put(file.clone(), (contents, bytes));
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Parsed log files, each with its size. The limit is on their bytes, not on their number.
struct Files {
    parsed: LruCache<FileInfo, (Arc<Contents>, usize)>,
    bytes: usize,
    limit: usize,
}

impl Files {
    fn remove(&mut self, file: &FileInfo) {
        self.bytes -= self.parsed.pop(file).map_or(0, |(_, bytes)| bytes);
    }

    fn make_room(&mut self, bytes: usize) -> bool {
        self.limit.checked_sub(bytes).map(|rest| self.shrink_to(rest)).is_some()
    }

    fn shrink_to(&mut self, bytes: usize) {
        while self.bytes > bytes
            && let Some((_, (_, freed))) = self.parsed.pop_lru()
        {
            self.bytes -= freed;
        }
    }
}
