//! Any Hadoop file system, through `io.ferrolake.storage.HadoopFiles`.
//!
//! Every call arrives on the thread that asked, and so with its user and class loader.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_buffer::Buffer;
use ferrolake_core::error::internal;
use ferrolake_core::storage::{
    CreateMode, Entry, FileInfo, Pending, Ranges, RemoteSource, Sink, Source, Storage, paths,
};
use ferrolake_core::{Condition, Error, Result};
use jni::JNIEnv;
use jni::objects::{GlobalRef, JByteArray, JString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::guard::jni_error;
use crate::host;

/// Keeps each array on the heap small.
const WRITTEN_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct Hadoop(GlobalRef);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    name: String,
    size: u64,
    modified_millis: i64,
    is_folder: bool,
    identity: String,
}

impl Status {
    fn file(&self, path: String) -> Option<FileInfo> {
        (!self.is_folder).then(|| FileInfo::remote(path, self.size, self.modified_millis, &self.identity))
    }
}

impl Hadoop {
    pub fn new(store: GlobalRef) -> Self {
        Self(store)
    }

    pub fn ask<T: DeserializeOwned>(&self, name: &str, path: &str, arguments: Value) -> Result<T> {
        serde_json::from_slice(&self.call(name, path, arguments, &[])?).map_err(internal)
    }

    fn call(&self, name: &str, path: &str, mut request: Value, payload: &[u8]) -> Result<Vec<u8>> {
        (request["name"], request["path"]) = (name.into(), path.into());
        let outcome = host::current_thread()?.with_local_frame(8, |env| {
            let (request, payload) = (
                env.byte_array_from_slice(request.to_string().as_bytes())?,
                env.byte_array_from_slice(payload)?,
            );
            match env.call_method(&self.0, "answer", "([B[B)[B", &[(&request).into(), (&payload).into()]) {
                Err(jni::errors::Error::JavaException) => take_exception(env).map(Err),
                answer => env.convert_byte_array(JByteArray::from(answer?.l()?)).map(Ok),
            }
        });
        outcome.map_err(jni_error)?.map_err(|error| error.in_file(path))
    }

    fn status(&self, path: &str) -> Result<Option<Status>> {
        self.ask("status", path, json!({}))
    }
}

fn take_exception(env: &mut JNIEnv) -> jni::errors::Result<Error> {
    let exception = env.exception_occurred()?;
    env.exception_clear()?;
    let is_missing = env.is_instance_of(&exception, "java/io/FileNotFoundException")?;
    let text = JString::from(env.call_method(&exception, "toString", "()Ljava/lang/String;", &[])?.l()?);
    let condition = if is_missing { Condition::FileNotFound } else { Condition::Storage };
    Ok(condition.error(String::from(env.get_string(&text)?)))
}

impl Storage for Hadoop {
    fn list_from(&self, folder: &str, first: &str) -> Result<Vec<FileInfo>> {
        let found: Vec<Status> = self.ask("list", folder, json!({"first": first}))?;
        let mut files: Vec<_> =
            found.iter().filter_map(|status| status.file(paths::join(folder, &status.name))).collect();
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    fn entries(&self, folder: &str) -> Result<Vec<Entry>> {
        let entry = |Status { name, size, modified_millis, is_folder, .. }| Entry {
            path: paths::join(folder, &name),
            size,
            modified_millis,
            is_folder,
        };
        Ok(self.ask::<Vec<Status>>("list", folder, json!({"first": ""}))?.into_iter().map(entry).collect())
    }

    fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.status(path)?.is_some())
    }

    fn info(&self, path: &str) -> Result<Option<FileInfo>> {
        Ok(self.status(path)?.and_then(|status| status.file(path.to_owned())))
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        let (id, size) = self.ask("open", path, json!({}))?;
        let stream = Arc::new(Stream { hadoop: self.clone(), path: path.to_owned(), id });
        Ok(Arc::new(RemoteSource::new(Input(stream), size, Buffer::default())))
    }

    fn create(&self, path: &str, mode: CreateMode) -> Result<Box<dyn Sink>> {
        let id = self.ask("create", path, json!({"mode": format!("{mode:?}")}))?;
        Ok(Box::new(Stream { hadoop: self.clone(), path: path.to_owned(), id }))
    }

    fn check_commits(&self, folder: &str) -> Result<()> {
        static PROBED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let probed = || PROBED.lock().unwrap_or_else(PoisonError::into_inner);
        // The JVM names the server if commits there rely on a condition.
        if let Some(server) = self.ask::<Option<String>>("conditionalServer", folder, json!({}))?
            && !probed().contains(&server)
        {
            (self as &dyn Storage).probe_commits(folder)?;
            probed().insert(server);
        }
        Ok(())
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.ask("delete", path, json!({}))
    }

    fn delete_empty_folder(&self, folder: &str) -> Result<bool> {
        self.ask("deleteEmptyFolder", folder, json!({}))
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
            self.hadoop.call("write", &self.path, json!({"id": self.id}), part).map(drop)
        })
    }

    fn finish(self: Box<Self>) -> Result<Option<FileInfo>> {
        let status: Option<Status> = self.hadoop.ask("finish", &self.path, json!({"id": self.id}))?;
        Ok(status.and_then(|status| status.file(self.path.clone())))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // A leftover is harmless: no commit names it.
        let _ = self.hadoop.call("close", &self.path, json!({"id": self.id}), &[]);
    }
}

struct Input(Arc<Stream>);

impl Ranges for Input {
    fn request(&self, range: Range<u64>) -> Pending {
        let stream = self.0.clone();
        let arguments = json!({"id": stream.id, "offset": range.start, "length": range.end - range.start});
        Box::new(move || stream.hadoop.call("read", &stream.path, arguments, &[]).map(Buffer::from))
    }
}
