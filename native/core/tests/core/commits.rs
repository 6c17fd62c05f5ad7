//! A commit is durable, atomic, and never lost to another.

use std::fs;
use std::sync::{Arc, Mutex};

use ferrolake_core::storage::{CreateMode, FileInfo, ListedPath, LocalStorage, Sink, Source, Storage};
use ferrolake_core::{Condition, Result};
use serde_json::json;

use crate::table::{Table, commit, everything, longs, struct_of};

/// Notes what is made durable. It can report a failure for a commit that it did make, and list with gaps.
#[derive(Clone, Default)]
struct Watched {
    synced: Arc<Mutex<Vec<String>>>,
    loses_answers: bool,
    unlisted: Option<&'static str>,
}

impl Storage for Watched {
    fn list_from(&self, folder: &str, first: &str) -> Result<Vec<FileInfo>> {
        let mut files = LocalStorage.list_from(folder, first)?;
        files.retain(|file| self.unlisted.is_none_or(|ending| !file.path.ends_with(ending)));
        Ok(files)
    }

    fn entries(&self, folder: &str) -> Result<Vec<ListedPath>> {
        LocalStorage.entries(folder)
    }

    fn exists(&self, path: &str) -> Result<bool> {
        LocalStorage.exists(path)
    }

    fn delete_empty_folder(&self, folder: &str) -> Result<bool> {
        LocalStorage.delete_empty_folder(folder)
    }

    fn info(&self, path: &str) -> Result<Option<FileInfo>> {
        LocalStorage.info(path)
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        LocalStorage.open(path)
    }

    fn create(&self, path: &str, mode: CreateMode) -> Result<Box<dyn Sink>> {
        Ok(Box::new(WatchedSink(self.clone(), path.to_owned(), LocalStorage.create(path, mode)?)))
    }

    fn sync_folder(&self, folder: &str) -> Result<()> {
        self.synced.lock().unwrap().push(folder.to_owned());
        LocalStorage.sync_folder(folder)
    }

    fn delete(&self, path: &str) -> Result<()> {
        LocalStorage.delete(path)
    }
}

struct WatchedSink(Watched, String, Box<dyn Sink>);

impl Sink for WatchedSink {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.2.write(bytes)
    }

    fn finish(self: Box<Self>) -> Result<Option<FileInfo>> {
        let Self(storage, path, sink) = *self;
        let outcome = sink.finish();
        let is_lost = storage.loses_answers && path.ends_with(".json");
        storage.synced.lock().unwrap().push(path);
        if is_lost { Err(Condition::Storage.error("timed out")) } else { outcome }
    }
}

#[test]
fn data_and_its_folders_are_synced_before_the_commit_and_the_log_folder_after() {
    let (mut table, storage) = (Table::absent(), Watched::default());
    table.environment.storage = Arc::new(storage.clone());
    table.create(&struct_of(&[("id", json!("long")), ("p", json!("long"))]), &["p"]);
    table.append(&[longs([1]), longs([7])]);
    let synced = storage.synced.lock().unwrap();
    let synced: Vec<_> = synced
        .iter()
        .filter_map(|path| path.strip_prefix(&table.root))
        .filter(|path| !path.ends_with(".crc"))
        .collect();
    let (creation, append) = synced.split_at(synced.len() - 5);
    assert_eq!(creation, ["/_delta_log/00000000000000000000.json", "/_delta_log", ""]);
    assert!(append[0].starts_with("/p=7/part-"), "{append:?}");
    assert_eq!(append[1..], ["", "/p=7", "/_delta_log/00000000000000000001.json", "/_delta_log"]);
}

#[test]
fn a_commit_whose_answer_was_lost_is_made_once() {
    let mut table = Table::of_ids();
    table.environment.storage = Arc::new(Watched { loses_answers: true, ..Watched::default() });
    assert_eq!(table.append(&[longs([1])]), 1);
    assert_eq!((table.latest().unwrap().version, table.ids()), (1, vec![1]));
}

