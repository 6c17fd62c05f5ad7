//! What lies right below a folder.

use ferrolake_core::Result;
use ferrolake_core::storage::{FileInfo, ListedPath, paths};
use object_store::ObjectMeta;
use object_store::list::PaginatedListOptions;
use object_store::path::Path;

use crate::CloudStorage;
use crate::bucket::Store;
use crate::request::Request;

#[derive(Default)]
pub struct Children {
    objects: Vec<ObjectMeta>,
    folders: Vec<Path>,
}

impl Children {
    /// Those whose names sort after `after`, or just enough to tell whether there are any.
    pub async fn list(
        store: &Store,
        folder: &Path,
        after: &str,
        wants_all: bool,
    ) -> object_store::Result<Self> {
        let prefix = if folder.is_root() { String::new() } else { format!("{folder}/") };
        let mut options = PaginatedListOptions {
            offset: (!after.is_empty()).then(|| format!("{prefix}{after}")),
            delimiter: Some("/".into()),
            // The first may be the folder's marker.
            max_keys: (!wants_all).then_some(2),
            ..Default::default()
        };
        let mut children = Self::default();
        loop {
            let page = store.list_paginated(Some(&prefix), options.clone()).await?;
            // Hadoop marks a folder by an empty object of its name and a slash.
            children
                .objects
                .extend(page.result.objects.into_iter().filter(|object| object.location != *folder));
            children.folders.extend(page.result.common_prefixes.into_iter().filter(|found| found != folder));
            options.page_token = page.page_token;
            if options.page_token.is_none() || !wants_all && !children.is_empty() {
                return Ok(children);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.folders.is_empty()
    }

    /// On Azure a folder's marker has no slash, and a listing does not tell it from an empty file.
    fn take_markers_for_folders(&mut self) {
        self.folders.sort_unstable();
        let is_marker = |object: &mut ObjectMeta| {
            object.size == 0
                && (object.location.extension().is_none()
                    || self.folders.binary_search(&object.location).is_ok())
        };
        let markers: Vec<_> = self.objects.extract_if(.., is_marker).map(|object| object.location).collect();
        self.folders.extend(markers);
        self.folders.sort_unstable();
        self.folders.dedup();
    }

    pub fn files(&self, folder: &str) -> impl Iterator<Item = FileInfo> {
        self.objects.iter().map(move |object| describe(inside(folder, &object.location), object))
    }

    pub fn entries(&self, folder: &str) -> impl Iterator<Item = ListedPath> {
        let file = |FileInfo { path, size, modified_millis, .. }| ListedPath {
            path,
            size,
            modified_millis,
            is_folder: false,
        };
        // A folder has no time, and so never counts as old.
        let below = move |key| ListedPath {
            path: inside(folder, key),
            size: 0,
            modified_millis: i64::MAX,
            is_folder: true,
        };
        self.files(folder).map(file).chain(self.folders.iter().map(below))
    }
}

impl CloudStorage {
    pub(crate) fn start_listing(&self, folder: &str, after: &str) -> Result<Request<Children>> {
        let (after, is_azure) = (after.to_owned(), self.client.bucket.is_azure());
        self.start(folder, move |store, key| async move {
            let mut children = Children::list(&store, &key, &after, true).await?;
            if is_azure {
                children.take_markers_for_folders();
            }
            Ok(children)
        })
    }
}

fn inside(folder: &str, key: &Path) -> String {
    paths::join(folder, key.filename().unwrap_or_default())
}

pub fn describe(path: String, object: &ObjectMeta) -> FileInfo {
    let identity = object.e_tag.as_deref().unwrap_or_default();
    FileInfo::remote(path, object.size, object.last_modified.timestamp_millis(), identity)
}
