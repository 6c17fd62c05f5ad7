package io.ferrolake.commands.upkeep

import scala.annotation.tailrec
import scala.util.Using

import io.ferrolake.catalog.LakeTable
import io.ferrolake.commands.{Change, Statement}
import io.ferrolake.commands.alter.AlterTable
import io.ferrolake.log.{Definition, Redefinition, Transaction}
import io.ferrolake.read.FileQuery
import org.apache.spark.sql.Row
import org.apache.spark.sql.classic.SparkSession

/** Takes the steps that Rust names, each in a commit of its own. */
final class DropFeature(table: SparkSession => LakeTable, name: String, truncatesHistory: Boolean)
    extends Statement {
  override def run(spark: SparkSession): Seq[Row] = {
    step(table(spark), hasStepped = false)
    Nil
  }

  @tailrec private def step(lake: LakeTable, hasStepped: Boolean): Unit = {
    val kind = Change.of(lake) { transaction =>
      transaction.settings.refuseUnsupported("definitions")
      val next = transaction.nextStepToDrop(name, truncatesHistory, hasStepped)
      val kind = next.fieldNames.next()
      kind match {
        case "commit" | "last" => transaction.commitReport(next.get(kind))
        case "purge" => rewrite(transaction, Goal.Purge)
        case "rewriteAll" => rewrite(transaction, Goal.RewriteAll)
        case "unmap" =>
          AlterTable.unmap(transaction,
            Redefinition(Redefinition.Alter, properties = Map(Definition.ColumnMapping -> Some("none"))))
      }
      kind
    }
    if (kind != "last") step(lake, hasStepped = true)
  }

  private def rewrite(transaction: Transaction, goal: Goal): Unit =
    Using
      .resource(FileQuery(transaction.base.get, Nil, Nil).open(transaction.settings, withStatistics = true))(
        new Optimization(transaction, goal).run(_))
}
