//! Damaged files give errors, never a panic.

use std::fs;
use std::sync::Arc;

use fastrand::Rng;
use ferrolake_core::Condition;
use ferrolake_core::parquet::{ParquetFile, ReadRequest};
use ferrolake_core::protocol::schema;
use ferrolake_core::storage::LocalStorage;
use serde_json::json;

use crate::parquet_files::{Sample, rewrite_elsewhere};
use crate::random::pick;
use crate::table::{Table, everything, longs};

#[test]
fn changed_bytes_in_a_parquet_file_never_panic() {
    let mut refused = 0;
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let sample = Sample::write(rng, 40);
        if rng.bool() {
            rewrite_elsewhere(rng, &sample.path);
        }
        let whole = fs::read(&sample.path).unwrap();
        for _ in 0..150 {
            let (mut bytes, any) = (whole.clone(), rng.u8(..));
            bytes[rng.usize(..whole.len())] = pick(rng, &[0, 1, 0x7f, 0xff, any]);
            fs::write(&sample.path, bytes).unwrap();
            if let Err(error) = sample.read(ReadRequest::new(sample.fields.clone())) {
                assert_ne!(error.condition, Condition::Internal, "seed {seed}: {error}");
                refused += 1;
            }
        }
    }
    assert!(refused > 1000, "only {refused} were refused");
}

#[test]
fn a_file_whose_schema_would_overflow_the_stack_is_refused() {
    // In Thrift: a version, then a list of 2^17 groups that are each required, named "a" and parent of the next.
    let groups = b"\x35\x00\x18\x01a\x15\x02\x00".repeat(1 << 17);
    let footer = [&b"\x15\x02\x19\xfc\x80\x80\x08"[..], &groups, &[0]].concat();
    let file = [&b"PAR1"[..], &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    let error = ParquetFile::of_source(Arc::new(file), &LocalStorage, "file:/deep").err().unwrap();
    assert!(error.message.contains("nests more than 250 deep"), "{error}");
}

#[test]
fn a_cut_or_missing_data_file_is_named() {
    let table = Table::of_ids();
    table.append(&[longs(0..100)]);
    let file = table.data_files().remove(0);
    let failure = || {
        let error = table.rows(&everything()).unwrap_err();
        assert!(error.to_string().contains(file.file_name().unwrap().to_str().unwrap()), "{error}");
        error.condition
    };
    fs::write(&file, &fs::read(&file).unwrap()[..500]).unwrap();
    assert_eq!(failure(), Condition::DataFileUnreadable);
    fs::remove_file(&file).unwrap();
    assert_eq!(failure(), Condition::DataFileMissing);
}

#[test]
fn a_schema_nested_past_the_limit_is_refused() {
    let nested = |depth| {
        let (open, close) =
            (r#"{"type":"array","containsNull":true,"elementType":"#.repeat(depth), "}".repeat(depth));
        crate::table::struct_of(&[("a", json!("@"))])
            .to_string()
            .replace("\"@\"", &format!("{open}\"long\"{close}"))
    };
    assert!(schema::parse(&nested(20)).is_ok());
    assert!(schema::parse(&nested(10_000)).is_err());
}
