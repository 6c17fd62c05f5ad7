//! Sends each path to the storage that serves it: local files, our own S3 client, or Hadoop in the JVM.

mod hadoop;
mod messages;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use ferrolake_core::error::internal;
use ferrolake_core::storage::{
    CreateMode, FileInfo, FoundKeys, ListedPath, LocalStorage, NewFile, NewKeys, Opening, Sink, Source,
    Storage, WantedKeys, paths,
};
use ferrolake_core::{Host, Result};
use ferrolake_s3::{S3Storage, Settings};
use jni::objects::GlobalRef;

use self::hadoop::Hadoop;
pub use self::messages::*;

/// Serves one request, and the objects that it opens.
pub struct Stores {
    /// `None` for a request that has no business with files.
    hadoop: Option<Hadoop>,
    host: Arc<dyn Host>,
    routes: Mutex<BTreeMap<String, Route>>,
}

#[derive(Clone)]
struct Route {
    data: Arc<dyn Storage>,
    log: Arc<dyn Storage>,
}

impl Stores {
    /// `store` is an `io.ferrolake.bridge.JvmFiles`.
    pub fn new(store: Option<GlobalRef>, host: Arc<dyn Host>) -> Self {
        Self { hadoop: store.map(Hadoop::new), host, routes: Mutex::default() }
    }

    fn of(&self, path: &str) -> Result<Arc<dyn Storage>> {
        let (origin, mut routes) =
            (paths::origin(path), self.routes.lock().unwrap_or_else(PoisonError::into_inner));
        if !routes.contains_key(origin) {
            routes.insert(origin.to_owned(), self.route(origin)?);
        }
        let Route { data, log } = &routes[origin];
        let is_log = [path, paths::parent(path)].map(paths::name).contains(&"_delta_log");
        Ok(if is_log { log } else { data }.clone())
    }

    fn hadoop(&self) -> Result<&Hadoop> {
        self.hadoop.as_ref().ok_or_else(|| internal("The request came without a store."))
    }

    fn route(&self, origin: &str) -> Result<Route> {
        let hadoop = self.hadoop()?;
        let configuration: Configuration = hadoop.ask(&format!("{origin}/"), FileAction::Configure)?;
        let by_hadoop = |cause: &str| {
            self.warn_once(format!(
                "Ferrolake reaches {origin} through Hadoop, not its own S3 client, because of {cause}."
            ));
            Arc::new(hadoop.clone())
        };
        let data: Arc<dyn Storage> = match configuration.s3.map(|settings| Settings::read(origin, &settings))
        {
            Some(Ok(settings)) => match S3Storage::new(settings, &self.host)? {
                own if own.is_reachable()? => Arc::new(own),
                _ => by_hadoop("the endpoint's answer"),
            },
            Some(Err(setting)) => by_hadoop(&setting),
            None if origin == "file:" => Arc::new(LocalStorage),
            None => Arc::new(hadoop.clone()),
        };
        Ok(Route {
            log: if configuration.has_log_store { Arc::new(hadoop.clone()) } else { data.clone() },
            data,
        })
    }

    fn warn_once(&self, message: String) {
        static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(message.clone()) {
            self.host.warn(&message);
        }
    }
}

macro_rules! by_path {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, path: &str, $($argument: $kind),*) -> Result<$result> {
            self.of(path)?.$name(path, $($argument),*)
        }
    )*};
}

impl Storage for Stores {
    by_path! {
        list_from(first: &str) -> Vec<FileInfo>;
        entries() -> Vec<ListedPath>;
        real_path() -> Option<String>;
        exists() -> bool;
        info() -> Option<FileInfo>;
        open() -> Arc<dyn Source>;
        start_opening() -> Option<Opening>;
        create(mode: CreateMode) -> Box<dyn Sink>;
        sync_folder() -> ();
        check_commits() -> ();
        delete() -> ();
        delete_empty_folder() -> bool;
    }

    // The key service is a class in the JVM, wherever the file is.
    fn keys_to_write(&self, path: &str, file: &NewFile) -> Result<Option<NewKeys>> {
        self.hadoop()?.ask(path, FileAction::KeysToWrite { file })
    }

    fn keys_to_read(&self, path: &str, wanted: &WantedKeys) -> Result<Option<FoundKeys>> {
        self.hadoop()?.ask(path, FileAction::KeysToRead { wanted })
    }
}
