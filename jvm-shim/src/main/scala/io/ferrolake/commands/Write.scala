package io.ferrolake.commands

import java.util.Locale

import io.ferrolake.bridge.{Errors, Json}
import io.ferrolake.catalog.LakeTable
import io.ferrolake.log.Transaction
import io.ferrolake.write.{Alignment, Jobs, RowCheck}
import org.apache.spark.sql.SaveMode
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeMap, Expression, Literal}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Project}
import org.apache.spark.sql.internal.SQLConf

/** What new rows take the place of. */
sealed trait Replaced

object Replaced {
  case object Nothing extends Replaced
  case object Everything extends Replaced
  case object WrittenPartitions extends Replaced

  /** @param table the plan whose columns a resolved condition names */
  final case class Where(condition: Expression, text: String, table: Option[LogicalPlan] = None)
      extends Replaced

  /** What an overwrite means under its options and the session's settings. */
  private[commands] def byOverwrite(transaction: Transaction): Replaced = {
    val state = transaction.spark.sessionState
    val isDynamic = transaction.options.parsed("partitionOverwriteMode", "must be static or dynamic") {
      mode =>
        Map("static" -> false, "dynamic" -> true).get(mode.toLowerCase(Locale.ROOT))
    }
    transaction.options.get("replaceWhere") match {
      case Some(_) if isDynamic.contains(true) =>
        throw Errors("DELTA_REPLACE_WHERE_WITH_DYNAMIC_PARTITION_OVERWRITE",
          "replaceWhere cannot be combined with partitionOverwriteMode=dynamic.")
      case Some(text) => Where(state.sqlParser.parseExpression(text), text)
      case None
          if isDynamic.getOrElse(
            state.conf.partitionOverwriteMode == SQLConf.PartitionOverwriteMode.DYNAMIC) =>
        WrittenPartitions
      case None => Everything
    }
  }
}

/** Adds a query's rows to a table: the part that every kind of write shares. */
private[commands] final class Write(transaction: Transaction, replaced: Replaced) {
  private val (spark, options) = (transaction.spark, transaction.options)

  Seq("replaceOn", "replaceUsing")
    .filter(options.get(_).nonEmpty)
    .foreach(name => throw Errors.unsupported(s"The option $name"))
  if (options.flag("dataChange").contains(false)) throw Errors.unsupported("The option dataChange=false")

  /** Returns the commit's metrics. */
  def rows(query: LogicalPlan, style: Alignment.Style): Map[String, Long] = {
    val evolves =
      options.flag("mergeSchema").getOrElse(transaction.settings.deltaFlag("schema.autoMerge.enabled", false))
    val analyzed = spark.sessionState.executePlan(query).analyzed
    val aligned = Project(new Alignment(style, evolves, spark.sessionState.conf).row(analyzed.output,
      transaction.table.schema), analyzed)
    if (replaced != Replaced.Nothing) transaction.checkRemovable()
    val jobs = new Jobs(transaction)
    replaced match {
      case where: Replaced.Where => replace(where, aligned, jobs)
      case Replaced.Nothing =>
        jobs.write(aligned)
        new Totals(transaction).written
      case _ =>
        jobs.write(aligned)
        if (replaced == Replaced.WrittenPartitions && transaction.table.partitionSchema.nonEmpty)
          transaction.removeWrittenPartitions()
        else transaction.removeAll()
        val totals = new Totals(transaction)
        totals.written ++ totals.removed
    }
  }

  def commit(mode: SaveMode, partitionBy: Seq[String], metrics: Map[String, Long]): Unit = {
    val flags = Seq("canMergeSchema" -> "mergeSchema", "canOverwriteSchema" -> "overwriteSchema")
      .collect { case (parameter, option) if options.flag(option).contains(true) => parameter -> "true" }
    val scope = Some(replaced).collect {
      case where: Replaced.Where => "predicate" -> where.text
      case Replaced.WrittenPartitions => "isDynamicPartitionOverwrite" -> "true"
    }
    transaction.commit("WRITE",
      Map("mode" -> mode.name, "partitionBy" -> Json.text(partitionBy)) ++ flags ++ scope, metrics)
  }

  private def replace(where: Replaced.Where, aligned: LogicalPlan, jobs: Jobs): Map[String, Long] = {
    val target = transaction.base.map(_ =>
      new Target(transaction, where.table.getOrElse(LakeTable(transaction.root)(spark, None).relation)))
    val columns = target.fold(aligned.output)(_.columns)
    val resolved = new Scope(spark, columns).condition(where.condition, "replaceWhere")
    val condition = Scope.atOneTime(Seq(resolved))._1(resolved)
    val newColumns = AttributeMap(columns.zip(aligned.output))
    val onNewRows = condition.transform { case column: Attribute => newColumns.getOrElse(column, column) }
    val checked =
      if (!transaction.settings.deltaFlag("replaceWhere.constraintCheck.enabled", true)) aligned
      else
        RowCheck(aligned, onNewRows, "DELTA_REPLACE_WHERE_MISMATCH",
          s"A new row does not match replaceWhere '${where.text}'.")
    val deleted = target.flatMap(Delete.rows(transaction, _, condition, new Stopwatch))
    // Once a commit has change files, readers of the feed see nothing else of it.
    target.filter(_ => new Totals(transaction)("changeFiles") > 0).fold(jobs.write(checked)) { target =>
      val changes = new RowChanges(transaction, target,
        Seq(Effect(Effect.Insert, checked.output.zipWithIndex.map(_.swap).toMap)))
      changes(changes.ofNew(checked, Literal(0)), Nil)
    }
    val totals = new Totals(transaction)
    totals.written ++ totals.removed ++ totals.copied ++ deleted.map("numDeletedRows" -> _)
  }
}
