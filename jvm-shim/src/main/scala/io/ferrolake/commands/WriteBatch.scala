package io.ferrolake.commands

import io.ferrolake.conf.Options
import io.ferrolake.storage.Location
import io.ferrolake.streaming.Batch
import io.ferrolake.write.Alignment
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.streaming.OutputMode

/** Commits one batch of a stream, unless the table has it already. The first may create the table. */
object WriteBatch {
  def apply(spark: SparkSession, root: Location, batch: Batch, options: Options, partitionBy: Seq[String],
      mode: OutputMode, rows: LogicalPlan): Unit =
    Change(spark, root, batch.once(options)) { transaction =>
      val replaced = if (mode == OutputMode.Complete) Replaced.Everything else Replaced.Nothing
      Save.rows(transaction, replaced, partitionBy, Save.clusterBy(transaction), rows, Alignment.ByName)
      val totals = new Totals(transaction)
      transaction.commit(Batch.Operation, batch.parameters(mode),
        totals.written - "numFiles" ++ Map("numAddedFiles" -> totals("addedFiles"),
          "numRemovedFiles" -> totals("removedFiles")))
    }
}
