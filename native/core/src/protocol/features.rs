//! Table features: which ones a protocol has, and which of those we can read and write.

use std::collections::BTreeSet;

use super::Protocol;
use crate::error::unsupported;
use crate::{Condition, Result};

/// The features that each writer version below 7 adds to those before it.
const LEGACY_FEATURES: [(i32, &str); 7] = [
    (2, "appendOnly"),
    (2, "invariants"),
    (3, "checkConstraints"),
    (4, "changeDataFeed"),
    (4, "generatedColumns"),
    (5, "columnMapping"),
    (6, "identityColumns"),
];

const READER_FEATURES: [&str; 11] = [
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantShredding",
    "variantShredding-preview",
    "variantType",
    "variantType-preview",
];

/// Writer features beyond the legacy and reader ones whose rules our writes keep.
const WRITER_FEATURES: [&str; 2] = ["domainMetadata", "materializePartitionColumns"];

/// Features that delta-spark writes and we do not.
const UNBUILT_WRITER_FEATURES: [&str; 11] = [
    "allowColumnDefaults",
    "checkpointProtection",
    "clustering",
    "coordinatedCommits-preview",
    "icebergCompatV1",
    "icebergCompatV2",
    "icebergCompatV3",
    "icebergWriterCompatV1",
    "inCommitTimestamp",
    "rowTracking",
    "v2Checkpoint",
];

/// With these, the file system does not hold the newest commits.
const CATALOG_FEATURES: [&str; 2] = ["catalogManaged", "catalogOwned-preview"];

impl Protocol {
    /// The lowest protocol that has the features of a plain table and `extra`.
    pub fn with_features(extra: &BTreeSet<&str>) -> Self {
        let plain = Self {
            min_reader_version: 1,
            min_writer_version: 2,
            reader_features: None,
            writer_features: None,
        };
        let all: BTreeSet<_> = plain.features().union(extra).map(|name| name.to_string()).collect();
        if all.len() == plain.features().len() {
            return plain;
        }
        let for_readers: Vec<_> =
            all.iter().filter(|name| READER_FEATURES.contains(&name.as_str())).cloned().collect();
        Self {
            min_reader_version: if for_readers.is_empty() { 1 } else { 3 },
            min_writer_version: 7,
            reader_features: Some(for_readers).filter(|names| !names.is_empty()),
            writer_features: Some(all.into_iter().collect()),
        }
    }

    /// Every feature, whether listed or implied by a version.
    pub fn features(&self) -> BTreeSet<&str> {
        let listed = self.reader_features.iter().chain(&self.writer_features).flatten().map(String::as_str);
        let implied = LEGACY_FEATURES.iter().filter(|(since, name)| {
            (*since..7).contains(&self.min_writer_version)
                && (*name != "columnMapping" || self.min_reader_version > 1)
                || *name == "columnMapping" && self.min_reader_version == 2
        });
        listed.chain(implied.map(|(_, name)| *name)).collect()
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features().contains(feature)
    }

    pub fn check_readable(&self, location: &str) -> Result<()> {
        if self.min_reader_version > 3 {
            return Err(self.too_new(location));
        }
        if let Some(feature) = CATALOG_FEATURES.iter().find(|name| self.has(name)) {
            return Err(unsupported(format!(
                "tables managed by a catalog ({location} has the feature {feature})"
            )));
        }
        let listed = self.reader_features.iter().flatten().map(String::as_str);
        refuse_unknown(
            Condition::UnsupportedReadFeatures,
            location,
            listed.filter(|name| !READER_FEATURES.contains(name)),
        )
    }

    pub fn check_writable(&self, location: &str) -> Result<()> {
        if self.min_writer_version > 7 {
            return Err(self.too_new(location));
        }
        let features = self.features();
        let is_known = |name: &&str| {
            let legacy = LEGACY_FEATURES.iter().map(|(_, name)| name);
            legacy
                .chain(&READER_FEATURES)
                .chain(&WRITER_FEATURES)
                .chain(&UNBUILT_WRITER_FEATURES)
                .any(|known| known == name)
        };
        refuse_unknown(
            Condition::UnsupportedWriteFeatures,
            location,
            features.iter().copied().filter(|name| !is_known(name)),
        )?;
        match UNBUILT_WRITER_FEATURES.iter().find(|name| features.contains(*name)) {
            Some(feature) => Err(unsupported(format!("writing to tables with the feature {feature}"))),
            None => Ok(()),
        }
    }

    fn too_new(&self, location: &str) -> crate::Error {
        Condition::InvalidProtocolVersion.error(format!(
            "The table at {location} needs reader version {} and writer version {}. Ferrolake knows up to 3 and 7.",
            self.min_reader_version, self.min_writer_version
        ))
    }
}

fn refuse_unknown<'a>(
    condition: Condition,
    location: &str,
    unknown: impl Iterator<Item = &'a str>,
) -> Result<()> {
    match unknown.collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => Ok(()),
        names => {
            Err(condition
                .error(format!("The table at {location} needs features that Ferrolake lacks: {names}.")))
        }
    }
}
