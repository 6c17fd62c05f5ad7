package io.ferrolake.compat

import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.ferrolake.Sessions
import org.apache.spark.sql.internal.SQLConf

/** Finds the batches behind a plan's rows, so that a write can take them as they are. */
object ColumnarSource {

  /** The columnar plan under one that only turns its batches to rows, and the columns that it takes. */
  def of(plan: SparkPlan): Option[(SparkPlan, Seq[Int])] = plan match {
    case WholeStageCodegenExec(child) => of(child)
    case ColumnarToRowExec(InputAdapter(source)) => Some(whole(source))
    case ColumnarToRowExec(source) => Some(whole(source))
    case scan: FileSourceScanExec if WholeStageCodegenExec.isTooManyFields(scan.conf, scan.schema) =>
      val relation = scan.relation
      Option
        .when(relation.fileFormat.supportBatch(relation.sparkSession, scan.schema))(ofAnyWidth(scan))
        .filter(_.supportsColumnar)
        .map(whole)
    case ProjectExec(columns, child) =>
      val picks = columns.map {
        case Alias(column: Attribute, _) => child.output.indexWhere(_.exprId == column.exprId)
        case column => child.output.indexWhere(_.exprId == column.exprId)
      }
      if (picks.contains(-1)) None else of(child).map { case (source, inner) => (source, picks.map(inner)) }
    case _ => None
  }

  private def whole(source: SparkPlan) = (source, source.output.indices)

  /** Spark turns wide batches to rows for the sake of its generated code, which a write does not run. */
  private def ofAnyWidth(scan: FileSourceScanExec): SparkPlan = {
    val session = Sessions.copyOf(classic(scan.relation.sparkSession))
    session.conf.set(SQLConf.WHOLESTAGE_MAX_NUM_FIELDS.key, Int.MaxValue.toLong)
    scan.copy(relation = scan.relation.copy()(session))
  }
}
