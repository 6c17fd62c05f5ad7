//! Moves ancient dates and times to the hybrid Julian calendar, for readers as old as Spark 2.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef};

use crate::error::unsupported;
use crate::parquet::{FIRST_MODERN_DAY, FIRST_MODERN_MICROS, WriteSettings};
use crate::protocol::DataType;
use crate::{Host, Result, arrays};

const DAY_MICROS: i64 = 86_400_000_000;

pub fn to_julian(
    array: &ArrayRef,
    data_type: &DataType,
    host: &dyn Host,
    settings: &WriteSettings,
) -> Result<ArrayRef> {
    let list = |element: &DataType| {
        let lists = array.as_list::<i32>();
        Ok(arrays::list(
            lists.offsets().clone(),
            to_julian(lists.values(), element, host, settings)?,
            lists.nulls().cloned(),
        )?)
    };
    let day = |day: i32| -> Result<i32> {
        if day >= FIRST_MODERN_DAY {
            return Ok(day);
        }
        let midnight = i64::from(day)
            .checked_mul(DAY_MICROS)
            .ok_or_else(|| unsupported("so early a date in the LEGACY calendar"))?;
        Ok(host.rebase_gregorian_micros("UTC", midnight)?.div_euclid(DAY_MICROS) as i32)
    };
    let instant = |micros| {
        if micros >= FIRST_MODERN_MICROS {
            Ok(micros)
        } else {
            host.rebase_gregorian_micros(&settings.zone, micros)
        }
    };
    match data_type {
        _ if !settings.rebases(data_type) => Ok(array.clone()),
        DataType::Date => Ok(Arc::new(array.as_primitive::<Int32Type>().try_unary::<_, Int32Type, _>(day)?)),
        DataType::Timestamp => {
            Ok(Arc::new(array.as_primitive::<Int64Type>().try_unary::<_, Int64Type, _>(instant)?))
        }
        DataType::Struct(fields) => {
            let children = array.as_struct().columns().iter().zip(fields);
            let children = children.map(|(child, field)| to_julian(child, &field.data_type, host, settings));
            Ok(Arc::new(arrays::structure(
                children.collect::<Result<_>>()?,
                array.nulls().cloned(),
                array.len(),
            )?))
        }
        DataType::Array(element) => list(element),
        DataType::Map(key, value) => {
            list(&DataType::structure([("key", (**key).clone()), ("value", (**value).clone())]))
        }
        _ => Ok(array.clone()),
    }
}
