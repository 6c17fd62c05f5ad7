package io.ferrolake.commands

import io.ferrolake.catalog.LakeTable
import io.ferrolake.conf.Options
import org.apache.spark.sql.Row
import org.apache.spark.sql.classic.SparkSession

final class Truncate(table: LakeTable) extends Statement {
  override def run(spark: SparkSession): Seq[Row] = {
    Change(spark, table.writableRoot, Options.empty) { transaction =>
      val watch = new Stopwatch
      transaction.checkRemovable()
      transaction.removeAll()
      transaction.commit("TRUNCATE", Map.empty,
        Map("numRemovedFiles" -> new Totals(transaction)("removedFiles"), "executionTimeMs" -> watch.millis))
    }
    Nil
  }
}
