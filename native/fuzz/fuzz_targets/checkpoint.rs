#![no_main]

use std::fs;
use std::sync::Arc;

use ferrolake_core::log::{CheckpointSettings, Snapshot, write_checkpoint};
use ferrolake_core::protocol::statistics::all_columns;
use ferrolake_core::scan::{Packing, Selection, SelectionSpec};
use ferrolake_core::storage::LocalStorage;
use ferrolake_core::{Environment, Result};
use ferrolake_fuzz::{UtcHost, accepted};

// The bytes are all that is left of a table's log, before one more commit.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("_delta_log");
    let ending =
        if bytes.starts_with(b"{") { "80a083e8-7026-4e79-81be-64bd76c43a11.json" } else { "parquet" };
    fs::create_dir(&log).unwrap();
    fs::write(log.join(format!("{:020}.checkpoint.{ending}", 1)), bytes).unwrap();
    for version in [1, 2] {
        fs::write(log.join(format!("{version:020}.json")), r#"{"commitInfo":{}}"#).unwrap();
    }
    accepted(plan_and_checkpoint(&format!("file:{}", folder.path().display())));
});

fn plan_and_checkpoint(root: &str) -> Result<()> {
    let environment =
        Environment { storage: Arc::new(LocalStorage), host: Arc::new(UtcHost), cache: Arc::default() };
    let snapshot = Snapshot::latest(&environment, root)?.expect("the log has commits");
    let table = &snapshot.definition;
    let bounded: Vec<Vec<_>> = all_columns(table)
        .iter()
        .filter_map(|column| {
            table.logical_path(&Vec::from_iter(column.leaf.path.iter().map(|step| step.name.clone())))
        })
        .map(|names| names.into_iter().map(str::to_owned).collect())
        .collect();
    let spec = SelectionSpec { bounded: bounded.clone(), with_statistics: true, ..SelectionSpec::default() };
    let files = Selection::new(&environment, snapshot.clone(), spec)?;
    files.summary();
    files.by_partition()?;
    bounded.iter().try_for_each(|names| files.extreme(names, true).map(drop))?;
    let packing =
        Packing { parallelism: 2, max_task_bytes: 128 << 20, open_cost: 4 << 20, splits_files: true };
    files.tasks(&packing, &mut |_| Ok(()))?;
    write_checkpoint(&environment, &snapshot, &CheckpointSettings::default())
}
