package io.ferrolake.commands

import io.ferrolake.compat.{classic, SparkSession}
import org.apache.spark.sql
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.types.DataTypeUtils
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
  override def run(spark: sql.SparkSession): Seq[Row] = statement.run(classic(spark))
}
