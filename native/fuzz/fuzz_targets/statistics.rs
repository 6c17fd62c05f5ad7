#![no_main]

use ferrolake_core::protocol::definition::Leaf;
use ferrolake_core::protocol::statistics::StatisticsJson;

libfuzzer_sys::fuzz_target!(|json: &str| {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n"];
    let leaves: Vec<_> = names
        .iter()
        .zip(ferrolake_fuzz::types())
        .map(|(name, data_type)| Leaf::at(&["s", name], data_type))
        .collect();
    let layout = StatisticsJson::new(&leaves);
    let statistics = layout.parse(json);
    for (column, leaf) in statistics.columns.iter().zip(&leaves) {
        ferrolake_core::arrays::from_scalars(&[column.min.clone(), column.max.clone()], &leaf.data_type);
    }
    layout.format(&statistics, 32);
});
