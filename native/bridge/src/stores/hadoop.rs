//! Any Hadoop file system, through the shim's `HadoopFiles`.
//!
//! Every call arrives on the thread that asked, and so with its user and class loader.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_buffer::Buffer;
use ferrolake_core::storage::{
    CreateMode, FileInfo, ListedPath, Pending, Ranges, RemoteSource, Sink, Source, Storage, paths,
    probe_conditions,
};
use ferrolake_core::{Condition, Error, Result};
use jni::JNIEnv;
use jni::objects::{GlobalRef, JByteArray, JString};
use serde::de::DeserializeOwned;

use super::{FileAction, FileRequest, FileStatus, OpenedFile};
use crate::guard::jni_error;
use crate::{host, wire};

/// Keeps each array on the heap small.
const WRITTEN_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct Hadoop(GlobalRef);

impl FileStatus {
    fn file(&self, path: String) -> Option<FileInfo> {
        (!self.is_folder).then(|| FileInfo::remote(path, self.size, self.modified_millis, &self.identity))
    }
}

impl Hadoop {
    pub fn new(store: GlobalRef) -> Self {
        Self(store)
    }

    pub fn ask<T: DeserializeOwned>(&self, path: &str, action: FileAction) -> Result<T> {
        wire::decode(&self.call(path, action, &[])?)
    }

    fn call(&self, path: &str, action: FileAction, payload: &[u8]) -> Result<Vec<u8>> {
        let request = wire::encode(&FileRequest { path, action });
        let outcome = host::current_thread()?.with_local_frame(8, |env| {
            let (request, payload) =
                (env.byte_array_from_slice(&request)?, env.byte_array_from_slice(payload)?);
            match env.call_method(&self.0, "answer", "([B[B)[B", &[(&request).into(), (&payload).into()]) {
                Err(jni::errors::Error::JavaException) => take_exception(env).map(Err),
                answer => env.convert_byte_array(JByteArray::from(answer?.l()?)).map(Ok),
            }
        });
        outcome.map_err(jni_error)?.map_err(|error| error.in_file(path))
    }

    fn status(&self, path: &str) -> Result<Option<FileStatus>> {
        self.ask(path, FileAction::Status)
    }
}

fn take_exception(env: &mut JNIEnv) -> jni::errors::Result<Error> {
    let exception = env.exception_occurred()?;
    env.exception_clear()?;
    let is_missing = env.is_instance_of(&exception, "java/io/FileNotFoundException")?;
    let text = JString::from(env.call_method(&exception, "toString", "()Ljava/lang/String;", &[])?.l()?);
    let condition = if is_missing { Condition::FileNotFound } else { Condition::Storage };
    let error = condition.error(String::from(env.get_string(&text)?));
    Ok(Error { cause: Some(Arc::new(env.new_global_ref(&exception)?)), ..error })
}

impl Storage for Hadoop {
    fn list_from(&self, folder: &str, first: &str) -> Result<Vec<FileInfo>> {
        let found: Vec<FileStatus> = self.ask(folder, FileAction::List { first })?;
        let mut files: Vec<_> =
            found.iter().filter_map(|status| status.file(paths::join(folder, &status.name))).collect();
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    fn entries(&self, folder: &str) -> Result<Vec<ListedPath>> {
        let entry = |FileStatus { name, size, modified_millis, is_folder, .. }| ListedPath {
            path: paths::join(folder, &name),
            size,
            modified_millis,
            is_folder,
        };
        Ok(self
            .ask::<Vec<FileStatus>>(folder, FileAction::List { first: "" })?
            .into_iter()
            .map(entry)
            .collect())
    }

    fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.status(path)?.is_some())
    }

    fn info(&self, path: &str) -> Result<Option<FileInfo>> {
        Ok(self.status(path)?.and_then(|status| status.file(path.to_owned())))
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        let OpenedFile { stream: id, size } = self.ask(path, FileAction::Open)?;
        let stream = Arc::new(Stream { hadoop: self.clone(), path: path.to_owned(), id });
        Ok(Arc::new(RemoteSource::new(Input(stream), size)))
    }

    fn create(&self, path: &str, mode: CreateMode) -> Result<Box<dyn Sink>> {
        let id = self.ask(path, FileAction::Create { mode })?;
        Ok(Box::new(Stream { hadoop: self.clone(), path: path.to_owned(), id }))
    }

    fn check_commits(&self, folder: &str) -> Result<()> {
        static PROBED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let probed = || PROBED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(server) = self.ask::<Option<String>>(folder, FileAction::ConditionalServer)?
            && !probed().contains(&server)
        {
            probe_conditions(self, folder, &|path| self.create(path, CreateMode::IfAbsent))?;
            probed().insert(server);
        }
        Ok(())
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.ask(path, FileAction::Delete)
    }

    fn delete_empty_folder(&self, folder: &str) -> Result<bool> {
        self.ask(folder, FileAction::DeleteEmptyFolder)
    }
}

/// A file that is open in the JVM. Closing an unfinished output deletes it.
struct Stream {
    hadoop: Hadoop,
    path: String,
    id: i64,
}

impl Sink for Stream {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        bytes.chunks(WRITTEN_BYTES).try_for_each(|part| {
            self.hadoop.call(&self.path, FileAction::Write { stream: self.id }, part).map(drop)
        })
    }

    fn finish(self: Box<Self>) -> Result<Option<FileInfo>> {
        let status: Option<FileStatus> =
            self.hadoop.ask(&self.path, FileAction::Finish { stream: self.id })?;
        Ok(status.and_then(|status| status.file(self.path.clone())))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // A leftover is harmless: no commit names it.
        let _ = self.hadoop.call(&self.path, FileAction::Close { stream: self.id }, &[]);
    }
}

struct Input(Arc<Stream>);

impl Ranges for Input {
    fn request(&self, range: Range<u64>) -> Pending {
        let stream = self.0.clone();
        let action =
            FileAction::Read { stream: stream.id, offset: range.start, length: range.end - range.start };
        Box::new(move || stream.hadoop.call(&stream.path, action, &[]).map(Buffer::from))
    }
}
