//! Rust's own client for a bucket, with the settings and the credentials that the shim finds in Hadoop.

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use ferrolake_cloud::{Caller, Client, CloudStorage, Contact, Credentials};
use ferrolake_core::{Host, Result};
use lru::LruCache;

use super::FileAction;
use super::hadoop::Hadoop;

/// Each session may bring other settings.
const MAX_CLIENTS: NonZeroUsize = NonZeroUsize::new(64).unwrap();
/// From then on, a wait on the driver can be cancelled as a job can.
const STALL: Duration = Duration::from_secs(2);

type Slot = Arc<OnceLock<Arc<Client>>>;

static CLIENTS: LazyLock<Mutex<LruCache<i64, Slot>>> =
    LazyLock::new(|| Mutex::new(LruCache::new(MAX_CLIENTS)));

struct Shim {
    hadoop: Hadoop,
    host: Arc<dyn Host>,
    path: String,
}

impl Caller for Shim {
    fn credentials(&self) -> Result<Credentials> {
        self.hadoop.ask(&self.path, FileAction::Authenticate)
    }

    fn gives_up_after(&self, waited: Duration) -> bool {
        self.host.is_cancelled()
            || waited > STALL && self.hadoop.ask(&self.path, FileAction::Stall).unwrap_or(false)
    }

    fn now_millis(&self) -> i64 {
        self.host.now_millis()
    }
}

/// `None` if the bucket of `path` turns out to need Hadoop.
pub fn connect(
    hadoop: &Hadoop,
    host: &Arc<dyn Host>,
    connection: i64,
    path: &str,
) -> Result<Option<CloudStorage>> {
    let caller: Arc<dyn Caller> =
        Arc::new(Shim { hadoop: hadoop.clone(), host: host.clone(), path: path.to_owned() });
    let slot = CLIENTS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .get_or_insert(connection, Slot::default)
        .clone();
    let client = match slot.get() {
        Some(client) => client,
        None => match Client::contact(hadoop.ask(path, FileAction::DescribeBucket)?, &caller, path)? {
            Contact::Made(client) => slot.get_or_init(|| client),
            Contact::Declined(reason) => {
                return hadoop.ask(path, FileAction::Decline { reason: &reason }).map(|()| None);
            }
        },
    };
    Ok(Some(CloudStorage::new(client.clone(), caller)))
}
