//! What the fuzz targets share.

#[path = "../core/tests/core/host.rs"]
mod host;

use ferrolake_core::protocol::{DataType, Definition};
pub use host::UtcHost;

pub fn types() -> impl Iterator<Item = DataType> + Clone {
    let names = "boolean byte short integer long float double decimal(9,2) decimal(38,10) string binary date timestamp timestamp_ntz";
    names.split(' ').map(|name| DataType::named(name).expect("a type's name"))
}

/// The table that the first line defines, and the bytes after that line.
pub fn table_and_rest(input: &[u8]) -> Option<(Definition, &[u8])> {
    let (line, rest) = input.split_at(input.iter().position(|byte| *byte == b'\n')?);
    Some((serde_json::from_slice(line).ok()?, &rest[1..]))
}

/// Bad bytes may give any error but one that blames us.
pub fn accepted<T>(result: ferrolake_core::Result<T>) -> Option<T> {
    result
        .inspect_err(|error| assert_ne!(error.condition, ferrolake_core::Condition::Internal, "{error}"))
        .ok()
}
