//! Reading through a store that charges for each request.

use std::ops::Bound::Included;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, BinaryViewArray, Int64Array};
use arrow_buffer::Buffer;
use fastrand::Rng;
use ferrolake_core::parquet::{ParquetFile, ParquetWriter, ReadRequest};
use ferrolake_core::predicate::{Node, Predicate, Test};
use ferrolake_core::protocol::definition::Leaf;
use ferrolake_core::protocol::{DataType, Field, Scalar};
use ferrolake_core::storage::{CreateMode, LocalStorage, Pending, Ranges, RemoteSource, Source};
use serde_json::json;

use crate::host::UtcHost;
use crate::table::{spec, storage_path};
use crate::{cells, random};

const MIB: u64 = 1 << 20;

#[derive(Clone, Default)]
struct Counted(Arc<Mutex<Vec<Range<u64>>>>);

fn byte_at(offset: u64) -> u8 {
    (offset % 251) as u8
}

impl Ranges for Counted {
    fn request(&self, range: Range<u64>) -> Pending {
        self.0.lock().unwrap().push(range.clone());
        Box::new(move || {
            let cycle: Vec<_> = (range.start..range.start + 251).map(byte_at).collect();
            let length = (range.end - range.start) as usize;
            Ok(Buffer::from_vec(cycle.repeat(length / 251 + 1)).slice_with_length(0, length))
        })
    }
}

impl Counted {
    fn source(&self, size: u64) -> Arc<dyn Source> {
        Arc::new(RemoteSource::new(self.clone(), size))
    }

    fn requests_and_bytes(&self) -> (usize, u64) {
        let requests = self.0.lock().unwrap();
        (requests.len(), requests.iter().map(|range| range.end - range.start).sum())
    }
}

#[test]
fn any_read_gives_the_right_bytes_whatever_was_expected() {
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let size = 1 << rng.u32(0..28);
        let source = Counted::default().source(size);
        for _ in 0..30 {
            let range = |rng: &mut Rng| (rng.u64(0..size * 2), rng.u64(0..size / 4 + 2));
            let mut batch =
                || (0..5).map(|_| range(rng)).map(|(start, length)| start..start + length).collect();
            source.expect(&[batch(), batch()]);
            let offset = rng.u64(0..size);
            let bytes = source.read_range(offset, rng.u64(0..=(size - offset).min(MIB))).unwrap();
            let mut probes = (0..bytes.len()).step_by(997).chain(bytes.len().checked_sub(1));
            assert!(probes.all(|at| bytes[at] == byte_at(offset + at as u64)), "seed {seed}");
        }
    }
}

#[test]
fn near_ranges_share_a_request_and_a_batch_waits_for_its_first_read() {
    let store = Counted::default();
    let source = store.source(100 * MIB);
    source.expect(&[
        vec![0..1000, 5000..MIB, 10 * MIB..11 * MIB],
        vec![50 * MIB..51 * MIB, 60 * MIB..61 * MIB],
    ]);
    source.read_range(10, 10).unwrap();
    assert_eq!(store.requests_and_bytes().0, 2);
    source.read_range(5000, MIB - 5000).unwrap();
    source.read_range(10 * MIB, MIB).unwrap();
    assert_eq!(store.requests_and_bytes().0, 2);
}

#[test]
fn a_prefetch_asks_for_everything_once_unless_it_would_not_fit() {
    let store = Counted::default();
    let source = store.source(100 * MIB);
    source.expect(&[vec![0..MIB, 10 * MIB..50 * MIB]]);
    source.prefetch();
    assert_eq!(store.requests_and_bytes().0, 0);
    let batches = [vec![0..MIB, 10 * MIB..11 * MIB], vec![50 * MIB..51 * MIB, 60 * MIB..61 * MIB]];
    source.expect(&batches);
    source.prefetch();
    assert_eq!(store.requests_and_bytes().0, 4);
    source.expect(&batches);
    batches.iter().flatten().for_each(|range| drop(source.read_range(range.start, MIB).unwrap()));
    assert_eq!(store.requests_and_bytes().0, 4);
}

