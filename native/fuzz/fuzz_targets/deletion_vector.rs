#![no_main]

use ferrolake_core::deletion_vector;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((cardinality, payload)) = bytes.split_first() {
        let _ = deletion_vector::parse(payload, (*cardinality).into()).map(|rows| rows.iter().count());
    }
    if let Ok(vector) = serde_json::from_slice(bytes) {
        let _ = deletion_vector::parse_inline(&vector);
    }
});
