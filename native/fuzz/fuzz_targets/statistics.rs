#![no_main]

use ferrolake_core::arrays;
use ferrolake_core::protocol::statistics::{self, StatisticsJson};
use ferrolake_fuzz::table_and_rest;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((table, Ok(json))) = table_and_rest(input).map(|(table, rest)| (table, str::from_utf8(rest)))
    else {
        return;
    };
    let leaves: Vec<_> = statistics::all_columns(&table).into_iter().map(|column| column.leaf).collect();
    let layout = StatisticsJson::new(&leaves);
    let parsed = layout.parse(json);
    for (column, leaf) in
        parsed.columns.iter().zip(&leaves).filter(|(_, leaf)| statistics::has_bounds(&leaf.data_type))
    {
        arrays::from_scalars(&[column.min.clone(), column.max.clone()], &leaf.data_type);
    }
    layout.format(&parsed, 32);
    statistics::loosened(Some(json), 1);
});
