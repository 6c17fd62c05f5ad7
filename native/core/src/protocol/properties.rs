//! Table properties.

use super::Metadata;
use crate::error::unsupported;
use crate::{Condition, Result};

pub const APPEND_ONLY: &str = "delta.appendOnly";
pub const CHANGE_FEED: &str = "delta.enableChangeDataFeed";
pub const CHECKPOINT_INTERVAL: &str = "delta.checkpointInterval";
pub const COLUMN_MAPPING: &str = "delta.columnMapping.mode";
pub const DELETED_FILE_RETENTION: &str = "delta.deletedFileRetentionDuration";
pub const DELETION_VECTORS: &str = "delta.enableDeletionVectors";
pub const INDEXED_COLUMN_COUNT: &str = "delta.dataSkippingNumIndexedCols";
pub const IN_COMMIT_TIMESTAMPS: &str = "delta.enableInCommitTimestamps";
pub const IN_COMMIT_TIMESTAMPS_SINCE: &str = "delta.inCommitTimestampEnablementVersion";
pub const LOG_RETENTION: &str = "delta.logRetentionDuration";
pub const ROW_TRACKING: &str = "delta.enableRowTracking";
pub const ROW_ID_COLUMN: &str = "delta.rowTracking.materializedRowIdColumnName";
pub const ROW_VERSION_COLUMN: &str = "delta.rowTracking.materializedRowCommitVersionColumnName";
pub const STATISTICS_AS_JSON: &str = "delta.checkpoint.writeStatsAsJson";
pub const STATISTICS_AS_STRUCT: &str = "delta.checkpoint.writeStatsAsStruct";
pub const STATISTICS_COLUMNS: &str = "delta.dataSkippingStatsColumns";
pub const TRANSACTION_RETENTION: &str = "delta.setTransactionRetentionDuration";
pub const WRITE_PARTITION_COLUMNS: &str = "delta.writePartitionColumnsToParquet";

const WEEK_MILLIS: i64 = 7 * 24 * 3_600_000;

type Check = fn(&str) -> bool;

/// The `delta.` properties that a table made by us may have, and the values that each takes.
const SETTABLE: [(&str, Check); 11] = [
    (APPEND_ONLY, is_flag),
    (CHANGE_FEED, is_flag),
    (CHECKPOINT_INTERVAL, |value| value.parse::<i32>().is_ok_and(|interval| interval > 0)),
    (DELETED_FILE_RETENTION, is_duration),
    (DELETION_VECTORS, is_flag),
    (INDEXED_COLUMN_COUNT, |value| value.parse::<i32>().is_ok_and(|count| count >= -1)),
    (LOG_RETENTION, is_duration),
    (STATISTICS_AS_JSON, is_flag),
    (STATISTICS_AS_STRUCT, is_flag),
    (TRANSACTION_RETENTION, is_duration),
    (WRITE_PARTITION_COLUMNS, is_flag),
];

fn is_flag(value: &str) -> bool {
    ["true", "false"].iter().any(|flag| value.eq_ignore_ascii_case(flag))
}

fn is_duration(value: &str) -> bool {
    duration_millis(value).is_some()
}

/// Checks a property that a user sets, and returns the spelling of its key to store.
pub fn canonical_key(key: &str, value: &str) -> Result<String> {
    match SETTABLE.iter().find(|(known, _)| known.eq_ignore_ascii_case(key)) {
        Some((known, accepts)) if accepts(value) => Ok(known.to_string()),
        Some((known, _)) => {
            Err(Condition::InvalidProperty.error(format!("'{value}' is not a valid value for {known}.")))
        }
        None if key.to_lowercase().starts_with("delta.") => {
            Err(unsupported(format!("setting the table property {key}")))
        }
        None => Ok(key.to_owned()),
    }
}

/// Parses an interval such as `interval 1 week 2 days`. Months have no fixed length and are invalid.
fn duration_millis(text: &str) -> Option<i64> {
    let text = text.to_lowercase();
    let words: Vec<_> = text.split_whitespace().skip_while(|word| *word == "interval").collect();
    let millis = |pair: &[&str]| {
        let unit = match pair.get(1)?.trim_end_matches('s') {
            "week" => WEEK_MILLIS as f64,
            "day" => 86_400e3,
            "hour" => 3_600e3,
            "minute" => 60e3,
            "second" => 1e3,
            "millisecond" => 1.0,
            "microsecond" => 1e-3,
            _ => return None,
        };
        Some(pair[0].parse::<f64>().ok()? * unit)
    };
    let total: f64 = words.chunks(2).map(millis).sum::<Option<_>>()?;
    (!words.is_empty() && total >= 0.0).then_some(total as i64)
}

impl Metadata {
    pub fn property(&self, key: &str) -> Option<&str> {
        self.configuration.get(key)?.as_deref()
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.property(key).map(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn number(&self, key: &str) -> Option<i64> {
        self.property(key)?.trim().parse().ok()
    }

    pub fn duration_millis(&self, key: &str) -> Result<Option<i64>> {
        let invalid =
            |value| Condition::InvalidProperty.error(format!("'{value}' is not a valid value for {key}."));
        self.property(key).map(|value| duration_millis(value).ok_or_else(|| invalid(value))).transpose()
    }

    pub fn deleted_file_retention_millis(&self) -> Result<i64> {
        Ok(self.duration_millis(DELETED_FILE_RETENTION)?.unwrap_or(WEEK_MILLIS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_add_up_their_units() {
        assert_eq!(duration_millis("INTERVAL 1 week 2 Hours"), Some(WEEK_MILLIS + 7_200_000));
        assert_eq!(duration_millis("0 days"), Some(0));
        for invalid in ["interval 2 months", "interval", "3", "-1 day"] {
            assert_eq!(duration_millis(invalid), None, "{invalid}");
        }
    }

    #[test]
    fn keys_are_respelled_and_values_checked() {
        assert_eq!(canonical_key("DELTA.APPENDONLY", "True").unwrap(), APPEND_ONLY);
        assert_eq!(canonical_key("Team", "x").unwrap(), "Team");
        assert_eq!(
            canonical_key(CHECKPOINT_INTERVAL, "0").unwrap_err().condition,
            Condition::InvalidProperty
        );
    }
}
