#![no_main]

use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use ferrolake_core::parquet::{ParquetFile, ReadRequest};
use ferrolake_core::predicate::{Node, Predicate, Test};
use ferrolake_core::protocol::definition::{ColumnMapping, Leaf};
use ferrolake_core::protocol::statistics::all_columns;
use ferrolake_core::protocol::{DataType, Field, Scalar};
use ferrolake_core::storage::LocalStorage;
use ferrolake_fuzz::{UtcHost, accepted, table_and_rest, types};

// Reads the file as its table's, with a filter on one column, and with that column as another type.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((table, bytes)) = table_and_rest(input) else { return };
    let Some(file) = accepted(ParquetFile::of_source(Arc::new(bytes.to_vec()), &LocalStorage, "")) else {
        return;
    };
    let read = |request| {
        let batches = accepted(file.read(request, Arc::new(UtcHost))).into_iter().flatten();
        batches.map_while(accepted).take(4).for_each(drop);
    };
    let whole =
        ReadRequest { by_id: table.mapping == ColumnMapping::Id, ..ReadRequest::new(table.physical.clone()) };
    read(whole.clone());
    let columns = all_columns(&table);
    let Some(column) = columns.get(input.len() % columns.len().max(1)) else { return };
    for test in tests(&column.leaf) {
        let predicate = Predicate { columns: vec![column.leaf.clone()], root: Node::Test(0, test) };
        read(ReadRequest { predicate, ..whole.clone() });
    }
    let other = types().cycle().nth(input.len() % 101).expect("a cycle has no end");
    read(ReadRequest::new(vec![Field::new(&column.leaf.path[0].name, other)]));
});

fn tests(leaf: &Leaf) -> Vec<Test> {
    let value = match leaf.data_type {
        DataType::String | DataType::Binary => Scalar::Bytes(b"v1".as_slice().into()),
        DataType::Float | DataType::Double => Scalar::float(1.0),
        DataType::Struct(_) | DataType::Array(_) | DataType::Map(..) | DataType::Variant => {
            return Vec::new();
        }
        _ => Scalar::Number(1),
    };
    vec![
        Test::In([value.clone()].into_iter().collect()),
        Test::Range(Excluded(value), Unbounded),
        Test::IsNull,
    ]
}
