//! Writes an object: in one request if it is small, and otherwise in parts, which are given up on failure.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Mutex;

use arrow_buffer::Buffer;
use ferrolake_core::Result;
use ferrolake_core::storage::{Arrival, CreateMode, FIRST_BYTES, FileInfo, Sink, Storage};
use object_store::multipart::PartId;
use object_store::{Error, ObjectStore, ObjectStoreExt, PutMode, PutPayload};

use crate::reading::Opened;
use crate::recent::Key;
use crate::request::{Request, found};
use crate::{CloudStorage, lock};

/// An object has at most 10,000 parts. Some stores want them all of one size.
const PART_BYTES: usize = 8 << 20;
const PARTS_IN_FLIGHT: usize = 2;
/// A writer may go on while several files of this size are on their way.
const SMALL_BYTES: usize = 1 << 20;

/// An object's entity tag, which may be empty. `None` if its name was taken.
type Outcome = Option<String>;

pub struct Upload {
    storage: CloudStorage,
    path: String,
    mode: CreateMode,
    /// Whether the store can be asked to keep to [`CreateMode::IfAbsent`].
    has_conditions: bool,
    buffer: Vec<u8>,
    size: u64,
    /// Of the upload in parts, until it is complete.
    id: Option<String>,
    sending: VecDeque<Request<PartId>>,
    sent: Vec<PartId>,
}

impl Upload {
    pub fn new(storage: CloudStorage, path: &str, mode: CreateMode, has_conditions: bool) -> Self {
        let (buffer, sending, sent) = Default::default();
        Self {
            storage,
            path: path.to_owned(),
            mode,
            has_conditions,
            buffer,
            size: 0,
            id: None,
            sending,
            sent,
        }
    }

    /// Only a single request can be conditional. Two checkpoints of one name say the same, so either may stay.
    fn may_have_parts(&self) -> bool {
        self.mode != CreateMode::IfAbsent || self.path.ends_with(".parquet")
    }

    fn send_part(&mut self) -> Result<()> {
        let id = match &self.id {
            Some(id) => id.clone(),
            None => self
                .storage
                .start(&self.path, |store, key| async move { store.create_multipart(&key).await })?
                .wait()?,
        };
        self.id = Some(id.clone());
        self.await_parts(PARTS_IN_FLIGHT - 1)?;
        let number = self.sent.len() + self.sending.len();
        let part = PutPayload::from(std::mem::take(&mut self.buffer));
        self.sending.push_back(self.storage.start(&self.path, move |store, key| async move {
            store.put_part(&key, &id, number, part).await
        })?);
        Ok(())
    }

    fn await_parts(&mut self, remaining: usize) -> Result<()> {
        while self.sending.len() > remaining
            && let Some(part) = self.sending.pop_front()
        {
            self.sent.push(part.wait()?);
        }
        Ok(())
    }

    fn complete(&mut self, id: String) -> Result<Outcome> {
        if !self.buffer.is_empty() {
            self.send_part()?;
        }
        self.await_parts(0)?;
        let (parts, mode, size) = (std::mem::take(&mut self.sent), self.mode, self.size);
        let request = self.storage.start(&self.path, move |store, key| async move {
            if mode == CreateMode::IfAbsent && found(store.head(&key).await)?.is_some() {
                return Ok(None);
            }
            let tag = match store.complete_multipart(&key, &id, parts).await {
                Ok(done) => done.e_tag,
                // If the first reply was lost, the store no longer knows the upload.
                Err(error) => match store.head(&key).await {
                    Ok(object) if object.size == size && mode != CreateMode::Replace => object.e_tag,
                    _ => return Err(error),
                },
            };
            Ok(Some(tag.unwrap_or_default()))
        });
        let completed = request?.wait()?;
        self.id.take_if(|_| completed.is_some());
        Ok(completed)
    }

    fn start_put(&mut self) -> Result<Request<Outcome>> {
        let content = PutPayload::from(std::mem::take(&mut self.buffer));
        let is_conditional = self.mode == CreateMode::IfAbsent && self.has_conditions;
        self.storage.start(&self.path, move |store, key| async move {
            let mode = if is_conditional { PutMode::Create } else { PutMode::Overwrite };
            match store.put_opts(&key, content, mode.into()).await {
                Err(Error::AlreadyExists { .. }) if is_conditional => Ok(None),
                other => Ok(Some(other?.e_tag.unwrap_or_default())),
            }
        })
    }

    fn put(&mut self) -> Result<Outcome> {
        static NAMES: [Mutex<()>; 64] = [const { Mutex::new(()) }; 64];
        if self.mode != CreateMode::IfAbsent || self.has_conditions {
            return self.start_put()?.wait();
        }
        // One store has many names, so only the file's own counts.
        let name = ferrolake_core::storage::paths::name(&self.path);
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(name);
        let _alone = lock(&NAMES[hash as usize % NAMES.len()]);
        if self.storage.info(&self.path)?.is_some() { Ok(None) } else { self.start_put()?.wait() }
    }

    fn described(&self, tag: &str) -> FileInfo {
        FileInfo::remote(self.path.clone(), self.size, self.storage.caller.now_millis(), tag)
    }
}

impl Sink for Upload {
    fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        while self.may_have_parts()
            && let Some((part, rest)) = bytes.split_at_checked(PART_BYTES - self.buffer.len())
        {
            self.buffer.extend_from_slice(part);
            self.send_part()?;
            bytes = rest;
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<Option<FileInfo>> {
        // The writer of a commit or a checkpoint is the first to read it.
        let is_kept = self.mode == CreateMode::IfAbsent && self.size <= FIRST_BYTES;
        let content = is_kept.then(|| Buffer::from(&self.buffer[..]));
        let outcome = match self.id.clone() {
            Some(id) => self.complete(id)?,
            None => self.put()?,
        };
        let Some(tag) = outcome else { return Ok(None) };
        let file = self.described(&tag);
        if let Some(bytes) = content.filter(|_| !tag.is_empty()) {
            Key::new(self.storage.client.id, &file).offer(&Opened {
                size: self.size,
                tag: Some(tag),
                start: 0,
                bytes,
            });
        }
        Ok(Some(file))
    }

    fn finish_behind(mut self: Box<Self>) -> Result<(Option<FileInfo>, Arrival)> {
        if self.mode != CreateMode::Unique || self.size > SMALL_BYTES as u64 {
            return Ok((self.finish()?, None));
        }
        let request = self.start_put()?;
        Ok((Some(self.described("")), Some(Box::new(|| request.wait().map(drop)))))
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.sending.clear();
        if let Some(id) = self.id.take() {
            // Parts that stay are in no object, and a life-cycle rule removes them.
            let abort = self
                .storage
                .start(&self.path, |store, key| async move { store.abort_multipart(&key, &id).await });
            let _ = abort.and_then(Request::wait);
        }
    }
}
