//! Tables on S3, Azure and GCS. A commit is a conditional PUT, so writers on several clusters need no other service.
#![forbid(unsafe_code)]

mod bucket;
mod client;
mod credentials;
mod failure;
mod listing;
mod reading;
mod recent;
mod request;
mod transport;
mod upload;
mod xml;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use bucket::{Bucket, Network, S3Encryption, Service};
pub use client::{Client, Contact};
pub use credentials::Credentials;
use ferrolake_core::storage::{
    CreateMode, FileInfo, ListedPath, Opening, Sink, Source, Storage, paths, probe_conditions,
};
use ferrolake_core::{Condition, Result};
use futures_util::{StreamExt, stream};
use object_store::{ObjectStore, ObjectStoreExt};
pub use transport::{Backoff, Patience};

use self::listing::{Children, describe};
use self::request::{found, key, wait_for_all};
use self::upload::Upload;

/// The program that uses a bucket. It is called only on the threads on which it calls.
pub trait Caller: Send + Sync {
    fn credentials(&self) -> Result<Credentials>;

    /// Whether the work was cancelled. It is asked again and again while a request takes long.
    fn gives_up_after(&self, waited: Duration) -> bool;

    fn now_millis(&self) -> i64;
}

#[derive(Clone)]
pub struct CloudStorage {
    client: Arc<Client>,
    caller: Arc<dyn Caller>,
}

impl CloudStorage {
    pub fn new(client: Arc<Client>, caller: Arc<dyn Caller>) -> Self {
        Self { client, caller }
    }

    /// Whether commits rely on the store's conditions. Fails if they have nothing to rely on.
    fn uses_conditions(&self, folder: &str) -> Result<bool> {
        if let Some(known) = self.client.enforces_conditions.get() {
            return Ok(*known);
        }
        let create = |path: &str| Box::new(Upload::new(self.clone(), path, CreateMode::IfAbsent, true));
        let enforces = match probe_conditions(self, folder, &|path| Ok(create(path))) {
            Err(error)
                if error.condition == Condition::Unsupported && self.client.bucket.has_one_driver() =>
            {
                false
            }
            other => other.map(|()| true)?,
        };
        Ok(*self.client.enforces_conditions.get_or_init(|| enforces))
    }

    /// For each path, whether it is gone.
    fn delete_in_bulk(&self, paths: &[String]) -> Result<Vec<bool>> {
        let (keys, store) =
            (paths.iter().map(|path| key(path)).collect::<Result<Vec<_>>>()?, self.client.bulk_store.clone());
        let request = self.start(&paths[0], |_, _| async move {
            let outcomes = store.delete_stream(stream::iter(keys).map(Ok).boxed());
            Ok(outcomes.map(|outcome| found(outcome).is_ok()).collect::<Vec<_>>().await)
        });
        // A request that fails as a whole gives one outcome for all of its keys.
        let outcomes = request?.wait()?;
        Ok(if outcomes.len() == paths.len() { outcomes } else { vec![false; paths.len()] })
    }

    fn delete_each<'a>(&self, paths: impl Iterator<Item = &'a str>) -> Result<()> {
        let start = |path| self.start(path, |store, key| async move { found(store.delete(&key).await) });
        wait_for_all(paths.map(start)).map(drop)
    }
}

impl Storage for CloudStorage {
    fn list_from(&self, folder: &str, first: &str) -> Result<Vec<FileInfo>> {
        // A store starts after a key, so it needs one that sorts just before `first`.
        let mut before = first.to_owned();
        if let Some(last) = before.pop().filter(|last| last.is_ascii_digit() && *last > '0') {
            before.extend([char::from(last as u8 - 1), '~']);
        }
        let children = self.start_listing(folder, &before)?.wait()?;
        let mut files: Vec<_> = children.files(folder).filter(|file| file.name() >= first).collect();
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    fn entries(&self, folder: &str) -> Result<Vec<ListedPath>> {
        self.entries_of(&[folder.to_owned()])
    }

    fn entries_of(&self, folders: &[String]) -> Result<Vec<ListedPath>> {
        let all = wait_for_all(folders.iter().map(|folder| self.start_listing(folder, "")))?;
        Ok(all.iter().zip(folders).flat_map(|(children, folder)| children.entries(folder)).collect())
    }

    fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.which_exist(&[path.to_owned()])?[0])
    }

    fn which_exist(&self, paths: &[String]) -> Result<Vec<bool>> {
        wait_for_all(paths.iter().map(|path| {
            self.start(path, |store, key| async move {
                Ok(!Children::list(&store, &key, "", false).await?.is_empty()
                    || !key.is_root() && found(store.head(&key).await)?.is_some())
            })
        }))
    }

    fn info(&self, path: &str) -> Result<Option<FileInfo>> {
        Ok(self.infos(&[path.to_owned()])?.remove(0))
    }

    fn infos(&self, paths: &[String]) -> Result<Vec<Option<FileInfo>>> {
        wait_for_all(paths.iter().map(|path| {
            let whole = path.clone();
            self.start(path, |store, key| async move {
                Ok(found(store.head(&key).await)?.map(|object| describe(whole, &object)))
            })
        }))
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        self.opening(path, None)?()
    }

    fn start_opening(&self, file: &FileInfo) -> Result<Option<Opening>> {
        self.opening(&file.path, Some(file)).map(Some)
    }

    fn create(&self, path: &str, mode: CreateMode) -> Result<Box<dyn Sink>> {
        let has_choice = mode == CreateMode::IfAbsent && self.client.bucket.has_one_driver();
        let has_conditions = !has_choice || self.uses_conditions(paths::parent(path))?;
        Ok(Box::new(Upload::new(self.clone(), path, mode, has_conditions)))
    }

    fn check_commits(&self, folder: &str) -> Result<()> {
        self.uses_conditions(folder).map(drop)
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.delete_each([path].into_iter())
    }

    /// The most that S3 takes in one request.
    fn deleted_at_once(&self) -> usize {
        1000
    }

    fn delete_some(&self, paths: &[String]) -> Result<usize> {
        let paths = &paths[..paths.len().min(self.deleted_at_once())];
        let are_gone = if paths.len() > 1 { self.delete_in_bulk(paths)? } else { vec![false] };
        // One by one, each gets its own retries and its own error.
        let left = paths.iter().zip(are_gone).filter(|(_, is_gone)| !is_gone);
        self.delete_each(left.map(|(path, _)| path.as_str())).map(|()| paths.len())
    }

    fn delete_empty_folder(&self, _: &str) -> Result<bool> {
        Ok(false)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
