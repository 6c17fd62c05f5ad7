//! One bucket's connection, and the requests that run on it in the background.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use ferrolake_core::error::internal;
use ferrolake_core::storage::paths;
use ferrolake_core::{Condition, Error, Host, Result};
use object_store::ClientOptions;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

use crate::Settings;

/// How often a thread that waits looks whether its task was killed.
const PATIENCE: Duration = Duration::from_millis(500);

/// Its threads only move bytes, and never enter the JVM.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(4)).clamp(2, 8);
    Builder::new_multi_thread().worker_threads(threads).thread_name("ferrolake-s3").enable_all().build()
});

pub struct Client {
    store: AmazonS3,
    settings: Settings,
    runtime: &'static Runtime,
    pub host: Arc<dyn Host>,
    pub has_answered: AtomicBool,
    pub has_safe_commits: AtomicBool,
}

/// Dropping it gives the request up.
pub struct Request<T> {
    client: Arc<Client>,
    path: String,
    task: JoinHandle<object_store::Result<T>>,
}

impl Client {
    pub fn new(settings: Settings, host: Arc<dyn Host>) -> Result<Self> {
        // This fails only if it is installed already.
        #[expect(deprecated, reason = "ring lacks only post-quantum key exchange")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let is_plain = settings.url.starts_with("http:");
        let options = ClientOptions::new()
            .with_allow_http(is_plain)
            .with_no_system_certificates(is_plain)
            .with_timeout(Duration::from_secs(200));
        let builder = AmazonS3Builder::new()
            .with_client_options(options)
            .with_bucket_name(&settings.bucket)
            .with_endpoint(&settings.url)
            // This only says that the endpoint names the bucket already.
            .with_virtual_hosted_style_request(true)
            .with_region(&settings.region)
            .with_access_key_id(&settings.access_key)
            .with_secret_access_key(&settings.secret_key)
            .with_unsigned_payload(!is_plain)
            .with_disable_bulk_delete(true);
        let store = settings.token.iter().fold(builder, AmazonS3Builder::with_token).build();
        let store = store.map_err(|error| Condition::Storage.error(settings.redact(error.to_string())))?;
        let runtime = RUNTIME.as_ref().map_err(internal)?;
        Ok(Self {
            store,
            settings,
            runtime,
            host,
            has_answered: false.into(),
            has_safe_commits: false.into(),
        })
    }

    /// Starts a request about the object at `path`.
    pub fn start<T: Send + 'static, F: Future<Output = object_store::Result<T>> + Send + 'static>(
        self: &Arc<Self>,
        path: &str,
        request: impl FnOnce(AmazonS3, Path) -> F + Send + 'static,
    ) -> Request<T> {
        let (store, key) = (self.store.clone(), Path::parse(paths::within_origin(&paths::normal(path))));
        let task = self.runtime.spawn(async move { request(store, key?).await });
        Request { client: self.clone(), path: path.to_owned(), task }
    }
}

impl<T> Request<T> {
    pub fn wait(mut self) -> Result<T> {
        loop {
            let slice = async { tokio::time::timeout(PATIENCE, &mut self.task).await };
            match self.client.runtime.block_on(slice) {
                Ok(outcome) => return outcome.map_err(internal)?.map_err(|error| self.explain(&error)),
                Err(_) if self.client.host.is_cancelled() => {
                    return Err(Condition::Cancelled.error("The request was cancelled."));
                }
                Err(_) => {}
            }
        }
    }

    /// `None` if the object is missing.
    pub fn found(self) -> Result<Option<T>> {
        match self.wait() {
            Err(error) if error.condition == Condition::FileNotFound => Ok(None),
            other => other.map(Some),
        }
    }

    fn explain(&self, error: &object_store::Error) -> Error {
        let is_missing = matches!(error, object_store::Error::NotFound { .. });
        let condition = if is_missing { Condition::FileNotFound } else { Condition::Storage };
        condition.error(self.client.settings.redact(error.to_string())).in_file(&self.path)
    }
}

impl<T> Drop for Request<T> {
    fn drop(&mut self) {
        self.task.abort();
    }
}
