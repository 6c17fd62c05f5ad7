//! A request that runs in the background, while the caller's thread renews its credentials and may give it up.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use ferrolake_core::error::internal;
use ferrolake_core::storage::paths;
use ferrolake_core::{Condition, Result};
use object_store::path::Path;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

use crate::CloudStorage;
use crate::bucket::Store;
use crate::client::redact;
use crate::credentials::Credentials;
use crate::failure::Failure;

/// How often a thread that waits looks whether its work was cancelled.
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// Some providers give new credentials whenever they are asked.
const MAX_RENEWALS: usize = 5;
const MAX_IN_FLIGHT: usize = 32;

/// Its threads only move bytes, and never enter the JVM.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(4)).clamp(2, 8);
    Builder::new_multi_thread().worker_threads(threads).thread_name("ferrolake-cloud").enable_all().build()
});

type Task<T> = JoinHandle<object_store::Result<T>>;

/// Dropping it gives the request up.
pub struct Request<T> {
    storage: CloudStorage,
    path: String,
    runtime: &'static Runtime,
    spawn: Box<dyn Fn() -> Task<T> + Send>,
    task: Task<T>,
    credentials: Arc<Credentials>,
}

impl CloudStorage {
    /// Starts a request about the object at `path`.
    pub(crate) fn start<T: Send + 'static, F: Future<Output = object_store::Result<T>> + Send + 'static>(
        &self,
        path: &str,
        request: impl FnOnce(Store, Path) -> F + Clone + Send + 'static,
    ) -> Result<Request<T>> {
        let runtime = RUNTIME.as_ref().map_err(internal)?;
        if self.client.keyring.is_due() {
            self.client.renew(&*self.caller)?;
        }
        let (store, key, credentials) =
            (self.client.store.clone(), key(path)?, self.client.keyring.current());
        let spawn = Box::new(move || runtime.spawn(request.clone()(store.clone(), key.clone())));
        Ok(Request {
            storage: self.clone(),
            path: path.to_owned(),
            runtime,
            task: spawn(),
            spawn,
            credentials,
        })
    }
}

pub fn key(path: &str) -> Result<Path> {
    Path::parse(paths::within_origin(&paths::normal(path)))
        .map_err(|error| Condition::Storage.error(error).in_file(path))
}

/// Keeps several of the requests under way.
pub fn wait_for_all<T>(requests: impl Iterator<Item = Result<Request<T>>>) -> Result<Vec<T>> {
    let (mut running, mut results) = (VecDeque::new(), Vec::new());
    for request in requests {
        running.push_back(request?);
        if running.len() == MAX_IN_FLIGHT {
            results.extend(running.pop_front().map(Request::wait).transpose()?);
        }
    }
    running.into_iter().try_for_each(|request| request.wait().map(|result| results.push(result)))?;
    Ok(results)
}

impl<T> Request<T> {
    pub fn wait(mut self) -> Result<T> {
        let mut renewals = 0;
        loop {
            let error = match self.outcome()? {
                Ok(result) => return Ok(result),
                Err(error) => error,
            };
            let client = &self.storage.client;
            if renewals < MAX_RENEWALS
                && Failure::within(&error).is_some_and(Failure::may_be_about_credentials)
            {
                client.renew(&*self.storage.caller)?;
                if client.keyring.current() != self.credentials {
                    (self.credentials, self.task, renewals) =
                        (client.keyring.current(), (self.spawn)(), renewals + 1);
                    continue;
                }
            }
            let mut error = client.explain(&error).in_file(&self.path);
            error.message = redact(error.message, self.credentials.secrets().into_iter());
            return Err(error);
        }
    }

    fn outcome(&mut self) -> Result<object_store::Result<T>> {
        let began = Instant::now();
        loop {
            let slice = async { tokio::time::timeout(LOOK_EVERY, &mut self.task).await };
            match self.runtime.block_on(slice) {
                Ok(outcome) => return outcome.map_err(internal),
                Err(_) if self.storage.caller.gives_up_after(began.elapsed()) => {
                    return Err(Condition::Cancelled.error("The request was cancelled."));
                }
                Err(_) => {}
            }
        }
    }
}

impl<T> Drop for Request<T> {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Makes a missing object no error.
pub fn found<T>(outcome: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match outcome {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => other.map(Some),
    }
}
