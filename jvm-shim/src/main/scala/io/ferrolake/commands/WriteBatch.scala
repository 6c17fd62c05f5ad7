package io.ferrolake.commands

import io.ferrolake.bridge.Errors
import io.ferrolake.conf.Options
import io.ferrolake.log.Transaction
import io.ferrolake.storage.Location
import io.ferrolake.streaming.Batch
import io.ferrolake.write.{Alignment, Evolution}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.streaming.OutputMode
import org.apache.spark.sql.types.{NullType, StructType}

/** Commits one batch of a stream, unless the table has it already. The first may create the table. */
object WriteBatch {
  def apply(spark: SparkSession, root: Location, batch: Batch, options: Options, partitionBy: Seq[String],
      mode: OutputMode, rows: LogicalPlan): Unit =
    Change(spark, root, batch.once(options)) { transaction =>
      val replaced = if (mode == OutputMode.Complete) Replaced.Everything else Replaced.Nothing
      refuseTypes(transaction, rows.schema, replaced)
      Save.rows(transaction, replaced, partitionBy, Save.clusterBy(transaction), rows, Alignment.ByName)
      val totals = new Totals(transaction)
      transaction.commit(Batch.Operation, batch.parameters(mode),
        totals.written - "numFiles" ++ Map("numAddedFiles" -> totals("addedFiles"),
          "numRemovedFiles" -> totals("removedFiles")))
    }

  /** A stream may bring fewer types than an INSERT. */
  private def refuseTypes(transaction: Transaction, data: StructType, replaced: Replaced): Unit = {
    if (SparkInternals.contains(data) { case NullType => true })
      throw Errors("DELTA_NULL_SCHEMA_IN_STREAMING_WRITE", "A stream's column is VOID. Cast it to a type.")
    val replacesSchema =
      replaced == Replaced.Everything && transaction.options.flag("overwriteSchema").contains(true)
    if (transaction.base.nonEmpty && !replacesSchema)
      new Evolution(transaction.table, transaction.settings, Evolution.ImplicitCasts).schemaFor(data): Unit
  }
}
