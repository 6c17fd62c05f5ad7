//! A function that is constant between some points, as a time zone's offset is.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Steps {
    /// Ascending. Each is where the next of `values` takes over, of which there is one more.
    pub points: Vec<i64>,
    pub values: Vec<i64>,
    /// From `end` on, the function repeats the `period` before that.
    pub end: i64,
    pub period: i64,
}

impl Steps {
    pub(super) fn at(&self, inputs: impl Iterator<Item = i64>) -> Vec<i64> {
        let (mut around, mut value) = (0..0, 0);
        let at = |mut input: i64| {
            if input >= self.end {
                input = self.end - self.period + (input - self.end) % self.period;
            }
            if !around.contains(&input) {
                let next = self.points.partition_point(|point| *point <= input);
                let start = next.checked_sub(1).map_or(i64::MIN, |last| self.points[last]);
                (around, value) =
                    (start..self.points.get(next).copied().unwrap_or(i64::MAX), self.values[next]);
            }
            value
        };
        inputs.map(at).collect()
    }
}
