//! Failures, each with the condition under which users know it. Nothing may tell errors apart by their text.

mod conditions;

use std::any::Any;
use std::fmt::{self, Display};
use std::sync::Arc;

pub use self::conditions::{Condition, ErrorKind};

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Condition {
    pub fn error(self, message: impl Display) -> Error {
        Error { condition: self, message: message.to_string(), path: None, cause: None }
    }
}

#[derive(Clone, Debug)]
pub struct Error {
    pub condition: Condition,
    pub message: String,
    /// The file that the failure is about.
    pub path: Option<String>,
    /// The host's own form of a failure that began there, for the host to raise again.
    pub cause: Option<Arc<dyn Any + Send + Sync>>,
}

impl Error {
    /// Names the file, unless a more specific one is named already.
    pub fn in_file(mut self, path: &str) -> Self {
        self.path.get_or_insert_with(|| path.to_owned());
        self
    }

    /// What a program can ask of the error beside its condition, by Spark's names.
    pub fn parameters(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.path.iter().map(|path| ("path", path.as_str()))
    }
}

pub fn corrupt(problem: impl Display) -> Error {
    Condition::Corrupt.error(problem)
}

pub fn internal(problem: impl Display) -> Error {
    Condition::Internal.error(problem)
}

pub fn unsupported(feature: impl Display) -> Error {
    Condition::Unsupported.error(format!("Ferrolake does not support {feature}."))
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.path {
            Some(path) => write!(out, "{path}: {}", self.message),
            None => out.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        internal(error)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.downcast::<Error>() {
            Ok(ours) => ours,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                Condition::FileNotFound.error(error)
            }
            Err(error) => Condition::Storage.error(error),
        }
    }
}
