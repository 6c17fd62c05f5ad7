//! Requests for OPTIMIZE: those of the driver in the order of its steps, and then those of its tasks.

use ferrolake_core::Result;
use ferrolake_core::commands::{Curve, CurveReader, Optimization, OptimizeSpec, Part, Report, Sample};
use ferrolake_core::scan::Selection;
use ferrolake_core::transaction::Transaction;
use ferrolake_core::write::{RewriteSpec, Rewriter, TaskOutput};
use schemars::JsonSchema;
use serde::Serialize;

use crate::batches::Sender;
use crate::wire::{Call, Encoded, Handle, Packed, requests};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OptimizationPlan {
    /// One for each task that reads.
    parts: Vec<Packed<Part>>,
    /// The curve of each part. None at all if rows are not to be ordered.
    curves: Vec<u32>,
    /// How many tasks write ordered rows.
    writers: u32,
    must_encode: bool,
    handle: Handle<Optimization>,
}

requests!(
    fn optimize(call: &mut Call, this: Handle<Selection>, spec: OptimizeSpec) -> Result<OptimizationPlan> {
        let plan = this.with(|files| Optimization::new(call.environment, files, spec))?;
        Ok(OptimizationPlan {
            parts: plan.parts().iter().map(|(_, part)| call.pack(part)).collect::<Result<_>>()?,
            curves: plan.parts().iter().filter(|_| plan.is_ordered()).map(|(bin, _)| *bin as u32).collect(),
            writers: plan.writers() as u32,
            must_encode: plan.must_encode(),
            handle: Handle::open(plan),
        })
    }

    fn accept_sample(
        call: &mut Call,
        this: Handle<Optimization>,
        task: u32,
        found: Packed<Sample>,
    ) -> Result<()> {
        let found = call.unpack(&found)?;
        this.map(|plan| plan.accept_sample(task as usize, found))
    }

    fn curves(call: &mut Call, this: Handle<Optimization>) -> Result<Vec<Packed<Curve>>> {
        this.with(|plan| call.pack_each(plan.curves()))
    }

    fn accept_piece(
        call: &mut Call,
        this: Handle<Optimization>,
        task: u32,
        output: Packed<TaskOutput>,
    ) -> Result<()> {
        let output = call.unpack(&output)?;
        this.map(|plan| plan.accept_piece(task as usize, output))
    }

    /// The tasks that make one file of several pieces.
    fn joins(
        call: &mut Call,
        this: Handle<Optimization>,
        transaction: Handle<Transaction>,
    ) -> Result<Vec<Packed<Part>>> {
        call.pack_each(this.with(|plan| transaction.map(|transaction| plan.joins(transaction)))?)
    }

    fn accept_join(
        call: &mut Call,
        this: Handle<Optimization>,
        task: u32,
        output: Packed<TaskOutput>,
    ) -> Result<()> {
        let output = call.unpack(&output)?;
        this.map(|plan| plan.accept_join(task as usize, output))
    }

    fn finish(_: &mut Call, this: Handle<Optimization>, transaction: Handle<Transaction>) -> Result<Report> {
        this.with(|plan| transaction.with(|transaction| plan.finish(transaction)))
    }

    /// Row groups of at least `good_bytes` are copied as they are.
    fn compact(
        call: &mut Call,
        spec: Encoded<RewriteSpec>,
        task: u32,
        part: Packed<Part>,
        good_bytes: u64,
    ) -> Result<Packed<TaskOutput>> {
        let mut rewriter = Rewriter::new(call.environment, spec.0, task, Vec::new())?;
        call.unpack(&part)?.files.into_iter().try_for_each(|file| rewriter.compact(file, good_bytes))?;
        call.pack(&rewriter.finish()?)
    }

    fn sample(call: &mut Call, spec: Encoded<RewriteSpec>, part: Packed<Part>) -> Result<Packed<Sample>> {
        call.pack(&call.unpack(&part)?.sample(call.environment, &spec.0)?)
    }

    /// The rows of a part, each followed by its writer and its position on the curve.
    fn read_along_curve(
        call: &mut Call,
        spec: Encoded<RewriteSpec>,
        part: Packed<Part>,
        curve: Packed<Curve>,
    ) -> Result<Handle<Sender>> {
        let reader = CurveReader::new(call.environment, &spec.0, call.unpack(&part)?, call.unpack(&curve)?)?;
        Ok(Handle::open(Sender::along_curve(reader)))
    }
);
