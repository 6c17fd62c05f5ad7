//! A bucket or container as the host describes it, and the `object_store` that reaches it.

use std::sync::Arc;
use std::time::Duration;

use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::list::PaginatedListStore;
use object_store::multipart::MultipartStore;
use object_store::{Certificate, ClientOptions, ObjectStore};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::credentials::{Credentials, Keyring};
use crate::transport::{Patience, Transport};

pub trait Objects: ObjectStore + MultipartStore + PaginatedListStore {}

impl<T: ObjectStore + MultipartStore + PaginatedListStore> Objects for T {}

pub type Store = Arc<dyn Objects>;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Bucket {
    pub name: String,
    pub service: Service,
    pub network: Network,
    pub patience: Patience,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum Service {
    S3 {
        /// With the bucket in it. Amazon's for the region if there is none.
        url: Option<String>,
        region: String,
        is_path_style: bool,
        encryption: Option<S3Encryption>,
        is_requester_pays: bool,
        deletes_in_bulk: bool,
        /// Whether a lock in this process may stand in for a condition that the store lacks.
        has_one_driver: bool,
    },
    Azure {
        url: String,
        account: String,
        /// In Base64.
        encryption_key: Option<String>,
        /// Whether the user named the account's other endpoint, so that this one may be closed.
        is_guess: bool,
    },
    Gcs {
        url: String,
    },
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum S3Encryption {
    Managed,
    Kms { key_id: Option<String>, is_double: bool },
    Customer { key: String },
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Network {
    /// A URL, with any user and password in it.
    pub proxy: Option<String>,
    /// Certificates, as PEM.
    pub trusted: String,
    pub trusts_system: bool,
}

impl Bucket {
    fn url(&self) -> Option<&String> {
        match &self.service {
            Service::S3 { url, .. } => url.as_ref(),
            Service::Azure { url, .. } | Service::Gcs { url } => Some(url),
        }
    }

    fn is_plain(&self) -> bool {
        self.url().is_some_and(|url| url.starts_with("http:"))
    }

    /// `object_store` would panic on it.
    pub(crate) fn malformed_part(&self) -> Option<&'static str> {
        let is_url = |url: &String| url.parse::<http::Uri>().is_ok() && reqwest::Url::parse(url).is_ok();
        let is_name = |name: &str| name.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
        match &self.service {
            Service::S3 { region, .. } if !is_name(region) => Some("region"),
            Service::S3 { url: None, .. } if !is_name(&self.name) => Some("name"),
            Service::Azure { account, .. } if !is_name(account) => Some("account"),
            _ if !self.url().is_none_or(is_url) => Some("endpoint"),
            _ if !self.network.proxy.iter().all(is_url) => Some("proxy"),
            _ => None,
        }
    }

    pub(crate) fn has_one_driver(&self) -> bool {
        matches!(self.service, Service::S3 { has_one_driver: true, .. })
    }

    pub(crate) fn is_azure(&self) -> bool {
        matches!(self.service, Service::Azure { .. })
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = &String> {
        let key = match &self.service {
            Service::S3 { encryption: Some(S3Encryption::Customer { key }), .. } => Some(key),
            Service::Azure { encryption_key, .. } => encryption_key.as_ref(),
            _ => None,
        };
        key.into_iter().chain(&self.network.proxy)
    }

    pub(crate) fn transport(&self) -> object_store::Result<Transport> {
        // This fails only if it is installed already.
        #[expect(deprecated, reason = "ring lacks only post-quantum key exchange")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let Network { proxy, trusted, trusts_system } = &self.network;
        let mut options = ClientOptions::new()
            .with_allow_http(self.is_plain())
            .with_no_system_certificates(self.is_plain() || !trusts_system)
            .with_connect_timeout(Duration::from_millis(self.patience.connect_millis))
            .with_timeout_disabled();
        // One that only Java can parse must not spoil the others.
        let certificates = CertificateDer::pem_slice_iter(trusted.as_bytes()).flatten();
        for certificate in certificates.filter(|it| RootCertStore::empty().add(it.clone()).is_ok()) {
            options = options.with_root_certificate(Certificate::from_der(&certificate)?);
        }
        Transport::new(&proxy.iter().fold(options, ClientOptions::with_proxy_url), self.patience)
    }

    /// Only S3 has two ways to delete, and not every store that speaks it has the one in bulk.
    pub(crate) fn store(
        &self,
        transport: &Transport,
        keyring: &Arc<Keyring>,
        is_for_bulk: bool,
    ) -> object_store::Result<Store> {
        let is_anonymous = *keyring.current() == Credentials::Anonymous;
        Ok(match &self.service {
            Service::S3 {
                url,
                region,
                is_path_style,
                encryption,
                is_requester_pays,
                deletes_in_bulk,
                ..
            } => {
                let builder = AmazonS3Builder::new()
                    .with_http_connector(transport.clone())
                    .with_credentials(keyring.provider(Credentials::for_s3))
                    .with_skip_signature(is_anonymous)
                    .with_bucket_name(&self.name)
                    .with_region(region)
                    // With a URL, this only says that it names the bucket already.
                    .with_virtual_hosted_style_request(url.is_some() || !is_path_style)
                    .with_unsigned_payload(!self.is_plain())
                    .with_request_payer(*is_requester_pays)
                    .with_disable_bulk_delete(!(is_for_bulk && *deletes_in_bulk));
                let builder = url.iter().fold(builder, AmazonS3Builder::with_endpoint);
                Arc::new(encrypting(builder, encryption.as_ref())?.build()?)
            }
            Service::Azure { url, account, encryption_key, .. } => {
                let builder = MicrosoftAzureBuilder::new()
                    .with_http_connector(transport.clone())
                    .with_credentials(keyring.provider(Credentials::for_azure))
                    .with_endpoint(url.clone())
                    .with_account(account)
                    .with_container_name(&self.name);
                Arc::new(
                    encryption_key
                        .iter()
                        .fold(builder, MicrosoftAzureBuilder::with_encryption_key)
                        .build()?,
                )
            }
            Service::Gcs { url } => Arc::new(
                GoogleCloudStorageBuilder::new()
                    .with_http_connector(transport.clone())
                    .with_credentials(keyring.provider(Credentials::for_gcs))
                    .with_skip_signature(is_anonymous)
                    .with_base_url(url)
                    .with_bucket_name(&self.name)
                    .build()?,
            ),
        })
    }
}

fn encrypting(builder: AmazonS3Builder, how: Option<&S3Encryption>) -> object_store::Result<AmazonS3Builder> {
    let (kind, key_id) = match how {
        None => return Ok(builder),
        Some(S3Encryption::Customer { key }) => return Ok(builder.with_ssec_encryption(key)),
        Some(S3Encryption::Managed) => ("AES256", &None),
        Some(S3Encryption::Kms { key_id, is_double }) => {
            (if *is_double { "aws:kms:dsse" } else { "aws:kms" }, key_id)
        }
    };
    let builder = builder.with_config("aws_server_side_encryption".parse()?, kind);
    key_id.iter().try_fold(builder, |builder, id| Ok(builder.with_config("aws_sse_kms_key_id".parse()?, id)))
}
