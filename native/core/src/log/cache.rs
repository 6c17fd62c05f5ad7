//! What one process remembers of the logs that it has read.
//!
//! Nothing here is trusted on its own: every use starts from a fresh listing, and a file is known by
//! its path, size, time and identity, so a table that was deleted and made again is read again.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::Snapshot;
use super::replay::Contents;
use crate::storage::FileInfo;

const TABLES: usize = 256;
const FILE_BYTES: usize = 256 << 20;

pub struct LogCache {
    snapshots: Mutex<Recent<String, Arc<Snapshot>>>,
    files: Mutex<Recent<FileInfo, Arc<Contents>>>,
}

impl Default for LogCache {
    fn default() -> Self {
        Self::with_limit(FILE_BYTES)
    }
}

impl LogCache {
    pub fn with_limit(bytes: usize) -> Self {
        Self { snapshots: Mutex::new(Recent::new(TABLES)), files: Mutex::new(Recent::new(bytes)) }
    }

    pub fn clear(&self) {
        lock(&self.snapshots).shrink_to(0);
        lock(&self.files).shrink_to(0);
    }

    pub(super) fn snapshot(&self, root: &str) -> Option<Arc<Snapshot>> {
        lock(&self.snapshots).get(&root.to_owned())
    }

    pub(super) fn set_snapshot(&self, root: &str, snapshot: Option<Arc<Snapshot>>) {
        // Otherwise a table that keeps growing would fill the cache with checkpoints that nobody reads again.
        if let Some((old, new)) = self.snapshot(root).zip(snapshot.as_ref())
            && old.checkpoint != new.checkpoint
        {
            let mut files = lock(&self.files);
            let superseded = old.commits.iter().filter(|file| !new.commits.contains(file));
            superseded.chain(&old.head.checkpoint_files).for_each(|file| files.remove(file));
        }
        match snapshot {
            Some(snapshot) => lock(&self.snapshots).insert(root.to_owned(), snapshot, 1),
            None => lock(&self.snapshots).remove(&root.to_owned()),
        }
    }

    pub(super) fn contents(&self, file: &FileInfo) -> Option<Arc<Contents>> {
        lock(&self.files).get(file)
    }

    /// Frees room for contents that are still being read. False if they can never fit.
    pub(super) fn make_room(&self, bytes: usize) -> bool {
        lock(&self.files).make_room(bytes)
    }

    pub(super) fn set_contents(&self, file: &FileInfo, contents: Arc<Contents>, bytes: usize) {
        lock(&self.files).insert(file.clone(), contents, bytes);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Entry<V> {
    value: V,
    weight: usize,
    last_use: u64,
}

/// A map that forgets what was used longest ago.
struct Recent<K, V> {
    entries: HashMap<K, Entry<V>>,
    weight: usize,
    limit: usize,
    clock: u64,
}

impl<K: Clone + Eq + Hash, V: Clone> Recent<K, V> {
    fn new(limit: usize) -> Self {
        Self { entries: HashMap::default(), weight: 0, limit, clock: 0 }
    }

    fn get(&mut self, key: &K) -> Option<V> {
        let entry = self.entries.get_mut(key)?;
        self.clock += 1;
        entry.last_use = self.clock;
        Some(entry.value.clone())
    }

    fn insert(&mut self, key: K, value: V, weight: usize) {
        self.remove(&key);
        if self.make_room(weight) {
            self.clock += 1;
            self.weight += weight;
            self.entries.insert(key, Entry { value, weight, last_use: self.clock });
        }
    }

    fn remove(&mut self, key: &K) {
        self.weight -= self.entries.remove(key).map_or(0, |entry| entry.weight);
    }

    fn make_room(&mut self, weight: usize) -> bool {
        self.limit.checked_sub(weight).map(|rest| self.shrink_to(rest)).is_some()
    }

    fn shrink_to(&mut self, weight: usize) {
        while self.weight > weight {
            let oldest = self.entries.iter().min_by_key(|(_, entry)| entry.last_use);
            let Some(key) = oldest.map(|(key, _)| key.clone()) else { break };
            self.remove(&key);
        }
    }
}
