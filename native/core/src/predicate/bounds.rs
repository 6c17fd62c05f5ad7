//! Whether a file, row group or page may hold a row that passes a test.

use std::ops::Bound::Unbounded;
use std::ops::RangeBounds;

use super::Test;
use crate::protocol::Scalar;

/// What is known of one column over some rows. The bounds enclose every value but NaN.
#[derive(Clone, Debug)]
pub struct Bounds<'a> {
    pub min: Option<Scalar<'a>>,
    pub max: Option<Scalar<'a>>,
    pub may_have_nulls: bool,
    pub may_have_values: bool,
    /// Spark sorts NaN last, but many writers leave it out of their bounds.
    pub may_have_nan: bool,
}

impl Bounds<'_> {
    pub fn may_pass(&self, test: &Test) -> bool {
        if *test == Test::IsNull {
            return self.may_have_nulls;
        }
        self.may_have_values && (self.may_have_nan && test.accepts(&Scalar::NAN) || self.range_may_pass(test))
    }

    fn range_may_pass(&self, test: &Test) -> bool {
        // A writer that compared with NaN may have kept it as either bound, which then says nothing.
        let is_real = |bound: &&Scalar| !self.may_have_nan || **bound != Scalar::NAN;
        let (min, max) = (self.min.as_ref().filter(is_real), self.max.as_ref().filter(is_real));
        match test {
            Test::IsNull | Test::IsNotNull => true,
            Test::Range(low, high) => {
                max.is_none_or(|max| (low.as_ref(), Unbounded).contains(max))
                    && min.is_none_or(|min| (Unbounded, high.as_ref()).contains(min))
            }
            Test::In(values) => {
                let first = min.map_or(0, |min| values.partition_point(|value| value < min));
                values.get(first).is_some_and(|value| max.is_none_or(|max| value <= max))
            }
            Test::NotIn(_) => min != max || min.is_none_or(|only| test.accepts(only)),
        }
    }
}
