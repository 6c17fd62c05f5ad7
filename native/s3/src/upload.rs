//! Writes an object: in one request if it is small, and otherwise in parts, which are given up on failure.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use ferrolake_core::Result;
use ferrolake_core::storage::{CreateMode, FileInfo, Sink};
use object_store::aws::AmazonS3;
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use object_store::{Error, ObjectStore, ObjectStoreExt, PutMode, PutPayload, PutResult};

use crate::client::{Client, Request};

/// An object has at most 10,000 parts. Some stores want them all of one size.
const PART_BYTES: usize = 8 << 20;
const PARTS_IN_FLIGHT: usize = 2;
const CONFLICT_PAUSES_MILLIS: [u64; 4] = [50, 200, 800, 3200];

pub struct Upload {
    client: Arc<Client>,
    path: String,
    mode: CreateMode,
    buffer: Vec<u8>,
    size: u64,
    /// Of the upload in parts, until it is complete.
    id: Option<String>,
    sending: VecDeque<Request<PartId>>,
    sent: Vec<PartId>,
}

impl Upload {
    pub fn new(client: Arc<Client>, path: &str, mode: CreateMode) -> Self {
        Self {
            client,
            path: path.to_owned(),
            mode,
            buffer: Vec::new(),
            size: 0,
            id: None,
            sending: VecDeque::new(),
            sent: Vec::new(),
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
                .client
                .start(&self.path, |store, key| async move { store.create_multipart(&key).await })
                .wait()?,
        };
        self.id = Some(id.clone());
        self.await_parts(PARTS_IN_FLIGHT - 1)?;
        let (number, part) = (self.sent.len() + self.sending.len(), std::mem::take(&mut self.buffer));
        self.sending.push_back(self.client.start(&self.path, move |store, key| async move {
            store.put_part(&key, &id, number, part.into()).await
        }));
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

    fn complete(&mut self, id: String) -> Result<Option<PutResult>> {
        if !self.buffer.is_empty() {
            self.send_part()?;
        }
        self.await_parts(0)?;
        let (parts, must_be_new) = (std::mem::take(&mut self.sent), self.mode == CreateMode::IfAbsent);
        let request = self.client.start(&self.path, move |store, key| async move {
            if must_be_new && store.head(&key).await.is_ok() {
                return Ok(None);
            }
            store.complete_multipart(&key, &id, parts).await.map(Some)
        });
        let completed = request.wait()?;
        self.id.take_if(|_| completed.is_some());
        Ok(completed)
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
        let outcome = match self.id.clone() {
            Some(id) => self.complete(id)?,
            None => {
                let (content, mode) = (std::mem::take(&mut self.buffer).into(), self.mode);
                self.client.start(&self.path, move |store, key| put(store, key, content, mode)).wait()?
            }
        };
        let now = self.client.host.now_millis();
        Ok(outcome
            .map(|put| FileInfo::remote(self.path.clone(), self.size, now, &put.e_tag.unwrap_or_default())))
    }
}

async fn put(
    store: AmazonS3,
    key: Path,
    content: PutPayload,
    mode: CreateMode,
) -> object_store::Result<Option<PutResult>> {
    if mode != CreateMode::IfAbsent {
        return store.put(&key, content).await.map(Some);
    }
    for pause in CONFLICT_PAUSES_MILLIS {
        match store.put_opts(&key, content.clone(), PutMode::Create.into()).await {
            // S3 also refuses while another write to the name is under way, and that one may yet fail.
            Err(Error::AlreadyExists { .. }) if store.head(&key).await.is_err() => {
                tokio::time::sleep(Duration::from_millis(pause)).await
            }
            Err(Error::AlreadyExists { .. }) => break,
            other => return other.map(Some),
        }
    }
    Ok(None)
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.sending.clear();
        if let Some(id) = self.id.take() {
            // Parts that stay are in no object, and a life-cycle rule removes them.
            let _ = self
                .client
                .start(&self.path, |store, key| async move { store.abort_multipart(&key, &id).await })
                .wait();
        }
    }
}
