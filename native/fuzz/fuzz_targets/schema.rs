#![no_main]

use ferrolake_core::arrays;
use ferrolake_core::protocol::schema;

libfuzzer_sys::fuzz_target!(|json: &str| {
    for field in schema::parse(json).unwrap_or_default() {
        arrays::nulls(&field.data_type, 1);
    }
});
