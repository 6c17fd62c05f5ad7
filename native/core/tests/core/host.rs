//! A host without time zones, for tests and fuzz targets.

use ferrolake_core::{Host, Result};

pub struct UtcHost;

impl Host for UtcHost {
    fn now_millis(&self) -> i64 {
        std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
    }

    fn new_id(&self) -> uuid::Uuid {
        uuid::Uuid::new_v4()
    }

    fn instant_in_zone(&self, _: &str, local_micros: i64) -> Result<i64> {
        Ok(local_micros)
    }

    fn rebase_julian_micros(&self, _: Option<&str>, micros: i64) -> Result<i64> {
        Ok(micros)
    }

    fn rebase_gregorian_micros(&self, _: &str, micros: i64) -> Result<i64> {
        Ok(micros)
    }

    fn warn(&self, _: &str) {}

    fn is_cancelled(&self) -> bool {
        false
    }
}
