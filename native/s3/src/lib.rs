//! Tables on S3. A commit is a conditional PUT, so writers on several clusters need no other service.
#![forbid(unsafe_code)]

mod client;
mod settings;
mod upload;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use arrow_buffer::Buffer;
use ferrolake_core::storage::{
    CreateMode, FileInfo, ListedPath, Opening, Pending, Ranges, RemoteSource, Sink, Source, Storage, paths,
};
use ferrolake_core::{Host, Result};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{GetOptions, GetRange, ObjectMeta, ObjectStore, ObjectStoreExt};
pub use settings::Settings;

use self::client::Client;
use self::upload::Upload;

/// Session tokens expire, so a long-lived process meets ever new settings.
const MAX_CLIENTS: usize = 64;

static CLIENTS: LazyLock<Mutex<HashMap<Settings, Arc<Client>>>> = LazyLock::new(Mutex::default);

pub struct S3Storage(Arc<Client>);

impl S3Storage {
    /// Shares its connections with others of the same settings.
    pub fn new(settings: Settings, host: &Arc<dyn Host>) -> Result<Self> {
        let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&settings) {
            return Ok(Self(client.clone()));
        }
        if clients.len() == MAX_CLIENTS {
            clients.clear();
        }
        let client = Arc::new(Client::new(settings.clone(), host.clone())?);
        clients.insert(settings, client.clone());
        Ok(Self(client))
    }

    /// False if the endpoint does not serve the bucket, as when it is in another region. Hadoop can find it then.
    pub fn is_reachable(&self) -> Result<bool> {
        if !self.0.has_answered.load(Ordering::Relaxed) {
            let request = self.0.start("/_delta_log", |store, key| async move {
                Ok(!matches!(store.head(&key).await, Err(object_store::Error::Generic { .. })))
            });
            self.0.has_answered.fetch_or(request.wait()?, Ordering::Relaxed);
        }
        Ok(self.0.has_answered.load(Ordering::Relaxed))
    }

    fn opening(&self, path: &str) -> Opening {
        let request = self.0.start(path, |store, key| async move {
            let range = Some(GetRange::Suffix(RemoteSource::<Object>::TAIL_BYTES));
            match store.get_opts(&key, GetOptions { range, ..Default::default() }).await {
                Ok(found) => Ok((found.meta.clone(), Buffer::from(found.bytes().await?))),
                Err(missing @ object_store::Error::NotFound { .. }) => Err(missing),
                // An empty object has no last bytes, and some stores want the range to lie inside the object.
                Err(_) => Ok((store.head(&key).await?, Buffer::default())),
            }
        });
        let (client, path) = (self.0.clone(), path.to_owned());
        Box::new(|| {
            let (found, tail) = request.wait()?;
            Ok(Arc::new(RemoteSource::new(Object { client, path, tag: found.e_tag }, found.size, tail)))
        })
    }

    /// The objects and the folders right below `folder`, or the first of them.
    fn list(&self, folder: &str, after: &str, limit: Option<usize>) -> Result<(Vec<FileInfo>, Vec<String>)> {
        let after = after.to_owned();
        let request = self.0.start(folder, move |store, key| async move {
            let prefix = if key.is_root() { String::new() } else { format!("{key}/") };
            let offset = (!after.is_empty()).then(|| format!("{prefix}{after}"));
            let mut options = PaginatedListOptions {
                offset,
                delimiter: Some("/".into()),
                max_keys: limit,
                ..Default::default()
            };
            let (mut objects, mut folders) = (Vec::new(), Vec::new());
            loop {
                let page = store.list_paginated(Some(&prefix), options.clone()).await?;
                // Hadoop marks a folder by an empty object of its name and a slash.
                objects.extend(page.result.objects.into_iter().filter(|object| object.location != key));
                folders.extend(page.result.common_prefixes.into_iter().filter(|found| *found != key));
                options.page_token = page.page_token;
                if options.page_token.is_none()
                    || limit.is_some_and(|limit| objects.len() + folders.len() >= limit)
                {
                    return Ok((objects, folders));
                }
            }
        });
        let (objects, folders) = request.wait()?;
        let path = |key: &Path| paths::join(folder, key.filename().unwrap_or_default());
        Ok((
            objects.iter().map(|object| describe(path(&object.location), object)).collect(),
            folders.iter().map(path).collect(),
        ))
    }
}

fn describe(path: String, object: &ObjectMeta) -> FileInfo {
    FileInfo::remote(
        path,
        object.size,
        object.last_modified.timestamp_millis(),
        object.e_tag.as_deref().unwrap_or_default(),
    )
}

impl Storage for S3Storage {
    fn list_from(&self, folder: &str, first: &str) -> Result<Vec<FileInfo>> {
        // S3 starts after a key, so it needs one that sorts before `first`.
        let mut before = first.to_owned();
        before.pop();
        let mut files = self.list(folder, &before, None)?.0;
        files.retain(|file| file.name() >= first);
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    fn entries(&self, folder: &str) -> Result<Vec<ListedPath>> {
        let (files, folders) = self.list(folder, "", None)?;
        let files = files.into_iter().map(|FileInfo { path, size, modified_millis, .. }| ListedPath {
            path,
            size,
            modified_millis,
            is_folder: false,
        });
        // A folder has no time, and so never counts as old.
        Ok(files
            .chain(folders.into_iter().map(|path| ListedPath {
                path,
                size: 0,
                modified_millis: i64::MAX,
                is_folder: true,
            }))
            .collect())
    }

    fn exists(&self, path: &str) -> Result<bool> {
        let (files, folders) = self.list(path, "", Some(1))?;
        Ok(!files.is_empty()
            || !folders.is_empty()
            || !paths::within_origin(path).trim_matches('/').is_empty() && self.info(path)?.is_some())
    }

    fn info(&self, path: &str) -> Result<Option<FileInfo>> {
        let object = self.0.start(path, |store, key| async move { store.head(&key).await }).found()?;
        Ok(object.map(|object| describe(path.to_owned(), &object)))
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        self.opening(path)()
    }

    fn start_opening(&self, path: &str) -> Result<Option<Opening>> {
        Ok(Some(self.opening(path)))
    }

    fn create(&self, path: &str, mode: CreateMode) -> Result<Box<dyn Sink>> {
        Ok(Box::new(Upload::new(self.0.clone(), path, mode)))
    }

    fn check_commits(&self, folder: &str) -> Result<()> {
        if !self.0.has_safe_commits.load(Ordering::Relaxed) {
            (self as &dyn Storage).probe_commits(folder)?;
            self.0.has_safe_commits.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.0.start(path, |store, key| async move { store.delete(&key).await }).found().map(drop)
    }

    fn delete_empty_folder(&self, _: &str) -> Result<bool> {
        Ok(false)
    }
}

struct Object {
    client: Arc<Client>,
    path: String,
    /// Makes a read fail if the object was replaced since it was opened.
    tag: Option<String>,
}

impl Ranges for Object {
    fn request(&self, range: Range<u64>) -> Pending {
        let options =
            GetOptions { range: Some(range.into()), if_match: self.tag.clone(), ..Default::default() };
        let request = self.client.start(&self.path, |store, key| async move {
            store.get_opts(&key, options).await?.bytes().await
        });
        Box::new(|| request.wait().map(Buffer::from))
    }
}