#[test]
fn a_commit_that_a_listing_overlooks_is_found() {
    let mut table = Table::of_ids();
    table.environment.storage = Arc::new(Watched { unlisted: Some("01.json"), ..Watched::default() });
    let mut slow = table.staged(&[longs([3])]);
    table.environment.storage = Arc::new(LocalStorage);
    (1..=2).for_each(|id| _ = table.append(&[longs([id])]));
    assert_eq!(commit(&mut slow).unwrap(), Some(3));
}

#[test]
fn racing_appends_all_land() {
    let table = Table::of_ids();
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let table = &table;
            scope.spawn(move || (0..10).for_each(|id| _ = table.append(&[longs([writer * 10 + id])])));
        }
    });
    assert_eq!((table.latest().unwrap().version, table.ids()), (40, Vec::from_iter(0..40)));
}

#[test]
fn a_writer_is_not_upset_when_the_one_before_drops_its_temporary_link() {
    let table = Table::of_ids();
    fs::hard_link(table.log_file(0, "json"), table.path("link")).unwrap();
    let mut next = table.staged(&[longs([1])]);
    // File times move in ticks of up to 10 ms.
    std::thread::sleep(std::time::Duration::from_millis(20));
    fs::remove_file(table.path("link")).unwrap();
    assert_eq!(commit(&mut next).unwrap(), Some(1));
}

#[test]
fn a_writer_never_commits_into_a_version_that_clean_up_vacated() {
    for first_removed in [0, 1] {
        let table = Table::of_ids();
        let mut slow = table.staged(&[longs([99])]);
        (1..=11).for_each(|id| _ = table.append(&[longs([id])]));
        (first_removed..10).for_each(|version| fs::remove_file(table.log_file(version, "json")).unwrap());
        assert_eq!(commit(&mut slow).unwrap_err().condition, Condition::ConcurrentWrite);
        assert!(!table.log_file(1, "json").exists());
        assert_eq!(table.ids(), Vec::from_iter(1..=11));
    }
}

#[test]
fn a_writer_never_commits_to_a_table_that_replaced_its_own() {
    let table = Table::of_ids();
    let mut slow = table.staged(&[longs([99])]);
    fs::remove_dir_all(table.path("_delta_log")).unwrap();
    table.create(&struct_of(&[("other", json!("string"))]), &[]);
    assert_eq!(commit(&mut slow).unwrap_err().condition, Condition::ConcurrentWrite);
}

#[test]
fn a_loser_fails_only_if_the_winner_touched_what_it_read() {
    let attempt = |winner: &dyn Fn(&Table)| {
        let table = Table::of_ids();
        table.append(&[longs([1])]);
        let mut loser = table.staged(&[longs([50])]);
        loser.depend_on(&table.select(&json!({"lessThan": [["id"], "10"]})).unwrap());
        winner(&table);
        commit(&mut loser).map_err(|error| error.condition)
    };
    let remove_all = |table: &Table| {
        let mut winner = table.begin();
        winner.remove(&table.select(&everything()).unwrap()).unwrap();
        commit(&mut winner).unwrap();
    };
    let note_application = |table: &Table| {
        let mut winner = table.begin();
        winner.set_application_version("other", 1);
        commit(&mut winner).unwrap();
    };
    assert_eq!(attempt(&note_application), Ok(Some(3)));
    assert_eq!(attempt(&|table| _ = table.append(&[longs([2])])), Err(Condition::ConcurrentAppend));
    assert_eq!(attempt(&remove_all), Err(Condition::ConcurrentDeleteRead));
    assert_eq!(
        attempt(&|table| table.create(&struct_of(&[("new", json!("long"))]), &[])),
        Err(Condition::MetadataChanged)
    );
}

#[test]
fn an_abandoned_transaction_leaves_no_data_file() {
    let table = Table::of_ids();
    let abandoned = table.staged(&[longs([1])]);
    assert_eq!(table.data_files().len(), 1);
    drop(abandoned);
    assert_eq!(table.data_files().len(), 0);
}

#[test]
fn two_commits_never_remove_the_same_file() {
    let table = Table::of_ids();
    table.append(&[longs([1])]);
    let mut loser = table.staged_delete(|_| true);
    table.delete(|_| true);
    assert_eq!(commit(&mut loser).unwrap_err().condition, Condition::ConcurrentDeleteDelete);
}
