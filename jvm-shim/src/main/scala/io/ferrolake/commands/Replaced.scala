package io.ferrolake.commands

import java.util.Locale

import io.ferrolake.bridge.{Condition, Errors}
import io.ferrolake.table.Transaction
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.parser.ParseException
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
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

  /** The rows that some new row matches, by the option `replaceOn` or `replaceUsing`. */
  final case class Matching(option: String, text: String) extends Replaced

  private[commands] val Selectors: Seq[String] = Seq("replaceOn", "replaceUsing", "replaceWhere")

  /** What an overwrite means under its options and the session's settings. */
  private[commands] def byOverwrite(transaction: Transaction): Replaced = {
    val (state, options) = (transaction.spark.sessionState, transaction.options)
    val isDynamic = options.parsed("partitionOverwriteMode", "must be static or dynamic") { mode =>
      Map("static" -> false, "dynamic" -> true).get(mode.toLowerCase(Locale.ROOT))
    }
    if (options.flag("useNullIntolerantEqualityWithDPO").contains(true))
      throw Errors.unsupported("The option useNullIntolerantEqualityWithDPO")
    val matching = Selectors.take(2).flatMap(option => options.get(option).map(Matching(option, _)))
    (matching, options.get("replaceWhere")) match {
      case (Seq(_, _), _) =>
        throw Condition.IncompatibleOptions("replaceOn cannot be combined with replaceUsing.")
      case (Seq(by), Some(_)) =>
        throw Condition.MatchingWithReplaceWhere(s"${by.option} cannot be combined with replaceWhere.")
      case (Seq(by), _) if isDynamic.contains(true) =>
        throw Condition.MatchingWithDynamic(
          s"${by.option} cannot be combined with partitionOverwriteMode=dynamic.")
      case (Seq(by), _) => by
      case (_, Some(_)) if isDynamic.contains(true) =>
        throw Condition.ReplaceWhereWithDynamic(
          "replaceWhere cannot be combined with partitionOverwriteMode=dynamic.")
      case (_, Some(text)) =>
        try Where(state.sqlParser.parseExpression(text), text)
        catch {
          case error: ParseException =>
            throw Condition.UnparsedPredicate(s"replaceWhere is no condition. ${error.getMessage}")
        }
      case _ if !transaction.settings.overwritesDynamically =>
        if (isDynamic.contains(true))
          throw Condition.DynamicOverwriteOff("Dynamic partition overwrite is switched off in the session.")
        Everything
      case _ =>
        val byDefault = state.conf.partitionOverwriteMode == SQLConf.PartitionOverwriteMode.DYNAMIC
        if (isDynamic.getOrElse(byDefault)) WrittenPartitions else Everything
    }
  }
}
