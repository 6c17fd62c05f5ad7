#![no_main]

use ferrolake_core::protocol::partition::PartitionParser;
use ferrolake_core::storage::paths;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let parser = PartitionParser { host: &ferrolake_fuzz::UtcHost, zone: "UTC" };
    for data_type in ferrolake_fuzz::types() {
        let _ = parser.column([Some(text)].into_iter(), &data_type);
    }
    paths::resolve("file:/t", text);
});
