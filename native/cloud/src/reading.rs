//! Opens an object with one request, which also brings the bytes that are needed first.

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::Buffer;
use ferrolake_core::Result;
use ferrolake_core::storage::{FIRST_BYTES, FileInfo, Opening, Pending, Ranges, RemoteSource, Source};
use object_store::{GetOptions, ObjectStore, ObjectStoreExt};

use crate::CloudStorage;
use crate::failure::Failure;
use crate::recent::Key;

#[derive(Clone)]
pub struct Opened {
    pub size: u64,
    pub tag: Option<String>,
    /// Where the bytes are in the object.
    pub start: u64,
    pub bytes: Buffer,
}

impl CloudStorage {
    /// Brings the end of a file that is known, and the start of any other. Azure cannot count from the end.
    pub(crate) fn opening(&self, path: &str, known: Option<&FileInfo>) -> Result<Opening> {
        let object = Object {
            storage: self.clone(),
            path: path.to_owned(),
            tag: None,
            key: known.map(|file| Key::new(self.client.id, file)),
        };
        if let Some(opened) = object.key.as_ref().and_then(Key::get) {
            return Ok(Box::new(|| Ok(object.source(opened))));
        }
        let start = known.map_or(0, |file| file.size.saturating_sub(FIRST_BYTES));
        let request = self.start(path, move |store, key| async move {
            let range = Some((start..start + FIRST_BYTES).into());
            let (object, bytes) = match store.get_opts(&key, GetOptions { range, ..Default::default() }).await
            {
                // A copy, so as not to keep the connection's larger buffer.
                Ok(found) => (found.meta.clone(), Buffer::from(&found.bytes().await?[..])),
                Err(missing @ object_store::Error::NotFound { .. }) => return Err(missing),
                // The object is empty, or shorter than it was said to be.
                Err(error) if Failure::within(&error).is_none_or(|it| it.status() == Some(416)) => {
                    (store.head(&key).await?, Buffer::default())
                }
                Err(error) => return Err(error),
            };
            Ok(Opened { size: object.size, tag: object.e_tag, start, bytes })
        })?;
        Ok(Box::new(|| {
            let opened = request.wait()?;
            object.key.iter().for_each(|key| key.offer(&opened));
            Ok(object.source(opened))
        }))
    }
}

struct Object {
    storage: CloudStorage,
    path: String,
    /// Makes a read fail if the object was replaced since it was opened.
    tag: Option<String>,
    key: Option<Key>,
}

impl Object {
    fn source(self, Opened { size, tag, start, bytes }: Opened) -> Arc<dyn Source> {
        Arc::new(RemoteSource::new(Self { tag, ..self }, size).holding(start, bytes))
    }
}

impl Ranges for Object {
    fn request(&self, range: Range<u64>) -> Pending {
        let options =
            GetOptions { range: Some(range.into()), if_match: self.tag.clone(), ..Default::default() };
        let request = self.storage.start(&self.path, |store, key| async move {
            store.get_opts(&key, options).await?.bytes().await
        });
        let key = self.key.clone();
        Box::new(move || request?.wait().map(Buffer::from).inspect_err(|_| key.iter().for_each(Key::forget)))
    }
}
