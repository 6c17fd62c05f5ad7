package io.ferrolake.commands

import io.ferrolake.conf.Options
import io.ferrolake.write.Alignment
import org.apache.spark.sql.{Row, SaveMode}
import org.apache.spark.sql.catalyst.expressions.Literal
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, OverwriteByExpression, OverwritePartitionsDynamic, V2WriteCommand}
import org.apache.spark.sql.classic.SparkSession

/** INSERT, `insertInto`, `writeTo`, and `saveAsTable` in append mode. */
final class Insert(command: V2WriteCommand, options: Options) extends Statement {
  override def inputs: Seq[LogicalPlan] = Seq(command.query)

  override def run(spark: SparkSession): Seq[Row] = {
    Change(spark, Target.of(command.table).writableRoot, options) { transaction =>
      if (transaction.base.isEmpty) throw transaction.root.missing
      val replaced = command match {
        case overwrite: OverwriteByExpression if overwrite.deleteExpr != Literal.TrueLiteral =>
          Replaced.Where(overwrite.deleteExpr, overwrite.deleteExpr.sql, Some(command.table))
        case _: OverwriteByExpression
            if (Replaced.Selectors :+ "partitionOverwriteMode").forall(options.get(_).isEmpty) =>
          Replaced.Everything
        case _: OverwritePartitionsDynamic
            if Replaced.Selectors.forall(
              options.get(_).isEmpty) && transaction.settings.overwritesDynamically =>
          Replaced.WrittenPartitions
        case _: OverwriteByExpression | _: OverwritePartitionsDynamic => Replaced.byOverwrite(transaction)
        case _ => Replaced.Nothing
      }
      val write = new Write(transaction, replaced)
      val metrics =
        write.rows(command.query, if (command.isByName) Alignment.ByName else Alignment.ByPosition)
      write.commit(if (replaced == Replaced.Nothing) SaveMode.Append else SaveMode.Overwrite, Nil, metrics)
    }
    Nil
  }
}
