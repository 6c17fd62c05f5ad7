package io.ferrolake.commands

import io.ferrolake.catalog.LakeTable
import io.ferrolake.commands.upkeep.Optimize
import io.ferrolake.conf.Options
import io.ferrolake.log.Transaction
import io.ferrolake.read.Caches
import io.ferrolake.storage.Location
import org.apache.spark.sql
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.execution.command.LeafRunnableCommand
import org.apache.spark.sql.types.StructType

/** A statement that Spark runs once, on the driver. */
trait Statement {
  def resultSchema: StructType = new StructType

  /** What EXPLAIN shows below it. */
  def inputs: Seq[LogicalPlan] = Nil
  def run(spark: SparkSession): Seq[Row]

  final def plan: LogicalPlan = LakeCommand(this, DataTypeUtils.toAttributes(resultSchema))
}

/** Hides a statement's expressions from the analyzer: they are resolved against the version that it changes. */
final case class LakeCommand(statement: Statement, override val output: Seq[Attribute])
    extends LeafRunnableCommand {
  override def nodeName: String = s"Ferrolake${statement.getClass.getSimpleName}"
  override def argString(maxFields: Int): String = ""
  override def innerChildren: Seq[LogicalPlan] = statement.inputs
  override def run(spark: sql.SparkSession): Seq[Row] = statement.run(spark.asInstanceOf[SparkSession])
}

private[commands] object Change {

  /** Runs a transaction, unless the table has it already. Cached queries see its commit. */
  def apply[T](spark: SparkSession, root: Location, options: Options)(body: Transaction => T): Option[T] = {
    val (result, toCompact) = Transaction.run(spark, root, options) { transaction =>
      transaction.settings.refuseUnsupported("writes")
      // A bad value must fail the statement before its commit.
      val bySetting = transaction.settings.compactsAfterWrites
      val result = Option.when(transaction.claimApplicationVersion())(body(transaction))
      transaction.releaseApplicationVersion()
      val compacts =
        transaction.hasCommitted && bySetting.getOrElse(transaction.table.optimizes("autoCompact"))
      (result, Option.when(compacts)(transaction.changedPartitions).filterNot(_.isEmpty))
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
