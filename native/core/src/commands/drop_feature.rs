//! DROP FEATURE: commits that each remove a trace of the feature, and a last one that lowers the protocol.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Report;
use crate::log::commit_file::{self, Lines};
use crate::log::{self, Snapshot, Timeline};
use crate::protocol::definition::ColumnMapping;
use crate::protocol::redefinition::Redefined;
use crate::protocol::{Add, Definition, Metadata, Protocol, features, properties, schema};
use crate::scan::Selection;
use crate::transaction::Transaction;
use crate::{Condition, Environment, Result};

const PROTECTION: &str = "checkpointProtection";

/// The features that can go, each with the properties that go with it. The first of those switches it on.
const REMOVABLE: [(&str, &[&str]); 12] = [
    ("checkConstraints", &[]),
    (PROTECTION, &[]),
    ("columnMapping", &[]),
    ("deletionVectors", &[properties::DELETION_VECTORS]),
    ("domainMetadata", &[]),
    ("inCommitTimestamp", &[properties::IN_COMMIT_TIMESTAMPS_SINCE, properties::IN_COMMIT_TIMESTAMPS_START]),
    ("materializePartitionColumns", &[properties::MATERIALIZE_PARTITIONS]),
    ("rowTracking", &[properties::ROW_TRACKING, properties::ROW_ID_COLUMN, properties::ROW_VERSION_COLUMN]),
    ("typeWidening", &[properties::TYPE_WIDENING]),
    ("typeWidening-preview", &[properties::TYPE_WIDENING]),
    ("v2Checkpoint", &[properties::CHECKPOINT_POLICY]),
    ("vacuumProtocolCheck", &[]),
];

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DropFeature {
    pub name: String,
    pub truncates_history: bool,
    /// Whether this statement has taken a step already.
    pub has_stepped: bool,
    /// Whether the table may gain `checkpointProtection`, which delta-spark 3 lacks. Without it, the history must be
    /// free of the feature.
    pub may_protect: bool,
}

/// What to do with the transaction.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    Commit(Report),
    Purge {},
    RewriteAll {},
    Unmap {},
    /// Commit, and stop.
    Last(Report),
}

impl DropFeature {
    pub fn next_step(&self, environment: &Environment, transaction: &mut Transaction) -> Result<Step> {
        let base = transaction.existing()?;
        let (feature, keys) = self.check(&base.definition)?;
        let mut metadata = base.definition.metadata.clone();
        metadata.configuration.retain(|key, _| !keys.contains(&key.as_str()));
        if feature == "rowTracking" {
            metadata.set_property(properties::ROW_TRACKING_SUSPENDED, true);
        }
        if feature == "inCommitTimestamp" && metadata.flag(properties::IN_COMMIT_TIMESTAMPS) == Some(true) {
            metadata.set_property(properties::IN_COMMIT_TIMESTAMPS, false);
        }
        let report =
            |operation, parameters| Report { operation, parameters, metrics: json!({}), ..Report::default() };
        if metadata != base.definition.metadata {
            redefine(transaction, &base, base.definition.protocol.clone(), metadata)?;
            return Ok(Step::Commit(report(
                "UNSET TBLPROPERTIES",
                json!({"properties": json!(keys).to_string(), "ifExists": true}),
            )));
        }
        match feature {
            "columnMapping" if base.definition.mapping != ColumnMapping::None => return Ok(Step::Unmap {}),
            "deletionVectors"
                if !files(environment, &base, |file| file.deletion_vector.is_some())?.is_empty() =>
            {
                return Ok(Step::Purge {});
            }
            "typeWidening" | "typeWidening-preview" if forget_type_changes(&mut metadata)? => {
                redefine(transaction, &base, base.definition.protocol.clone(), metadata)?;
                return Ok(Step::RewriteAll {});
            }
            "rowTracking" => {
                let numbered = files(environment, &base, |file| file.base_row_id.is_some())?;
                if !numbered.is_empty() {
                    transaction.unnumber(numbered);
                    return Ok(Step::Commit(report("ROW TRACKING UNBACKFILL", json!({"batchId": "0"}))));
                }
            }
            _ => {}
        }
        self.lower_protocol(environment, transaction, &base, feature)?;
        Ok(Step::Last(report(
            "DROP FEATURE",
            json!({"featureName": feature, "truncateHistory": self.truncates_history}),
        )))
    }

