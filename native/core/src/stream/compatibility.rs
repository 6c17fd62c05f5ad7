//! What a change of the table's definition means for a stream that reads with another.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Offset, Stream};
use crate::log::Snapshot;
use crate::protocol::definition::ColumnMapping;
use crate::protocol::{DataType, Definition, Field, schema};
use crate::{Condition, Result};

/// A change that whoever is downstream must know of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub enum Break {
    Rename,
    Drop,
    TypeChange,
}

/// Of the changes that leave the files in place.
pub fn breaks(old: &Definition, new: &Definition) -> BTreeSet<Break> {
    let mut found = BTreeSet::new();
    compare_fields(&old.schema, &new.schema, new.mapping != ColumnMapping::None, &mut found);
    found
}

fn compare_fields(old: &[Field], new: &[Field], is_mapped: bool, found: &mut BTreeSet<Break>) {
    let by_stored: foldhash::HashMap<_, _> = new.iter().map(|field| (field.stored_name(), field)).collect();
    for was in old {
        match by_stored.get(was.stored_name()) {
            None => found.extend(is_mapped.then_some(Break::Drop)),
            Some(is) => {
                found.extend((is.name != was.name).then_some(Break::Rename));
                compare_types(&was.data_type, &is.data_type, is_mapped, found);
            }
        }
    }
}

fn compare_types(old: &DataType, new: &DataType, is_mapped: bool, found: &mut BTreeSet<Break>) {
    match (old, new) {
        (DataType::Struct(old), DataType::Struct(new)) => compare_fields(old, new, is_mapped, found),
        (DataType::Array(old), DataType::Array(new)) => compare_types(old, new, is_mapped, found),
        (DataType::Map(a, b), DataType::Map(c, d)) => {
            [(a, c), (b, d)].iter().for_each(|(old, new)| compare_types(old, new, is_mapped, found))
        }
        _ => found.extend((old != new && old.widens_to(new)).then_some(Break::TypeChange)),
    }
}

/// Whether rows written with `written` may hold a null where `read` promises none.
fn is_looser(written: &[Field], read: &[Field]) -> bool {
    read.iter().any(|field| match schema::position(written, &field.name).map(|at| &written[at]) {
        None => !field.nullable,
        Some(other) => {
            other.nullable && !field.nullable || is_looser(other.data_type.fields(), field.data_type.fields())
        }
    })
}

impl Stream {
    /// The definition in force where the stream starts must fit too, or if it resumes, that of its last rows.
    pub(super) fn check_start(&mut self, latest: &Arc<Snapshot>, start: Offset, resumes: bool) -> Result<()> {
        if !self.is_start_checked && !self.spec.tracks_definition {
            let is_between = resumes && !start.in_snapshot && start.next_file() == 0;
            let version = (start.version - i64::from(is_between)).min(latest.version);
            if let Some(first) = self.snapshot(latest, version)? {
                self.meet(&first.definition, false, version)?;
            }
        }
        self.is_start_checked = true;
        Ok(())
    }

    /// Whether the stream must stop before `table` to record it. Fails if it cannot go on.
    pub(super) fn meet(&self, table: &Definition, is_new_protocol: bool, version: i64) -> Result<bool> {
        let (reading, is_later) = (&self.spec.reading, version > self.spec.reading_version);
        self.check_feed(table, version)?;
        if self.spec.tracks_definition {
            let own = |table: &Definition| {
                let mut properties = table.metadata.configuration.clone();
                properties.retain(|key, _| key.starts_with("delta."));
                (
                    table.physical.clone(),
                    table.schema.iter().map(|field| field.name.clone()).collect::<Vec<_>>(),
                    table.partitioning.clone(),
                    properties,
                )
            };
            return Ok(is_later
                && (is_new_protocol || own(table) != own(reading) || !breaks(reading, table).is_empty()));
        }
        let found = if is_later { breaks(reading, table) } else { breaks(table, reading) };
        if !found.is_empty() && !self.spec.allows_unsafe_changes {
            return Err(Condition::StreamNeedsSchemaLog.error(format!(
                "Around version {version} of {}, a column was renamed, dropped or widened. To stream past that, set the option schemaTrackingLocation.",
                table.location
            )));
        }
        let is_known =
            !is_later && !found.is_empty() || crate::scan::fits(&table.physical, &reading.physical);
        let is_partitioned_alike = table
            .partition_fields()
            .map(|field| &field.name)
            .eq(reading.partition_fields().map(|field| &field.name));
        if !is_known
            || !is_partitioned_alike && !self.spec.allows_new_partitioning
            || is_later && !self.spec.allows_new_nulls && is_looser(&table.physical, &reading.physical)
        {
            return Err(Condition::StreamSchemaChanged.error(format!(
                "Version {version} of {} has another schema than the stream reads. Restart the query. If that fails too, it needs a new checkpoint.",
                table.location
            )));
        }
        Ok(false)
    }
}
