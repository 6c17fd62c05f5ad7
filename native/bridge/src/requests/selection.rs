//! Requests on the files that a query needs.

use ferrolake_core::Result;
use ferrolake_core::protocol::actions::StringMap;
use ferrolake_core::scan::{Packing, Selection, Summary, Top, Unit};
use ferrolake_core::storage::paths;

use crate::batches::Sender;
use crate::wire::{Call, Handle, Packed, requests};

/// Packs each task as it is planned, so that all are never held as objects.
fn packed(
    call: &mut Call,
    plan: impl FnOnce(&mut dyn FnMut(Vec<Unit>) -> Result<()>) -> Result<()>,
) -> Result<Vec<Packed<Vec<Unit>>>> {
    let mut tasks = Vec::new();
    plan(&mut |units| call.pack(&units).map(|task| tasks.push(task)))?;
    Ok(tasks)
}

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

    /// For a query without a filter. The column must be among those that were asked to be bounded.
    fn retain_top(_: &mut Call, this: Handle<Selection>, column: Vec<String>, top: Top) -> Result<()> {
        this.with(|files| top.narrow_files(files, &column))
    }

    /// In the order of `partitions`.
    fn partition_bytes(_: &mut Call, this: Handle<Selection>) -> Result<Vec<u64>> {
        this.map(|files| files.partition_bytes())
    }

    fn tasks(call: &mut Call, this: Handle<Selection>, packing: Packing) -> Result<Vec<Packed<Vec<Unit>>>> {
        packed(call, |emit| this.with(|files| files.tasks(&packing, emit)))
    }

    /// Few tasks share a partition.
    fn tasks_by_partition(
        call: &mut Call,
        this: Handle<Selection>,
        packing: Packing,
    ) -> Result<Vec<Packed<Vec<Unit>>>> {
        packed(call, |emit| this.with(|files| files.tasks_by_partition(&packing, emit)))
    }

    /// Each task reads these rows of `partitions`, in this order.
    fn tasks_of_partitions(
        call: &mut Call,
        this: Handle<Selection>,
        tasks: Vec<Vec<usize>>,
    ) -> Result<Vec<Packed<Vec<Unit>>>> {
        packed(call, |emit| this.with(|files| files.tasks_of_partitions(&tasks, emit)))
    }

    fn file_paths(_: &mut Call, this: Handle<Selection>) -> Result<Vec<String>> {
        this.map(|files| {
            files.files().map(|(batch, row)| paths::resolve(files.snapshot.root(), batch.path(row))).collect()
        })
    }
);