    fn check(&self, table: &Definition) -> Result<(&'static str, &'static [&'static str])> {
        let refuse = |condition: Condition, why: &str| {
            condition.error(format!("The feature {} cannot be dropped: {why}.", self.name))
        };
        if self.name.to_lowercase().starts_with("delta.") {
            return Err(refuse(Condition::DropProperty, "that is the name of a property"));
        }
        let known = features::named(&self.name)
            .ok_or_else(|| refuse(Condition::DropUnknownFeature, "no such feature is known"))?;
        if !table.protocol.has(known) {
            return Err(refuse(Condition::DropAbsentFeature, "the table does not have it"));
        }
        let removable = REMOVABLE.into_iter().find(|(name, _)| *name == known);
        let removable =
            removable.ok_or_else(|| refuse(Condition::DropLastingFeature, "a table keeps it for good"))?;
        if let Some(dependent) = features::dependents(known).find(|name| table.protocol.has(name)) {
            return Err(refuse(Condition::DropNeededFeature, &format!("{dependent} needs it")));
        }
        let has_constraints =
            table.metadata.configuration.keys().any(|key| key.starts_with(properties::CONSTRAINT_PREFIX));
        match (known, self.truncates_history) {
            ("checkConstraints", _) if has_constraints => {
                Err(refuse(Condition::DropUsedConstraints, "drop the constraints first"))
            }
            (PROTECTION, false) => Err(refuse(Condition::DropNeedsTruncation, "that needs TRUNCATE HISTORY")),
            (PROTECTION, true) | (_, false) => Ok(removable),
            _ if features::binds_readers(known) => Ok(removable),
            _ => Err(refuse(
                Condition::DropRefusesTruncation,
                "it takes no TRUNCATE HISTORY, as readers do not need it",
            )),
        }
    }

    fn lower_protocol(
        &self,
        environment: &Environment,
        transaction: &mut Transaction,
        base: &Arc<Snapshot>,
        feature: &str,
    ) -> Result<()> {
        let (mut kept, mut metadata) =
            (base.definition.protocol.features(), base.definition.metadata.clone());
        kept.remove(feature);
        let is_in_history = features::binds_readers(feature) && feature != "vacuumProtocolCheck";
        if self.truncates_history || is_in_history && !self.may_protect {
            self.clear_history(environment, base, feature)?;
        } else if is_in_history {
            // Readers without the feature start from this version's checkpoint, which must outlast the commits before it.
            kept.insert(PROTECTION);
            metadata.set_property(properties::PROTECTED_BEFORE, base.version + 1);
        }
        match feature {
            PROTECTION => drop(metadata.configuration.remove(properties::PROTECTED_BEFORE)),
            "columnMapping" => drop(metadata.configuration.remove(properties::COLUMN_MAPPING)),
            "domainMetadata" => {
                base.state.domains.keys().for_each(|domain| transaction.remove_domain(domain))
            }
            "rowTracking" => {
                metadata.configuration.remove(properties::ROW_TRACKING_SUSPENDED);
                base.state
                    .domains
                    .keys()
                    .filter(|name| *name == log::ROW_TRACKING_DOMAIN)
                    .for_each(|domain| transaction.remove_domain(domain));
            }
            _ => {}
        }
        redefine(transaction, base, Protocol::with_features(&kept), metadata)?;
        transaction.ask_for_checkpoint();
        Ok(())
    }

    /// Deletes the log up to a day ago if asked to, and fails if what is left still needs the feature.
    fn clear_history(&self, environment: &Environment, base: &Arc<Snapshot>, feature: &str) -> Result<()> {
        let metadata = &base.definition.metadata;
        let retention =
            metadata.duration_millis(properties::TRUNCATION_RETENTION)?.unwrap_or(properties::DAY_MILLIS);
        let wait = |condition: Condition| {
            log::write_checkpoint(
                environment,
                base,
                &log::CheckpointSettings { zone: "UTC".into(), ..Default::default() },
            )?;
            let hours = retention as f64 / 3_600e3;
            Err(condition.error(format!(
                "The table no longer uses {feature}, but its history does. It is kept for {hours} hours."
            )))
        };
        if self.has_stepped {
            return wait(Condition::DropMustWait);
        }
        if self.truncates_history {
            log::clean_up_until(environment, base, environment.host.now_millis() - retention)?;
        }
        let timeline = Timeline::read(environment, base.clone())?;
        if feature == PROTECTION {
            let is_protected = metadata
                .number(properties::PROTECTED_BEFORE)
                .is_some_and(|version| timeline.earliest() < version);
            return if is_protected { wait(Condition::DropProtectionMustWait) } else { Ok(()) };
        }
        let first = timeline.snapshot(timeline.earliest())?;
        let has_vector = |file: &Add| feature == "deletionVectors" && file.deletion_vector.is_some();
        let mut is_used =
            uses(feature, &first.definition.metadata) || !files(environment, &first, has_vector)?.is_empty();
        for commit in timeline.listing.commits.range(first.version + 1..).map(|(_, commit)| commit) {
            for action in commit_file::actions(environment, commit, Lines::All)? {
                let action = action?;
                is_used |= action.meta_data.is_some_and(|metadata| uses(feature, &metadata))
                    || action.add.as_ref().is_some_and(has_vector);
            }
        }
        if is_used { wait(Condition::DropUsedInHistory) } else { Ok(()) }
    }
}

fn uses(feature: &str, metadata: &Metadata) -> bool {
    match feature {
        "columnMapping" => !matches!(ColumnMapping::asked_by(metadata), Ok(ColumnMapping::None)),
        "deletionVectors" => metadata.flag(properties::DELETION_VECTORS) == Some(true),
        "v2Checkpoint" => metadata.property(properties::CHECKPOINT_POLICY) == Some("v2"),
        "typeWidening" | "typeWidening-preview" => forget_type_changes(&mut metadata.clone()).unwrap_or(true),
        _ => false,
    }
}

fn files(
    environment: &Environment,
    snapshot: &Arc<Snapshot>,
    test: impl Fn(&Add) -> bool,
) -> Result<Vec<Add>> {
    let mut files = Selection::with_statistics(environment, snapshot.clone())?.adds()?;
    files.retain(test);
    Ok(files)
}

fn redefine(
    transaction: &mut Transaction,
    base: &Snapshot,
    protocol: Protocol,
    metadata: Metadata,
) -> Result<()> {
    let table = Definition::new(base.root().to_owned(), protocol, metadata)?;
    transaction.impose(Redefined { table, clustering: base.state.clustering()? })
}

/// Whether the schema recorded any.
fn forget_type_changes(metadata: &mut Metadata) -> Result<bool> {
    fn forget(tree: &mut Value) -> usize {
        let own = tree
            .get_mut("metadata")
            .and_then(Value::as_object_mut)
            .and_then(|own| own.remove(schema::TYPE_CHANGES));
        let inner: usize = match tree {
            Value::Object(parts) => parts.values_mut().map(forget).sum(),
            Value::Array(parts) => parts.iter_mut().map(forget).sum(),
            _ => 0,
        };
        usize::from(own.is_some()) + inner
    }
    let mut tree = schema::parse_tree(metadata.schema_string.as_deref().unwrap_or_default())?;
    let had_changes = forget(&mut tree) > 0;
    if had_changes {
        metadata.schema_string = Some(tree.to_string());
    }
    Ok(had_changes)
}
