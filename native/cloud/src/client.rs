//! One bucket's connections, which all who use it with the same settings share.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ferrolake_core::storage::paths;
use ferrolake_core::{Condition, Error, Result};
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore};

use crate::bucket::{Bucket, Service, Store};
use crate::credentials::{Credentials, Keyring};
use crate::failure::Failure;
use crate::{Caller, CloudStorage};

/// A closed endpoint may swallow requests, and Hadoop has another.
const GUESS_WAIT: Duration = Duration::from_secs(10);

pub struct Client {
    pub(crate) id: u64,
    pub(crate) bucket: Bucket,
    pub(crate) store: Store,
    pub(crate) bulk_store: Store,
    pub(crate) keyring: Arc<Keyring>,
    pub(crate) enforces_conditions: OnceLock<bool>,
}

pub enum Contact {
    Made(Arc<Client>),
    /// The endpoint does not serve this client, for this reason. Another may fare better.
    Declined(String),
}

impl Client {
    /// Asks for the object at `path`, which need not exist, to see that the bucket is where it is said to be.
    pub fn contact(mut bucket: Bucket, caller: &Arc<dyn Caller>, path: &str) -> Result<Contact> {
        let is_guess = matches!(bucket.service, Service::Azure { is_guess: true, .. });
        let path = if paths::within_origin(path).trim_matches('/').is_empty() { "/_delta_log" } else { path };
        let mut may_move = true;
        loop {
            let client = Arc::new(Self::new(bucket.clone(), checked(caller.credentials()?)?)?);
            let storage = CloudStorage::new(client.clone(), caller.clone());
            let Some(error) =
                storage.start(path, move |store, key| try_reading(store, key, is_guess))?.wait()?
            else {
                return Ok(Contact::Made(client));
            };
            let (failure, explained) = (Failure::within(&error), client.explain(&error));
            let declines = match (failure, &mut bucket.service) {
                (Some(Failure::Refused { region: Some(right), .. }), Service::S3 { region, .. })
                    if right != region && std::mem::take(&mut may_move) =>
                {
                    region.clone_from(right);
                    continue;
                }
                (Some(Failure::Broken { is_tls: true, .. }), _) => true,
                (Some(failure), _) if !is_guess && failure.may_pass() => return Err(explained.in_file(path)),
                (Some(failure), _) => {
                    failure.status() != Some(404) && is_guess
                        || matches!(failure.status(), Some(300..400 | 501))
                }
                (None, _) => false,
            };
            return Ok(if declines { Contact::Declined(explained.message) } else { Contact::Made(client) });
        }
    }

    fn new(bucket: Bucket, credentials: Credentials) -> Result<Self> {
        if let Some(part) = bucket.malformed_part() {
            return Err(
                Condition::Storage.error(format!("The {part} that is set for {} is malformed.", bucket.name))
            );
        }
        let keyring = Arc::new(Keyring::new(credentials));
        let stores = bucket.transport().and_then(|transport| {
            Ok((bucket.store(&transport, &keyring, false)?, bucket.store(&transport, &keyring, true)?))
        });
        let (store, bulk_store) =
            stores.map_err(|error| Condition::Storage.error(redact(error.to_string(), bucket.secrets())))?;
        Ok(Self {
            id: fastrand::u64(..),
            bucket,
            store,
            bulk_store,
            keyring,
            enforces_conditions: OnceLock::new(),
        })
    }

    pub(crate) fn renew(&self, caller: &dyn Caller) -> Result<()> {
        self.keyring.set(checked(caller.credentials()?)?);
        Ok(())
    }

    pub(crate) fn explain(&self, error: &object_store::Error) -> Error {
        let failure = Failure::within(error);
        let condition = match (error, failure.and_then(Failure::status)) {
            (object_store::Error::NotFound { .. }, _) => Condition::FileNotFound,
            (_, Some(501)) => Condition::Unsupported,
            _ => Condition::Storage,
        };
        let (text, credentials) =
            (failure.map_or_else(|| error.to_string(), ToString::to_string), self.keyring.current());
        let is_by_proxy =
            self.bucket.network.proxy.is_some() && matches!(failure, Some(Failure::Broken { .. }));
        let text =
            if is_by_proxy { format!("{text}. The request went to the proxy that is set.") } else { text };
        condition.error(redact(text, self.bucket.secrets().chain(credentials.secrets())))
    }
}

/// The error, unless the store has told whether the object is there. The answer to a HEAD would have no reason in it.
async fn try_reading(
    store: Store,
    key: Path,
    is_guess: bool,
) -> object_store::Result<Option<object_store::Error>> {
    let reading = store.get_opts(&key, GetOptions { range: Some((0..1).into()), ..Default::default() });
    let outcome = tokio::time::timeout(if is_guess { GUESS_WAIT } else { Duration::MAX }, reading).await;
    let stalled = Failure::Stalled { seconds: GUESS_WAIT.as_secs_f64() };
    let outcome =
        outcome.unwrap_or(Err(object_store::Error::Generic { store: "Azure", source: stalled.into() }));
    Ok(outcome.err().filter(|error| Failure::within(error).is_some_and(|it| it.status() != Some(416))))
}

fn checked(credentials: Credentials) -> Result<Credentials> {
    let message =
        "The access key or token has a line break, or a character beyond ASCII such as a no-break space.";
    if credentials.fit_in_headers() { Ok(credentials) } else { Err(Condition::Storage.error(message)) }
}

pub(crate) fn redact<'a>(text: String, secrets: impl Iterator<Item = &'a String>) -> String {
    secrets.filter(|secret| !secret.is_empty()).fold(text, |text, secret| text.replace(secret, "***"))
}
