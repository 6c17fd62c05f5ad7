//! Everything that the core takes from outside, so that a test can replace it.

use std::sync::Arc;

use uuid::Uuid;

use crate::log::LogCache;
use crate::storage::Storage;
use crate::{Condition, Result};

/// Services of the program that embeds the core. Time zone rules come from there because results
/// must agree with Spark's, whatever zone database this machine has.
pub trait Host: Send + Sync {
    fn now_millis(&self) -> i64;

    fn new_id(&self) -> Uuid;

    /// The instant at which clocks in `zone` show `local_micros`.
    fn instant_in_zone(&self, zone: &str, local_micros: i64) -> Result<i64>;

    /// Moves an instant from the hybrid Julian calendar to the proleptic Gregorian one.
    /// `None` stands for the host's own zone.
    fn rebase_julian_micros(&self, zone: Option<&str>, micros: i64) -> Result<i64>;

    /// The way back.
    fn rebase_gregorian_micros(&self, zone: &str, micros: i64) -> Result<i64>;

    fn warn(&self, message: &str);

    /// Whether the work on this thread should stop.
    fn is_cancelled(&self) -> bool;
}

#[derive(Clone)]
pub struct Environment {
    pub storage: Arc<dyn Storage>,
    pub host: Arc<dyn Host>,
    pub cache: Arc<LogCache>,
}

impl Environment {
    pub fn check_cancelled(&self) -> Result<()> {
        if self.host.is_cancelled() {
            return Err(Condition::Cancelled.error("The work was cancelled."));
        }
        Ok(())
    }
}
