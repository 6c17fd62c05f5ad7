//! Sends each request until it has a whole answer.
//!
//! `object_store` would not repeat a conditional write or a listing that is cut short, and has one limit for throttling
//! and for errors. Every request of ours may be repeated: a writer that is refused reads back whose file is there.

use std::time::Duration;

use async_trait::async_trait;
use http::header::CONTENT_LENGTH;
use http::{Method, Response};
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::failure::Failure;
use crate::xml;

/// A stalled connection is far more common than so slow an answer. Each stall doubles the time that is allowed.
const FIRST_WAIT_MILLIS: u64 = 10_000;
const SLOWEST_BYTES_PER_MILLI: u64 = 256;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Patience {
    pub with_errors: Backoff,
    pub with_throttling: Backoff,
    pub connect_millis: u64,
    /// The longest wait for the answer to a request without content, and to one with.
    pub request_millis: u64,
    pub upload_millis: u64,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Backoff {
    pub retries: u32,
    pub first_millis: u64,
    pub longest_millis: u64,
}

impl Backoff {
    /// The next pause, if a retry is left. Its length varies, so that writers who met do not meet again.
    fn next(&mut self) -> Option<Duration> {
        self.retries = self.retries.checked_sub(1)?;
        let millis = self.first_millis;
        self.first_millis = millis.saturating_mul(2).min(self.longest_millis).max(millis);
        Some(Duration::from_millis(fastrand::u64(millis / 2..=millis.saturating_add(millis / 2))))
    }
}

#[derive(Clone, Debug)]
pub struct Transport {
    client: HttpClient,
    patience: Patience,
}

impl Transport {
    pub fn new(options: &ClientOptions, patience: Patience) -> object_store::Result<Self> {
        Ok(Self { client: ReqwestConnector::default().connect(options)?, patience })
    }

    async fn attempt(&self, request: HttpRequest, stalls: u32) -> Result<HttpResponse, Failure> {
        let sent = request.body().content_length() as u64;
        let limit = if sent == 0 { self.patience.request_millis } else { self.patience.upload_millis };
        let allowed = |bytes: u64| {
            let first = FIRST_WAIT_MILLIS + bytes / SLOWEST_BYTES_PER_MILLI;
            Duration::from_millis(first.saturating_mul(1 << stalls.min(16)).min(limit))
        };
        let mut query = request.uri().query().unwrap_or_default().split('&');
        let is_listing = query.any(|part| part == "list-type=2" || part == "comp=list");
        let has_body = request.method() != Method::HEAD;
        let (head, body) = within(allowed(sent), self.client.execute(request)).await?.into_parts();
        let length = head.headers.get(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
        let body = within(allowed(length.filter(|_| has_body).unwrap_or(0)), body.bytes()).await?;
        let body = if !head.status.is_success() {
            match Failure::of_answer(head.status, &head.headers, &body) {
                failure if failure.is_about_object() => failure.to_string().into(),
                failure => return Err(failure),
            }
        } else if is_listing {
            xml::without_odd_keys(&String::from_utf8_lossy(&body)).into()
        } else {
            body.into()
        };
        Ok(Response::from_parts(head, body))
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, HttpError>>) -> Result<T, Failure> {
    let outcome = tokio::time::timeout(limit, work).await;
    outcome
        .map_err(|_| Failure::Stalled { seconds: limit.as_secs_f64() })?
        .map_err(|it| Failure::of_network(&it))
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (Patience { mut with_errors, mut with_throttling, .. }, mut stalls) = (self.patience, 0);
        loop {
            let failure = match self.attempt(request.clone(), stalls).await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            stalls += u32::from(matches!(failure, Failure::Stalled { .. }));
            let backoff = if failure.is_throttling() { &mut with_throttling } else { &mut with_errors };
            match backoff.next().filter(|_| failure.may_pass()) {
                Some(pause) => tokio::time::sleep(pause).await,
                // The one kind that `object_store` does not repeat on top.
                None => return Err(HttpError::new(HttpErrorKind::Unknown, failure)),
            }
        }
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}