#[test]
fn columns_larger_than_the_budget_are_read_in_turns_about_once_and_in_few_requests() {
    let uneven = [10, 20, 24, 1, 3, 1, 1, 26, 2, 2, 9, 9, 9, 1, 1, 75];
    for mebibytes in [&[12; 16][..], &uneven, &[1; 200]] {
        let place = |end: &mut u64, size: &u64| Some(std::mem::replace(end, *end + size * MIB)..*end);
        let columns: Vec<_> = mebibytes.iter().scan(0, place).collect();
        let (store, size, pages) = (Counted::default(), columns.last().unwrap().end, 128);
        let source = store.source(size + MIB);
        source.expect(std::slice::from_ref(&columns));
        for page in 0..pages {
            for column in &columns {
                let length = (column.end - column.start) / pages;
                // A page is read with the header of the next.
                source.read_range(column.start + page * length, length + 256).unwrap();
                assert!(store.requests_and_bytes().0 >= columns.len(), "all columns start at once");
            }
            assert!(store.requests_and_bytes().1 <= size * (page + 1) / pages + 64 * MIB);
        }
        let (requests, bytes) = store.requests_and_bytes();
        assert!(bytes <= size + MIB, "{bytes} of {size}");
        assert!(requests <= 11 * columns.len(), "{requests}");
    }
}

#[derive(Clone)]
struct Served(Arc<Vec<u8>>, Counted);

impl Ranges for Served {
    fn request(&self, range: Range<u64>) -> Pending {
        self.1.0.lock().unwrap().push(range.clone());
        let bytes = Buffer::from(&self.0[range.start as usize..range.end as usize]);
        Box::new(|| Ok(bytes))
    }
}

#[test]
fn a_selective_read_fetches_few_pages_and_gives_the_rows_of_a_local_one() {
    const ROWS: i64 = 3000;
    for seed in 0..12 {
        let (rng, folder) = (&mut Rng::with_seed(seed), tempfile::TempDir::new().unwrap());
        let (file, mut fields) = (folder.path().join("file.parquet"), random::fields(rng, 2));
        let mut columns: Vec<_> =
            fields.iter().map(|it| random::column(rng, &it.data_type, ROWS as usize)).collect();
        let noise = (0..ROWS).map(|_| (0..256).flat_map(|_| rng.u64(..).to_le_bytes()).collect::<Vec<_>>());
        let more: [(_, _, ArrayRef); 3] = [
            ("sorted", DataType::Long, Arc::new(Int64Array::from_iter_values(0..ROWS))),
            (
                "mixed",
                DataType::Long,
                Arc::new(Int64Array::from_iter_values((0..ROWS).map(|it| it * 601 % ROWS))),
            ),
            ("noise", DataType::Binary, Arc::new(BinaryViewArray::from_iter_values(noise))),
        ];
        for (name, data_type, column) in more {
            fields.push(Field::new(name, data_type));
            columns.push(column);
        }
        let settings = spec(json!({"codec": "none", "pageRows": rng.usize(20..60), "pageBytes": 100_000}));
        let path = storage_path(&file);
        let mut writer =
            ParquetWriter::create(&LocalStorage, &path, CreateMode::Unique, fields.clone(), &[], settings)
                .unwrap();
        writer.write(&columns).unwrap();
        writer.finish().unwrap();
        let bytes = Arc::new(std::fs::read(&file).unwrap());

        for (name, keys) in
            [("sorted", 1), ("sorted", 3), ("mixed", 1), ("mixed", 2), ("mixed", 5), ("mixed", 90)]
        {
            let key = |_| Included(Scalar::Number(rng.i64(0..ROWS).into()));
            let tests = (0..keys).map(key).map(|key| Node::Test(0, Test::Range(key.clone(), key)));
            let mut request = ReadRequest::new(fields.clone());
            request.predicate = Predicate {
                columns: vec![Leaf::at(&[name], DataType::Long)],
                root: Node::Any(tests.collect()),
            };
            (request.settings.batch_rows, request.settings.batch_bytes) = (100, rng.usize(20_000..2_000_000));
            let rows = |source: Arc<dyn Source>| {
                let file = ParquetFile::of_source(source, &LocalStorage, &path).unwrap();
                let batches = file.read(request.clone(), Arc::new(UtcHost)).unwrap();
                batches.flat_map(|batch| cells::rows(&batch.unwrap().columns)).collect::<Vec<_>>()
            };
            let store = Served(bytes.clone(), Counted::default());
            let remote = rows(Arc::new(RemoteSource::new(store.clone(), bytes.len() as u64)));
            assert!(!remote.is_empty() && remote == rows(bytes.clone()), "seed {seed}, {keys} of {name}");
            let (fetched, size) = (store.1.requests_and_bytes().1, bytes.len() as u64);
            let most = if keys <= 2 { size * 6 / 10 } else { size * 12 / 10 };
            assert!(fetched < most, "seed {seed}, {keys} of {name}: {fetched} of {size}");
        }
    }
}
