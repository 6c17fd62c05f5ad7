//! One value of a primitive column, ordered as Spark orders it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// The column's type gives the meaning. Booleans, dates, timestamps and unscaled decimals are
/// numbers as they are stored; floats are numbers by [`float_rank`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Scalar<'a> {
    Number(i128),
    Bytes(Cow<'a, [u8]>),
}

pub const NAN_RANK: i64 = f64::INFINITY.to_bits() as i64 + 1;

/// An integer that sorts as Spark sorts the float: the two zeros are equal, and NaN is greatest.
pub fn float_rank(value: f64) -> i64 {
    let magnitude = value.abs().to_bits() as i64;
    match value {
        _ if value.is_nan() => NAN_RANK,
        _ if value < 0.0 => -magnitude,
        _ => magnitude,
    }
}

pub fn float_of_rank(rank: i64) -> f64 {
    match rank {
        NAN_RANK => f64::NAN,
        _ => f64::from_bits(rank.unsigned_abs()).copysign(rank as f64),
    }
}

impl Scalar<'_> {
    pub const NAN: Scalar<'static> = Scalar::Number(NAN_RANK as i128);

    pub fn float(value: f64) -> Self {
        Self::Number(float_rank(value).into())
    }

    pub fn number(&self) -> Option<i128> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Bytes(_) => None,
        }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Number(_) => None,
            Self::Bytes(bytes) => Some(bytes),
        }
    }

    pub fn into_owned(self) -> Scalar<'static> {
        match self {
            Self::Number(number) => Scalar::Number(number),
            Self::Bytes(bytes) => Scalar::Bytes(bytes.into_owned().into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_follow_sparks_order_and_come_back() {
        let ascending = [f64::NEG_INFINITY, -1.5, -5e-324, 0.0, 5e-324, 2.0, f64::INFINITY];
        assert!(ascending.map(float_rank).is_sorted_by(|a, b| a < b));
        assert_eq!(ascending.map(|value| float_of_rank(float_rank(value))), ascending);
        assert_eq!(float_rank(-0.0), float_rank(0.0));
        assert!(float_rank(-f64::NAN) > float_rank(f64::INFINITY));
    }
}
