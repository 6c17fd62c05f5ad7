//! What the fuzz targets share.

#[path = "../core/tests/core/host.rs"]
mod host;

use ferrolake_core::protocol::DataType;
pub use host::UtcHost;

pub fn types() -> impl Iterator<Item = DataType> {
    let names = "boolean byte short integer long float double decimal(9,2) decimal(38,10) string binary date timestamp timestamp_ntz";
    names.split(' ').map(|name| DataType::named(name).expect("a type's name"))
}
