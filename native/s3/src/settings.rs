//! Reads Hadoop's `fs.s3a.*` settings. To ignore one, such as a role or an encryption key, would be a security
//! fault, so whatever is not known here leaves the bucket to Hadoop.

use std::collections::BTreeMap;

const S3A: &str = "org.apache.hadoop.fs.s3a.S3AFileSystem";

/// The starts of settings that only tune Hadoop's own client.
const TUNING: &[&str] = &[
    "attempts.maximum",
    "block.size",
    "buffer.dir",
    "change.detection.",
    "committer.",
    "connection.acquisition.timeout",
    "connection.establish.timeout",
    "connection.idle.time",
    "connection.keepalive",
    "connection.maximum",
    "connection.request.timeout",
    "connection.timeout",
    "connection.ttl",
    "directory.marker.",
    "downgrade.syncable.",
    "executor.capacity",
    "experimental.input.fadvise",
    "fast.upload",
    "impl.disable.cache",
    "input.",
    "max.total.tasks",
    "multiobjectdelete.",
    "multipart.purge",
    "multipart.size",
    "multipart.threshold",
    "paging.maximum",
    "prefetch.",
    "readahead.range",
    "retry.",
    "socket.",
    "threads.",
    "user.agent.prefix",
    "vectored.",
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Settings {
    pub(crate) bucket: String,
    /// With the bucket in it, by host name or by path.
    pub(crate) url: String,
    pub(crate) region: String,
    pub(crate) access_key: String,
    pub(crate) secret_key: String,
    pub(crate) token: Option<String>,
}

impl Settings {
    /// `hadoop` holds those of Hadoop's settings that bear on S3 and are not its defaults.
    /// The error is the name of the one that is not understood, or is missing.
    pub fn read(origin: &str, hadoop: &BTreeMap<String, String>) -> Result<Self, String> {
        let (scheme, bucket) = origin.split_once("://").ok_or("a bucket")?;
        let mut own = for_bucket(scheme, bucket, hadoop)?;
        let mut take = |name: &str| own.remove(name).filter(|value| !value.is_empty()).map(str::to_owned);
        let mut flag = |name, default| {
            take(name).map_or(Ok(default), |text| text.to_lowercase().parse().map_err(|_| full(name)))
        };
        let (is_path_style, is_secure) =
            (flag("path.style.access", false)?, flag("connection.ssl.enabled", true)?);
        let mut required = |name| take(name).ok_or_else(|| full(name));
        let (access_key, secret_key) = (required("access.key")?, required("secret.key")?);
        // With keys given, the first provider decides.
        let token = match (
            take("aws.credentials.provider").as_deref().and_then(first_provider),
            take("session.token"),
        ) {
            (None, token) | (Some("TemporaryAWSCredentialsProvider"), token @ Some(_)) => token,
            (Some("SimpleAWSCredentialsProvider"), _) => None,
            _ => return Err(full("aws.credentials.provider")),
        };
        // Hadoop asks Amazon for the region of a bucket, and assumes one for other stores.
        let (endpoint, region) = match (take("endpoint"), take("endpoint.region")) {
            (Some(endpoint), Some(region)) => (endpoint, region),
            (Some(endpoint), None) if !endpoint.contains(".amazonaws.") => (endpoint, "us-east-2".into()),
            (None, Some(region)) if !region.starts_with("cn-") => {
                (format!("s3.{region}.amazonaws.com"), region)
            }
            _ => return Err(full("endpoint.region")),
        };
        if let Some(name) = own.keys().find(|name| !TUNING.iter().any(|start| name.starts_with(start))) {
            return Err(full(name));
        }
        let (protocol, host) =
            endpoint.split_once("://").unwrap_or((if is_secure { "https" } else { "http" }, &endpoint));
        let host = host.trim_end_matches('/');
        let is_address =
            host.split(':').next().is_some_and(|name| name.parse::<std::net::Ipv4Addr>().is_ok());
        let url = if is_path_style || is_address || bucket.contains(['.', '_']) {
            format!("{protocol}://{host}/{bucket}")
        } else {
            format!("{protocol}://{bucket}.{host}")
        };
        Ok(Self { bucket: bucket.to_owned(), url, region, access_key, secret_key, token })
    }

    /// A store's complaint may quote the request that it refused.
    pub(crate) fn redact(&self, text: String) -> String {
        [&self.secret_key, &self.access_key].into_iter().chain(&self.token).fold(text, |text, secret| {
            let in_hex: Vec<_> = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
            text.replace(secret, "***").replace(&in_hex.join(" "), "***")
        })
    }
}

/// By their names after `fs.s3a.`, with the bucket's own in place of the common ones.
fn for_bucket<'a>(
    scheme: &str,
    bucket: &str,
    hadoop: &'a BTreeMap<String, String>,
) -> Result<BTreeMap<&'a str, &'a str>, String> {
    let (class_key, prefix) = (format!("fs.{scheme}.impl"), format!("bucket.{bucket}."));
    let is_s3a = hadoop.get(&class_key).map_or(scheme == "s3a", |class| class.trim() == S3A);
    // Directory buckets list in no order.
    if !is_s3a || bucket.ends_with("--x-s3") {
        return Err(class_key);
    }
    let (mut common, mut particular) = (BTreeMap::new(), Vec::new());
    for (key, value) in hadoop.iter().filter(|(key, _)| **key != class_key && *key != "fs.s3a.impl") {
        let name = key.strip_prefix("fs.s3a.").ok_or(key)?;
        match name.strip_prefix(&prefix) {
            Some(name) => particular.push((name, value.trim())),
            None if name.starts_with("bucket.") => {}
            None => drop(common.insert(name, value.trim())),
        }
    }
    common.extend(particular);
    Ok(common)
}

