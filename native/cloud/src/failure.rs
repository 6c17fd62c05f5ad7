//! Why a request failed. A store's own text may quote the request, so only its code and its message are kept.

use std::error::Error;
use std::{fmt, io, iter};

use http::{HeaderMap, StatusCode};

use crate::xml;

#[derive(Debug)]
pub enum Failure {
    Refused { status: StatusCode, code: String, message: String, region: Option<String> },
    Broken { causes: String, is_tls: bool },
    Stalled { seconds: f64 },
}

impl Failure {
    pub fn of_answer(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let body = String::from_utf8_lossy(body);
        let header = |name| Some(headers.get(name)?.to_str().ok()?.to_owned());
        let element = |name| xml::text_of(&body, name).map(String::from);
        Self::Refused {
            status,
            code: header("x-ms-error-code").or_else(|| element("Code")).unwrap_or_default(),
            message: element("Message").unwrap_or_default().lines().next().unwrap_or_default().to_owned(),
            region: header("x-amz-bucket-region").or_else(|| element("Region")),
        }
    }

    pub fn of_network(error: &(dyn Error + 'static)) -> Self {
        let mut texts: Vec<_> = causes(error).skip(1).map(ToString::to_string).collect();
        texts.dedup();
        Self::Broken { causes: texts.join(": "), is_tls: causes(error).any(|it| it.is::<rustls::Error>()) }
    }

    pub fn within(error: &object_store::Error) -> Option<&Self> {
        causes(error).find_map(|cause| cause.downcast_ref())
    }

    pub fn status(&self) -> Option<u16> {
        if let Self::Refused { status, .. } = self { Some(status.as_u16()) } else { None }
    }

    fn code(&self) -> &str {
        if let Self::Refused { code, .. } = self { code } else { "" }
    }

    pub fn is_throttling(&self) -> bool {
        matches!(self.status(), Some(429 | 503))
    }

    /// Whether the same request may yet succeed.
    pub fn may_pass(&self) -> bool {
        match (self.status(), self.code()) {
            (None, _) => !matches!(self, Self::Broken { is_tls: true, .. }),
            (Some(400), code) => ["RequestTimeout", "IncompleteBody"].contains(&code),
            // Another write to the name is under way, and may yet fail.
            (Some(409), code) => ["ConditionalRequestConflict", "OperationAborted", ""].contains(&code),
            (Some(status), _) => matches!(status, 408 | 429 | 500 | 502..=504),
        }
    }

    /// Whether it says that the object is missing, or is there. `object_store` has errors for those.
    pub fn is_about_object(&self) -> bool {
        match self.code() {
            "BlobAlreadyExists" => true,
            "NoSuchBucket" | "ContainerNotFound" => false,
            _ => matches!(self.status(), Some(404 | 412)),
        }
    }

    /// S3 answers an expired token with 400.
    pub fn may_be_about_credentials(&self) -> bool {
        matches!(self.status(), Some(400 | 401 | 403))
    }
}

/// An `io::Error` does not count the error that it wraps among its sources.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |error| {
        let wrapped = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
        wrapped.map(|inner| inner as &dyn Error).or_else(|| (*error).source())
    })
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refused { status, code, message, .. } => {
                write!(out, "{}", format!("The store answered {status}. {code} {message}").trim_end())
            }
            Self::Broken { causes, .. } => write!(out, "The store cannot be reached: {causes}"),
            Self::Stalled { seconds } => write!(out, "The store gave no answer in {seconds:.1} seconds."),
        }
    }
}

impl Error for Failure {}
