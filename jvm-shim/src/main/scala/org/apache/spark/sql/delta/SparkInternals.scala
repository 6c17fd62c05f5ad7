package org.apache.spark.sql.delta

import scala.util.Try

import org.apache.spark.{SparkContext, SparkEnv, TaskContext, TaskKilledException}
import org.apache.spark.rdd.{InputFileBlockHolder, RDD}
import org.apache.spark.sql.{AnalysisException, Column, DataFrame}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.catalog.CatalogTable
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Statistics}
import org.apache.spark.sql.catalyst.util.CharVarcharUtils
import org.apache.spark.sql.classic.{Dataset, SparkSession}
import org.apache.spark.sql.connector.catalog
import org.apache.spark.sql.connector.catalog.{CatalogV2Util, Table, V1Table}
import org.apache.spark.sql.connector.expressions.{ClusterByTransform, FieldReference, NamedReference, Transform}
import org.apache.spark.sql.execution.{CachedData, LogicalRDD}
import org.apache.spark.sql.types.{DataType, StructField, StructType}

/** Every use of Spark's private API, so that a new Spark version has one file to break. */
object SparkInternals {
  def frame(spark: SparkSession, plan: LogicalPlan): DataFrame = Dataset.ofRows(spark, plan)

  def copyOf(spark: SparkSession): SparkSession = spark.cloneSession()

  def expression(spark: SparkSession, column: Column): Expression = spark.expression(column)

  def planOf(spark: SparkSession, output: Seq[Attribute], rows: RDD[InternalRow], size: Statistics)
      : LogicalPlan =
    LogicalRDD(output, rows)(spark, Some(size))

  /** The rows of a streaming plan, which cannot be planned again, as a plan that can. */
  def computed(batch: DataFrame): LogicalPlan =
    LogicalRDD(batch.queryExecution.analyzed.output, batch.queryExecution.toRdd)(
      batch.sparkSession.asInstanceOf[SparkSession])

  /** `unpersist` would warn that a local checkpoint cannot be computed again. */
  def drop(rows: RDD[_]): Unit = rows.sparkContext.unpersistRDD(rows.id, blocking = false)

  def nullable(schema: StructType): StructType = schema.asNullable
  def nullable(dataType: DataType): DataType = dataType.asNullable

  def contains(dataType: DataType)(test: PartialFunction[DataType, Boolean]): Boolean =
    dataType.existsRecursively(test.lift(_).contains(true))

  def schemaOf(columns: Array[catalog.Column]): StructType = CatalogV2Util.v2ColumnsToStructType(columns)

  /** Spark refuses to add a column beside one with a default, unless the provider is on its list. */
  def altered(schema: StructType, change: catalog.TableChange): StructType =
    CatalogV2Util.applySchemaChanges(schema, Seq(change), Some("parquet"), "ALTER TABLE")

  def nestedField(schema: StructType, path: Seq[String], throughCollections: Boolean = false)
      : Option[StructField] =
    Try(schema.findNestedField(path, throughCollections, _.equalsIgnoreCase(_))).toOption.flatten.map(_._2)

  def clusterBy(columns: Seq[Seq[String]]): Transform = ClusterByTransform(columns.map(FieldReference(_)))

  def catalogEntry(table: Table): Option[CatalogTable] = Some(table).collect { case V1Table(entry) => entry }

  def reference(column: String): NamedReference = FieldReference(Seq(column))

  def sparkError(condition: String, parameters: (String, String)*): Throwable =
    new AnalysisException(condition, parameters.toMap)

  /** Unless its cores are set, an executor of a standalone cluster takes all of its machine's. */
  def tasksPerExecutor(context: SparkContext): Int = {
    val cores =
      if (context.isLocal) SparkContext.numDriverCores(context.master)
      else
        context.conf
          .getOption("spark.executor.cores")
          .map(_.toInt)
          .orElse(context.statusStore.executorList(activeOnly = true).map(_.totalCores).maxOption)
          .getOrElse(1)
    (cores / context.conf.getInt("spark.task.cpus", 1)).max(1)
  }

  def pageBytes: Long = SparkEnv.get.memoryManager.pageSizeBytes

  /** A CHAR column as a query sees it. */
  def padded(column: Attribute): Expression = CharVarcharUtils.addPaddingForScan(column)

  def taskKilled(): Throwable =
    new TaskKilledException(Option(TaskContext.get()).flatMap(_.getKillReason()).getOrElse("cancelled"))

  def setInputFile(uri: String, start: Long, length: Long): Unit =
    InputFileBlockHolder.set(uri, start, length)
  def unsetInputFile(): Unit = InputFileBlockHolder.unset()

  def recordOutput(task: TaskContext, rows: Long, bytes: Long): Unit = {
    task.taskMetrics().outputMetrics.setRecordsWritten(rows)
    task.taskMetrics().outputMetrics.setBytesWritten(bytes)
  }

  /** The cached plans with a node that passes the test. Spark finds them only by an equal plan. */
  def cached(spark: SparkSession)(test: LogicalPlan => Boolean): Seq[LogicalPlan] = {
    val manager = spark.sharedState.cacheManager
    val entries = manager.getClass.getDeclaredField("cachedData")
    entries.setAccessible(true)
    val plans = entries.get(manager).asInstanceOf[Seq[CachedData]].map(_.plan)
    plans.filter(_.collectWithSubqueries { case node if test(node) => node }.nonEmpty)
  }
}

/** Spark's trait of this kind is private. */
trait V1Fallback extends catalog.V2TableWithV1Fallback
