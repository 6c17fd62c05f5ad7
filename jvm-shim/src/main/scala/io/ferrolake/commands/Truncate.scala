package io.ferrolake.commands

import io.ferrolake.compat.SparkSession
import io.ferrolake.read.LakeTable
import io.ferrolake.table.settings.Options
import org.apache.spark.sql.Row

final class Truncate(table: LakeTable) extends Statement {
  override def run(spark: SparkSession): Seq[Row] = {
    Change(spark, table.writableRoot, Options.empty) { transaction =>
      val watch = new Stopwatch
      transaction.checkRemovable()
      transaction.removeAll()
      transaction.commit("TRUNCATE", Map.empty,
        Map("numRemovedFiles" -> transaction.totals().removedFiles, "executionTimeMs" -> watch.millis))
    }
    Nil
  }
}
