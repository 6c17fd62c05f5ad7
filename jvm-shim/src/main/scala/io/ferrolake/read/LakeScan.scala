package io.ferrolake.read

import java.util.OptionalLong
import java.util.concurrent.atomic.AtomicReference

import io.ferrolake.bridge.wire.{Summary, Units}
import io.ferrolake.table.Definition
import io.ferrolake.table.settings.{Options, Settings}
import org.apache.spark.sql.catalyst.expressions.{And, AttributeReference, Expression, ExprId, GreaterThanOrEqual, InSet, LessThanOrEqual, Literal}
import org.apache.spark.sql.catalyst.util.TypeUtils
import org.apache.spark.sql.connector.expressions.{Literal => Key, NamedReference}
import org.apache.spark.sql.connector.expressions.filter.Predicate
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.read.{Batch, Statistics, SupportsReportStatistics, SupportsRuntimeV2Filtering}
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream
import org.apache.spark.sql.ferrolake.Connectors
import org.apache.spark.sql.types.StructType

/** A scan of one version of a table.
  *
  * @param reading the definition that its files are read with
  * @param takesKeys whether a join's keys narrow it. They must not narrow a scan that other nodes of the plan read too.
  * @param origin the scan that it is a copy of, which has the same files
  */
final class LakeScan(table: LakeTable, reading: Definition, val query: FileQuery, columns: StructType,
    private val limit: Option[Int], options: Options, val takesKeys: Boolean = false,
    val work: Option[ScanWork] = None, origin: Option[LakeScan] = None)
    extends NativeScan(table.spark, reading, columns, options, work) with SupportsReportStatistics
    with SupportsRuntimeV2Filtering {
  private val spark = table.spark
  private val settings = new Settings(spark)

  /** A stream plans its own files, so the figures of the whole table are neither true nor worth their cost. */
  @volatile private var isStream = false

  /** They apply only to the batch that is asked for next. */
  private val joinKeys = new AtomicReference[Seq[Expression]](Nil)
  private lazy val planned: (Summary, Seq[Units]) = origin.fold(plan(query))(_.planned)
  @volatile private var narrowed = Option.empty[Summary]

  def takingKeys: LakeScan = copy(columns, takesKeys = true, work)
  def withColumns(columns: StructType, work: Option[ScanWork] = None): LakeScan =
    copy(columns, takesKeys, work)
  def ignoresFiles: Boolean = IgnoredFiles.of(spark, options) != IgnoredFiles.None

  private def copy(columns: StructType, takesKeys: Boolean, work: Option[ScanWork]) =
    new LakeScan(table, reading, query, columns, limit, options, takesKeys, work, Some(this))

  private def plan(query: FileQuery) = query.select(settings) { files =>
    limit.foreach(rows => files.limit(rows.toLong))
    (files.summary(), files.tasks(settings.scanPacking(table.root.isLocal)))
  }

  override def toBatch: Batch = joinKeys.getAndSet(Nil) match {
    case Nil => batch(identity, query.filter, planned._2)
    case keys =>
      val narrower = query.copy(hints = query.hints ++ keys)
      val (summary, tasks) = plan(narrower)
      narrowed = Some(summary)
      batch(keys, narrower.filter, tasks)
  }

  override def toMicroBatchStream(checkpoint: String): MicroBatchStream = {
    isStream = true
    table.streams.get.open(table, options, checkpoint)
  }

  override def filterAttributes: Array[NamedReference] =
    columns.names
      .filter(_ => settings.pushesDown && (reading eq query.snapshot.table))
      .map(Connectors.reference)

  override def filter(predicates: Array[Predicate]): Unit = joinKeys.set(for {
    in <- predicates.toSeq if takesKeys && in.name == "IN"
    Array(name) <- in.children.headOption.collect { case reference: NamedReference => reference.fieldNames }
    column <- columns.find(column => spark.sessionState.conf.resolver(column.name, name))
    values = in.children.tail.collect {
      case key: Key[_] if key.dataType == column.dataType => key.value: Any
    }
    if values.length == in.children.length - 1
  } yield LakeScan.oneOf(AttributeReference(column.name, column.dataType)(), values.filter(_ != null)))

  override def estimateStatistics: Statistics = new Statistics {
    private lazy val summary = planned._1

    /** As for Spark's file scans: the share of the files' bytes that the columns would take in a row. */
    override def sizeInBytes: OptionalLong = if (isStream) OptionalLong.empty
    else {
      val share = (8.0 + columns.defaultSize) / (8.0 + query.snapshot.table.schema.defaultSize)
      OptionalLong.of(
        (summary.bytes * share.min(1) * spark.sessionState.conf.fileCompressionFactor).ceil.toLong)
    }

    override def numRows: OptionalLong =
      if (isStream) OptionalLong.empty else summary.rows.fold(OptionalLong.empty)(OptionalLong.of)
  }

  override def reportDriverMetrics: Array[CustomTaskMetric] =
    if (isStream) Array.empty else ScanMetrics.ofPlan(narrowed.getOrElse(planned._1))

  override def description: String = s"Ferrolake version ${query.snapshot.version}, PartitionFilters: " +
    s"${query.exact.mkString("[", ", ", "]")}, DataFilters: ${query.hints.mkString("[", ", ", "]")}, " +
    s"${work.fold("")(_.description)}ReadSchema: ${columns.catalogString}"

  /** Equal scans let Spark reuse exchanges and subqueries. */
  private lazy val identity = (rowsRead, spec, takesKeys)

  /** Equal for scans that differ only in their columns. */
  lazy val rowsRead: Any = {
    def byName(conditions: Seq[Expression]) = conditions
      .map(_.transform { case column: AttributeReference =>
        column.withExprId(ExprId(query.snapshot.table.schema.names.indexOf(column.name).toLong))
      }.canonicalized)
      .toSet
    (query.snapshot.table.location, query.snapshot.table.id, query.snapshot.version, byName(query.exact),
      byName(query.hints), limit, ignoresFiles)
  }

  override def equals(other: Any): Boolean = other match {
    case scan: LakeScan => identity == scan.identity
    case _ => false
  }

  override def hashCode: Int = identity.hashCode
}

private object LakeScan {

  /** Every task gets the keys, so beyond this many only their range is used. */
  private val MaxJoinKeys = 20000

  private def oneOf(column: Expression, keys: Array[Any]): Expression =
    if (keys.length <= MaxJoinKeys) InSet(column, keys.toSet)
    else {
      val order = TypeUtils.getInterpretedOrdering(column.dataType)
      And(GreaterThanOrEqual(column, Literal(keys.min(order), column.dataType)),
        LessThanOrEqual(column, Literal(keys.max(order), column.dataType)))
    }
}
