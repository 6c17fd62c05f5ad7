#![no_main]

use std::sync::Arc;

use ferrolake_core::parquet::{ParquetFile, ReadRequest};
use ferrolake_core::protocol::{DataType, Field};

// Reads the column `a` as each type that it might have.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = ParquetFile::open(Arc::new(bytes.to_vec())) else { return };
    let list = DataType::Array(Box::new(DataType::structure([("a", DataType::Long)])));
    let map = DataType::Map(Box::new(DataType::String), Box::new(list.clone()));
    for data_type in ferrolake_fuzz::types().chain([list, map, DataType::Variant]) {
        let reader =
            file.read(ReadRequest::new(vec![Field::new("a", data_type)]), Arc::new(ferrolake_fuzz::UtcHost));
        reader.into_iter().flatten().map_while(Result::ok).take(4).for_each(drop);
    }
});
