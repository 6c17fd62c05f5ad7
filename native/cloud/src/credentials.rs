//! The credentials that the host last gave. Only the caller's thread asks for them, as that has its user.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use object_store::azure::{AzureAccessKey, AzureCredential, split_sas};
use object_store::gcp::GcpCredential;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::lock;

/// The host's providers keep their tokens, and replace them minutes before they expire.
const TRUSTED_FOR: Duration = Duration::from_secs(1);

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Credentials {
    Anonymous,
    AwsKeys { id: String, secret: String, token: Option<String> },
    Bearer(String),
    SharedKey(String),
    SharedAccess(String),
}

type Converted<T> = object_store::Result<T>;

impl Credentials {
    pub(crate) fn secrets(&self) -> Vec<&String> {
        match self {
            Self::Anonymous => Vec::new(),
            Self::AwsKeys { id, secret, token } => [id, secret].into_iter().chain(token).collect(),
            Self::Bearer(secret) | Self::SharedKey(secret) | Self::SharedAccess(secret) => vec![secret],
        }
    }

    pub(crate) fn for_s3(&self) -> Converted<AwsCredential> {
        let Self::AwsKeys { id, secret, token } = self else { return Err(unusable("not for S3")) };
        Ok(AwsCredential { key_id: id.clone(), secret_key: secret.clone(), token: token.clone() })
    }

    pub(crate) fn for_azure(&self) -> Converted<AzureCredential> {
        match self {
            Self::Bearer(token) => Ok(AzureCredential::BearerToken(token.clone())),
            Self::SharedKey(key) => AzureAccessKey::try_new(key)
                .map(AzureCredential::AccessKey)
                .map_err(|_| unusable("an account key that is not Base64")),
            Self::SharedAccess(query) => {
                split_sas(query).map(AzureCredential::SASToken).map_err(|_| unusable("not a valid SAS token"))
            }
            _ => Err(unusable("not for Azure")),
        }
    }

    pub(crate) fn for_gcs(&self) -> Converted<GcpCredential> {
        match self {
            Self::Bearer(token) => Ok(GcpCredential { bearer: token.clone() }),
            Self::Anonymous => Ok(GcpCredential { bearer: String::new() }),
            _ => Err(unusable("not for GCS")),
        }
    }

    /// `object_store` would panic on another character in a header.
    pub(crate) fn fit_in_headers(&self) -> bool {
        match self {
            Self::AwsKeys { id, token, .. } => [id].into_iter().chain(token).all(|it| is_plain_ascii(it)),
            Self::Bearer(token) => is_plain_ascii(token),
            _ => true,
        }
    }
}

pub fn is_plain_ascii(text: &str) -> bool {
    text.chars().all(|it| it.is_ascii() && !it.is_control())
}

fn unusable(why: &str) -> object_store::Error {
    object_store::Error::Generic { store: "credentials", source: format!("They are {why}.").into() }
}

pub struct Keyring(Mutex<(Arc<Credentials>, Instant)>);

impl Keyring {
    pub fn new(credentials: Credentials) -> Self {
        Self(Mutex::new((credentials.into(), Instant::now())))
    }

    pub fn current(&self) -> Arc<Credentials> {
        lock(&self.0).0.clone()
    }

    pub fn is_due(&self) -> bool {
        lock(&self.0).1.elapsed() > TRUSTED_FOR
    }

    pub fn set(&self, credentials: Credentials) {
        *lock(&self.0) = (credentials.into(), Instant::now());
    }

    pub fn provider<T>(self: &Arc<Self>, convert: fn(&Credentials) -> Converted<T>) -> Arc<Provider<T>> {
        Arc::new(Provider { keyring: self.clone(), convert })
    }
}

pub struct Provider<T> {
    keyring: Arc<Keyring>,
    convert: fn(&Credentials) -> Converted<T>,
}

impl<T> fmt::Debug for Provider<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("the host's credentials")
    }
}

#[async_trait]
impl<T> CredentialProvider for Provider<T> {
    type Credential = T;

    async fn get_credential(&self) -> Converted<Arc<T>> {
        (self.convert)(&self.keyring.current()).map(Arc::new)
    }
}
