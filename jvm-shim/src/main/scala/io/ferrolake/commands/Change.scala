package io.ferrolake.commands

import io.ferrolake.commands.upkeep.Optimize
import io.ferrolake.compat.SparkSession
import io.ferrolake.read.{Caches, LakeTable}
import io.ferrolake.table.Transaction
import io.ferrolake.table.settings.Options
import io.ferrolake.table.storage.Location

/** The transaction of a statement, with all that goes before and after it. */
object Change {

  /** Runs a transaction, unless the table has it already. Cached queries see its commit. */
  def apply[T](spark: SparkSession, root: Location, options: Options)(body: Transaction => T): Option[T] = {
    val (result, toCompact) = Transaction.run(spark, root, options) { transaction =>
      transaction.settings.refuseUnsupported("writes")
      // A bad value must fail the statement before its commit.
      val bySetting = transaction.settings.compactsAfterWrites
      val result = Option.when(transaction.isNewWrite())(body(transaction))
      transaction.releaseApplicationVersion()
      val compacts =
        transaction.hasCommitted && bySetting.getOrElse(transaction.table.optimizes("autoCompact"))
      (result, if (compacts) transaction.changedPartitions() else None)
    }
    toCompact.foreach(Optimize.afterWrite(spark, root, _))
    Caches.refresh(spark, root)
    result
  }

  /** For ALTER TABLE and upkeep, which no application version covers. */
  def of[T](table: LakeTable)(body: Transaction => T): T = {
    val result = Transaction.run(table.spark, table.writableRoot, Options.empty) { transaction =>
      if (transaction.base.isEmpty) throw table.root.missing
      body(transaction)
    }
    Caches.refresh(table.spark, table.root)
    result
  }
}
