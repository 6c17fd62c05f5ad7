//! Requests on the files that a query needs.

use ferrolake_core::Result;
use ferrolake_core::protocol::actions::StringMap;
use ferrolake_core::scan::{Packing, Selection, Summary, Unit};
use ferrolake_core::storage::paths;

use crate::batches::Sender;
use crate::wire::{Call, Handle, Packed, requests};

requests!(
    fn summary(_: &mut Call, this: Handle<Selection>) -> Result<Summary> {
        this.map(|files| files.summary())
    }

    /// One batch, with a row for each distinct partition.
    fn partitions(_: &mut Call, this: Handle<Selection>) -> Result<Handle<Sender>> {
        let (rows, columns) = this.with(|files| files.partitions())?;
        Ok(Handle::open(Sender::of_batch(rows, columns)))
    }

    /// `keep` follows the order of `partitions`. The test that gave it is known by this handle's id.
    fn retain_partitions(_: &mut Call, this: Handle<Selection>, keep: Vec<bool>) -> Result<()> {
        this.with(|files| {
            files.partition_test = Some(this.id());
            files.retain_partitions(&keep)
        })
    }

    fn retain_partitions_of(
        call: &mut Call,
        this: Handle<Selection>,
        changed: Packed<Vec<StringMap>>,
    ) -> Result<()> {
        this.with(|files| files.retain_partitions_of(call.unpack(&changed)?.iter()))
    }

    fn limit(_: &mut Call, this: Handle<Selection>, rows: u64) -> Result<()> {
        this.with(|files| files.limit(rows))
    }

    /// One batch with one value, if the log proves it.
    fn extreme(
        _: &mut Call,
        this: Handle<Selection>,
        column: Vec<String>,
        is_max: bool,
    ) -> Result<Option<Handle<Sender>>> {
        let value = this.with(|files| files.extreme(&column, is_max))?;
        Ok(value.map(|value| Handle::open(Sender::of_batch(1, vec![value]))))
    }

    fn tasks(call: &mut Call, this: Handle<Selection>, packing: Packing) -> Result<Vec<Packed<Vec<Unit>>>> {
        let mut tasks = Vec::new();
        this.with(|files| {
            files.tasks(&packing, &mut |units| call.pack(&units).map(|task| tasks.push(task)))
        })?;
        Ok(tasks)
    }

    fn file_paths(_: &mut Call, this: Handle<Selection>) -> Result<Vec<String>> {
        this.map(|files| {
            files.files().map(|(batch, row)| paths::resolve(files.snapshot.root(), batch.path(row))).collect()
        })
    }
);
