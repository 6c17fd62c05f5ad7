package io.ferrolake.commands

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Project, Statistics}
import org.apache.spark.sql.catalyst.util.TypeUtils
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.types._
import org.apache.spark.storage.StorageLevel

/** The source of a MERGE, computed once and kept on the executors, so that every pass sees the same rows.
  * If an executor that holds some is lost, the MERGE fails and commits nothing.
  *
  * @param keys pairs of a target and a source expression that ON says are equal
  */
private[commands] final class MergeSource(spark: SparkSession, source: LogicalPlan, needed: AttributeSet,
    keys: Seq[(Expression, Expression)])
    extends AutoCloseable {
  import MergeSource._

  private val ranged = keys.filter(key => isRanged(key._2.dataType))
  private val marker = Alias(Literal.TrueLiteral, "_ferrolake_source")()
  private val execution =
    spark.sessionState.executePlan(
      Project(Scope.named(ranged.map(_._2)) ++ source.output.filter(needed.contains) :+ marker, source))

  private val (frozen, profile) = SQLExecution.withNewExecutionId(execution, Some("Ferrolake MERGE source")) {
    val unsafe = execution.analyzed.output.map(_.dataType).toArray
    val rows = execution.executedPlan
      .execute()
      .mapPartitions(copies(unsafe))
      .persist(StorageLevel.MEMORY_AND_DISK)
      .localCheckpoint()
    val types = ranged.map(_._2.dataType)
    try
      (rows,
        spark.sparkContext.runJob(rows, profileOf(types)).foldLeft(Profile.empty(types))(_.add(_, types)))
    catch {
      case error: Throwable =>
        SparkInternals.drop(rows)
        throw error
    }
  }

  def rows: Long = profile.rows
  def bytes: Long = profile.bytes

  /** Null where an outer join found no source row. */
  def present: Attribute = marker.toAttribute

  val plan: LogicalPlan =
    SparkInternals.planOf(spark, execution.analyzed.output, frozen, Statistics(bytes, Some(rows)))

  /** Conditions that every target row with a match meets. */
  def keyRanges: Seq[Expression] = Literal(rows > 0) +: ranged.zip(profile.ranges).flatMap {
    case ((key, _), Some((min, max))) =>
      Seq(GreaterThanOrEqual(key, Literal(min, key.dataType)),
        LessThanOrEqual(key, Literal(max, key.dataType)))
    case (_, None) => Seq(Literal.FalseLiteral)
  }

  override def close(): Unit = SparkInternals.drop(frozen)
}

private object MergeSource {
  private def isRanged(dataType: DataType): Boolean = dataType match {
    case _: NumericType | StringType | BinaryType | BooleanType | DateType | TimestampType |
        TimestampNTZType =>
      true
    case _ => false
  }

  private def copies(types: Array[DataType]): Iterator[InternalRow] => Iterator[InternalRow] = { rows =>
    lazy val toUnsafe = UnsafeProjection.create(types)
    rows.map {
      case row: UnsafeRow => row.copy()
      case row => toUnsafe(row).copy()
    }
  }

  private final case class Profile(rows: Long, bytes: Long, ranges: Seq[Option[(Any, Any)]]) {
    def add(other: Profile, types: Seq[DataType]): Profile =
      Profile(rows + other.rows, bytes + other.bytes,
        ranges.lazyZip(other.ranges).lazyZip(types).map { (left, right, dataType) =>
          val ends = (left ++ right).flatMap { case (min, max) => Seq(min, max) }
          val order = TypeUtils.getInterpretedOrdering(dataType)
          ends.minOption(order).zip(ends.maxOption(order))
        })
  }

  private object Profile {
    def empty(types: Seq[DataType]): Profile = Profile(0, 0, types.map(_ => None))
  }

  /** The keys lead each row. */
  private def profileOf(types: Seq[DataType]): Iterator[InternalRow] => Profile =
    _.grouped(4096).foldLeft(Profile.empty(types)) { (total, rows) =>
      val ranges = types.zipWithIndex.map { case (dataType, at) =>
        val (values, order) =
          (rows.map(_.get(at, dataType)).filter(_ != null), TypeUtils.getInterpretedOrdering(dataType))
        values.minOption(order).zip(values.maxOption(order))
      }
      total.add(Profile(rows.size.toLong, rows.map(_.asInstanceOf[UnsafeRow].getSizeInBytes.toLong).sum,
        ranges), types)
    }
}