fn full(name: &str) -> String {
    format!("fs.s3a.{name}")
}

fn first_provider(classes: &str) -> Option<&str> {
    classes.split(',').next().map(|class| class.trim().trim_start_matches("org.apache.hadoop.fs.s3a."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(origin: &str, more: &[(&str, &str)]) -> Result<Settings, String> {
        let keys = [
            ("fs.s3a.access.key", "id"),
            ("fs.s3a.secret.key", "hush"),
            ("fs.s3a.endpoint.region", "eu-west-1"),
        ];
        Settings::read(
            origin,
            &keys.iter().chain(more).map(|(key, value)| (key.to_string(), value.to_string())).collect(),
        )
    }

    #[test]
    fn the_address_follows_endpoint_and_style() {
        let url = |origin, more| read(origin, more).unwrap().url;
        assert_eq!(url("s3a://b", &[]), "https://b.s3.eu-west-1.amazonaws.com");
        assert_eq!(url("s3a://b.c", &[]), "https://s3.eu-west-1.amazonaws.com/b.c");
        assert_eq!(url("s3a://b", &[("fs.s3a.endpoint", "http://127.0.0.1:9/")]), "http://127.0.0.1:9/b");
        let plain = [
            ("fs.s3a.endpoint", "store"),
            ("fs.s3a.connection.ssl.enabled", "false"),
            ("fs.s3a.path.style.access", "TRUE"),
        ];
        assert_eq!(url("s3a://b", &plain), "http://store/b");
    }

    #[test]
    fn a_bucket_has_its_own_settings_and_no_others() {
        let more =
            [("fs.s3a.bucket.b.secret.key", "own"), ("fs.s3a.bucket.c.encryption.algorithm", "SSE-KMS")];
        assert_eq!(read("s3a://b", &more).unwrap().secret_key, "own");
        assert_eq!(read("s3a://c", &more).err().unwrap(), "fs.s3a.encryption.algorithm");
    }

    #[test]
    fn what_is_not_understood_is_left_to_hadoop() {
        for setting in [
            ("fs.s3a.assumed.role.arn", "role"),
            ("fs.s3a.proxy.host", "proxy"),
            ("fs.s3a.impl", "com.example.Other"),
            ("fs.s3a.aws.credentials.provider", "com.example.Vault"),
            ("fs.s3a.secret.key", ""),
            ("hadoop.security.credential.provider.path", "jceks://file/keys"),
        ] {
            assert_eq!(read("s3a://b", &[setting]).err().unwrap(), setting.0);
        }
        assert_eq!(read("s3://b", &[]).err().unwrap(), "fs.s3.impl");
        assert!(read("s3://b", &[("fs.s3.impl", S3A), ("fs.s3a.connection.maximum", "9")]).is_ok());
    }

    #[test]
    fn secrets_are_taken_out_of_messages() {
        let settings = read("s3a://b", &[("fs.s3a.session.token", "tok")]).unwrap();
        assert_eq!(settings.redact("id hush token:tok 3a 74 6f 6b 0a".into()), "*** *** ***en:*** 3a *** 0a");
    }
}
