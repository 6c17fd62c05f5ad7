package io.ferrolake.commands

import java.util.Locale

import io.ferrolake.bridge.Errors
import io.ferrolake.log.Transaction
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
        throw Errors("DELTA_INCOMPATIBLE_DATAFRAME_OPTIONS",
          "replaceOn cannot be combined with replaceUsing.")
      case (Seq(by), Some(_)) =>
        throw Errors("DELTA_OVERWRITE_BY_FILTER_INCOMPATIBLE_REPLACE_ON_OR_USING",
          s"${by.option} cannot be combined with replaceWhere.")
      case (Seq(by), _) if isDynamic.contains(true) =>
        throw Errors("DELTA_DYNAMIC_PARTITION_OVERWRITE_INCOMPATIBLE_REPLACE_ON_OR_USING",
          s"${by.option} cannot be combined with partitionOverwriteMode=dynamic.")
      case (Seq(by), _) => by
      case (_, Some(_)) if isDynamic.contains(true) =>
        throw Errors("DELTA_REPLACE_WHERE_WITH_DYNAMIC_PARTITION_OVERWRITE",
          "replaceWhere cannot be combined with partitionOverwriteMode=dynamic.")
      case (_, Some(text)) =>
        try Where(state.sqlParser.parseExpression(text), text)
        catch {
          case error: ParseException =>
            throw Errors("DELTA_FAILED_RECOGNIZE_PREDICATE",
              s"replaceWhere is no condition. ${error.getMessage}")
        }
      case _ if !transaction.settings.overwritesDynamically =>
        if (isDynamic.contains(true))
          throw Errors("DELTA_DYNAMIC_PARTITION_OVERWRITE_DISABLED",
            "Dynamic partition overwrite is switched off in the session.")
        Everything
      case _ =>
        val byDefault = state.conf.partitionOverwriteMode == SQLConf.PartitionOverwriteMode.DYNAMIC
        if (isDynamic.getOrElse(byDefault)) WrittenPartitions else Everything
    }
  }
}
