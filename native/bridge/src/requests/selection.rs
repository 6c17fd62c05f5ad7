//! Requests on the files that a query needs.

use ferrolake_core::commands::{Optimization, OptimizeSpec};
use ferrolake_core::protocol::actions::StringMap;
use ferrolake_core::scan::{Packing, Selection};
use ferrolake_core::{Environment, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Attach, bytes};
use crate::batches::Sender;
use crate::handles;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request {
    Summary {},
    Partitions {},
    RetainPartitions { keep: Vec<bool>, test: i64 },
    Limit { rows: u64 },
    Extreme { column: Vec<String>, is_max: bool },
    Tasks(Packing),
    Paths {},
    RetainPartitionsOf { partitions: Vec<StringMap> },
    Optimize(OptimizeSpec),
}

impl Request {
    pub fn answer(
        self,
        environment: &Environment,
        selection: &mut Selection,
        attach: Attach,
    ) -> Result<Value> {
        Ok(match self {
            Self::Summary {} => json!(selection.summary()),
            Self::Partitions {} => {
                let (rows, columns) = selection.partitions()?;
                handles::open(Sender::of_batch(rows, columns)).into()
            }
            Self::RetainPartitions { keep, test } => {
                selection.partition_test = Some(test);
                selection.retain_partitions(&keep)?.into()
            }
            Self::RetainPartitionsOf { partitions } => {
                selection.retain_partitions_of(partitions.iter())?.into()
            }
            Self::Optimize(spec) => {
                let plan = Optimization::new(environment, selection, spec)?;
                plan.parts().iter().try_for_each(|(_, part)| attach(bytes(part)))?;
                let curves: Vec<_> =
                    plan.parts().iter().map(|(curve, _)| *curve).filter(|_| plan.is_ordered()).collect();
                json!({"curves": curves, "writers": plan.writers(), "mustEncode": plan.must_encode(), "handle": handles::open(plan)})
            }
            Self::Limit { rows } => selection.limit(rows)?.into(),
            Self::Extreme { column, is_max } => selection
                .extreme(&column, is_max)?
                .map(|value| handles::open(Sender::of_batch(1, vec![value])))
                .into(),
            Self::Tasks(packing) => selection.tasks(&packing, &mut |units| attach(bytes(&units)))?.into(),
            Self::Paths {} => {
                let root = selection.snapshot.root();
                let path = |(batch, row): (&ferrolake_core::log::FileBatch, _)| {
                    ferrolake_core::storage::paths::resolve(root, batch.path(row))
                };
                selection.files().map(path).collect()
            }
        })
    }
}
