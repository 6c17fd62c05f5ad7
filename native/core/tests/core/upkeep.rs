//! What follows a commit: checksums, checkpoints and clean-up.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::table::{Table, commit, everything, longs, spec};

fn checksum(table: &Table, version: i64) -> Value {
    serde_json::from_slice(&fs::read(table.log_file(version, "crc")).unwrap()).unwrap()
}

fn backdate(table: &Table, versions: std::ops::RangeInclusive<i64>) {
    let long_ago = SystemTime::now() - Duration::from_secs(40 * 86_400);
    versions.for_each(|version| {
        File::open(table.log_file(version, "json")).unwrap().set_modified(long_ago).unwrap()
    });
}

#[test]
fn a_checksum_is_never_derived_from_one_of_another_commit() {
    let table = Table::of_ids();
    (1..=3).for_each(|id| _ = table.append(&[longs([id])]));
    fs::copy(table.log_file(1, "crc"), table.log_file(3, "crc")).unwrap();
    (4..=5).for_each(|id| _ = table.append(&[longs([id])]));
    let bytes: u64 = table.data_files().iter().map(|file| file.metadata().unwrap().len()).sum();
    assert_eq!(
        (&checksum(&table, 5)["numFiles"], &checksum(&table, 5)["tableSizeBytes"]),
        (&json!(5), &json!(bytes))
    );
}

#[test]
fn a_commit_stands_when_its_checksum_and_checkpoint_fail() {
    let table = Table::of_ids();
    table.set("delta.checkpointInterval", "2");
    fs::create_dir(table.log_file(2, "crc")).unwrap();
    fs::create_dir(table.path("_delta_log/_last_checkpoint")).unwrap();
    assert_eq!((table.append(&[longs([1])]), table.ids()), (2, vec![1]));
}

#[test]
fn every_form_of_checkpoint_keeps_files_tombstones_and_transactions() {
    for (policy, part_size) in [("classic", None), ("classic", Some(2)), ("v2", None), ("v2", Some(2))] {
        let table = Table::of_ids();
        table.set("delta.checkpointPolicy", policy);
        (2..=9).for_each(|id| _ = table.append(&[longs([id])]));
        let mut last = table.begin();
        last.remove(&table.select(&json!({"lessThan": [["id"], "5"]})).unwrap()).unwrap();
        last.set_application_version("loader", 7);
        last.commit(&spec(json!({"checkpoint": {"partSize": part_size}}))).unwrap();
        (0..10).for_each(|version| fs::remove_file(table.log_file(version, "json")).unwrap());
        assert_eq!(
            (table.ids(), table.begin().application_version("loader").unwrap()),
            (Vec::from_iter(5..=9), Some(7))
        );
        let mut tombstones = 0;
        let mut count = |_| {
            tombstones += 1;
            Ok(())
        };
        table.latest().unwrap().tombstones(&table.environment, &mut count).unwrap();
        assert_eq!(tombstones, 3, "{policy} in parts of {part_size:?}");
        assert_eq!(
            table.log_file(10, "checkpoint.0000000001.0000000004.parquet").exists(),
            (policy, part_size) == ("classic", Some(2))
        );
    }
}

#[test]
fn clean_up_keeps_all_that_versions_within_the_retention_need() {
    for (is_checkpoint_whole, first_kept) in [(true, 10), (false, 0)] {
        let table = Table::of_ids();
        (1..=19).for_each(|id| _ = table.append(&[longs([id])]));
        backdate(&table, 0..=14);
        if !is_checkpoint_whole {
            fs::write(table.log_file(10, "checkpoint.parquet"), "cut").unwrap();
        }
        table.append(&[longs([20])]);
        let kept: Vec<_> = (0..=20).filter(|version| table.log_file(*version, "json").exists()).collect();
        assert_eq!(kept, Vec::from_iter(first_kept..=20));
        assert_eq!((table.log_file(9, "crc").exists(), table.ids().len()), (!is_checkpoint_whole, 20));
    }
}

#[test]
fn clean_up_spares_an_old_sidecar_whose_checkpoint_may_yet_appear() {
    let table = Table::of_ids();
    (1..=19).for_each(|id| _ = table.append(&[longs([id])]));
    backdate(&table, 0..=14);
    fs::create_dir(table.path("_delta_log/_sidecars")).unwrap();
    let sidecars = [9, 18]
        .map(|version| table.path(&format!("_delta_log/_sidecars/{version:020}.checkpoint.a.parquet")));
    sidecars
        .iter()
        .for_each(|path| fs::File::create(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap());
    table.append(&[longs([20])]);
    assert_eq!(sidecars.map(|path| path.exists()), [false, true]);
}

#[test]
fn a_loser_takes_row_ids_and_a_time_after_the_winners() {
    let table = Table::of_ids();
    let mut loser = table.staged(&[longs([1, 2])]);
    table.set("delta.enableInCommitTimestamps", "true");
    table.set("delta.enableRowTracking", "true");
    table.append(&[longs([3, 4, 5])]);
    assert_eq!(commit(&mut loser).unwrap(), Some(4));
    let files = table.select(&everything()).unwrap();
    let numbers: Vec<_> = files
        .files()
        .map(|(batch, row)| batch.add(row).unwrap())
        .map(|file| (file.base_row_id, file.default_row_commit_version))
        .collect();
    assert_eq!(numbers, [(Some(0), Some(3)), (Some(3), Some(4))]);
    assert!(
        checksum(&table, 4)["inCommitTimestampOpt"].as_i64().unwrap()
            > checksum(&table, 3)["inCommitTimestampOpt"].as_i64().unwrap()
    );
}
