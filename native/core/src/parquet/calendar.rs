//! Spark 2 stored ancient dates and times in the hybrid Julian calendar.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Extremes;
use crate::protocol::text::{days_of_date, month_and_day};
use crate::protocol::{DataType, Scalar};

/// 1582-10-15. The calendars agree on later dates.
pub const FIRST_MODERN_DAY: i32 = -141_427;

/// 1900-01-01T00:00Z. The calendars, and their time zone rules, agree on later instants.
pub const FIRST_MODERN_MICROS: i64 = -2_208_988_800_000_000;

pub const SPARK_VERSION_KEY: &str = "org.apache.spark.version";
pub const LEGACY_KEY: &str = "org.apache.spark.legacyDateTime";
pub const LEGACY_INT96_KEY: &str = "org.apache.spark.legacyINT96";
pub const ZONE_KEY: &str = "org.apache.spark.timeZone";

/// INT96 counts days as astronomers do.
pub const JULIAN_DAY_OF_1970: i64 = 2_440_588;

/// What an ancient value means, as Spark's `RebaseMode` settings say it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Rebase {
    #[default]
    Corrected,
    Legacy,
    Exception,
}

/// Whether the calendars disagree about one of the values.
pub fn is_ancient(extremes: &Extremes, data_type: &DataType) -> bool {
    let first_modern = match data_type {
        DataType::Date => FIRST_MODERN_DAY.into(),
        DataType::Timestamp => FIRST_MODERN_MICROS.into(),
        _ => return false,
    };
    extremes.as_ref().is_some_and(|(min, _)| *min < Scalar::Number(first_modern))
}

/// The proleptic Gregorian day that has the same year, month and day number.
pub fn rebase_julian_day(day: i32) -> i32 {
    const DAYS_FROM_JULIAN_MARCH_OF_YEAR_0: i64 = 719_470;
    if day >= FIRST_MODERN_DAY {
        return day;
    }
    let days = i64::from(day) + DAYS_FROM_JULIAN_MARCH_OF_YEAR_0;
    let year = (4 * days + 3).div_euclid(1461);
    let (month, day_of_month) = month_and_day(days - (1461 * year).div_euclid(4));
    // A leap day that only the Julian calendar has becomes the first of March.
    (days_of_date(year + i64::from(month <= 2), month, 1) + day_of_month - 1) as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_julian_day_keeps_its_name() {
        assert_eq!(i64::from(rebase_julian_day(-719_164)), days_of_date(1, 1, 1));
        assert_eq!(i64::from(rebase_julian_day(FIRST_MODERN_DAY - 1)), days_of_date(1582, 10, 4));
        assert_eq!(i64::from(rebase_julian_day(-354_221)), days_of_date(1000, 3, 1));
        assert_eq!(rebase_julian_day(FIRST_MODERN_DAY), FIRST_MODERN_DAY);
    }
}
