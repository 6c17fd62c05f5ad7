//! The parts of dates.

use std::sync::OnceLock;

use arrow_buffer::ScalarBuffer;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::protocol::text::{date_of_days, days_of_date};

/// The days from 1970 into 2059 are looked up.
const LISTED_DAYS: i32 = 1 << 15;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum DatePart {
    Year,
    Month,
    Day,
    DayOfYear,
}

impl DatePart {
    pub(super) fn of(self, dates: impl Iterator<Item = i32>) -> ScalarBuffer<i64> {
        static LISTS: [OnceLock<Vec<u16>>; 4] = [const { OnceLock::new() }; 4];
        let list = || (0..LISTED_DAYS).map(|days| self.of_one(days) as u16).collect();
        let listed = LISTS[self as usize].get_or_init(list).as_slice();
        dates
            .map(|days| listed.get(days as usize).map_or_else(|| self.of_one(days), |part| (*part).into()))
            .collect()
    }

    fn of_one(self, days: i32) -> i64 {
        let (year, month, day) = date_of_days(days.into());
        match self {
            Self::Year => year,
            Self::Month => month,
            Self::Day => day,
            Self::DayOfYear => i64::from(days) - days_of_date(year, 1, 1) + 1,
        }
    }
}
