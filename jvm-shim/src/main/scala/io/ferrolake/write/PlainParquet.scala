package io.ferrolake.write

import java.util.Locale

import io.ferrolake.bridge.{BatchReader, Core, Encoded}
import io.ferrolake.bridge.wire.{FilePart, PlainScan}
import io.ferrolake.compat.{SparkSession, classic}
import io.ferrolake.read.TaskReader
import io.ferrolake.table.settings.{Options, Settings}
import io.ferrolake.table.storage.Store
import org.apache.spark.TaskContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan}
import org.apache.spark.sql.execution.datasources.FileScanRDD
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.ferrolake.TaskState
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Lets Rust read the Parquet files whose columns a write takes unchanged. Spark's reader would take as long as all
  * the rest. Spark still lists the files and deals them out to tasks.
  */
private object PlainParquet {

  /** These say only which files there are, and what their schema is. */
  private val HarmlessOptions = Set("path", "paths", "basepath", "mergeschema", "recursivefilelookup",
    "pathglobfilter", "modifiedbefore", "modifiedafter")

  /** With one of these on, Spark reads the same bytes in another way. */
  private val OtherWays = Seq(SQLConf.PARQUET_FIELD_ID_READ_ENABLED,
    SQLConf.PARQUET_INT96_TIMESTAMP_CONVERSION, SQLConf.LEGACY_PARQUET_NANOS_AS_LONG,
    SQLConf.IGNORE_CORRUPT_FILES, SQLConf.IGNORE_MISSING_FILES, SQLConf.CASE_SENSITIVE)

  /** None unless all of the scan is on the allow-lists. */
  def batches(plan: SparkPlan): Option[RDD[ColumnarBatch]] = Some(plan).collect {
    case scan: FileSourceScanExec if isPlain(scan) => read(classic(scan.relation.sparkSession), scan)
  }

  private def isPlain(scan: FileSourceScanExec): Boolean =
    scan.relation.fileFormat.getClass == classOf[ParquetFileFormat] && scan.dataFilters.isEmpty &&
      scan.relation.options.keys.forall(key => HarmlessOptions(key.toLowerCase(Locale.ROOT))) &&
      !OtherWays.exists(scan.conf.getConf(_)) && scan.output.nonEmpty &&
      scan.output.map(_.name) == scan.requiredSchema.names.toSeq && isPlain(scan.requiredSchema) &&
      scan.requiredSchema.names.forall(scan.relation.dataSchema.names.contains)

  private def isPlain(dataType: DataType): Boolean = dataType match {
    case StructType(fields) =>
      fields.nonEmpty && fields.forall(field =>
        isPlain(field.dataType) && !field.metadata.contains("EXISTS_DEFAULT"))
    case ArrayType(element, _) => isPlain(element)
    case MapType(key, value, _) => isPlain(key) && isPlain(value)
    case BooleanType | ByteType | ShortType | IntegerType | LongType | FloatType | DoubleType | StringType |
        BinaryType | DateType | TimestampType | TimestampNTZType =>
      true
    case decimal: DecimalType => decimal.scale >= 0
    case _ => false
  }

  /** A Delta table's rules for its fields must not be taken from what a file's writer left in their metadata. */
  private def bare(dataType: DataType): DataType = dataType match {
    case StructType(fields) => StructType(fields.map(field => StructField(field.name, bare(field.dataType))))
    case ArrayType(element, _) => ArrayType(bare(element))
    case MapType(key, value, _) => MapType(bare(key), bare(value))
    case other => other
  }

  private def read(spark: SparkSession, scan: FileSourceScanExec): RDD[ColumnarBatch] = {
    val (settings, store) = (new Settings(spark), Store(spark, Map.empty))
    val spec =
      Encoded.of(PlainScan(bare(scan.requiredSchema).json, settings.zone, settings.read(Options.empty)))
    val (types, rows) = (scan.output.map(_.dataType).toVector, scan.metrics("numOutputRows"))
    val bySpark = scan.executeColumnar()
    val tasks = scan.inputRDD
      .asInstanceOf[FileScanRDD]
      .filePartitions
      .map(_.files.toSeq.map { file =>
        FilePart(file.toPath.toString, file.start, file.start + file.length)
      })
    // Spark's iterator opens nothing until it is asked, and reports the bytes that the task read either way.
    if (tasks.isEmpty) bySpark
    else
      bySpark.zipPartitions(spark.sparkContext.parallelize(tasks, tasks.size)) { (unread, parts) =>
        Core.on(store).scanPlain(spec, parts.next()).fold(unread) { sender =>
          val (reader, task) = (TaskReader.of(new BatchReader(sender, types), store), TaskContext.get())
          task.addTaskCompletionListener[Unit](_ => reader.close())
          Iterator.continually(reader).takeWhile(_.next()).map(_.get).tapEach { batch =>
            rows += batch.numRows.toLong
            TaskState.countInput(task, batch.numRows.toLong)
          }
        }
      }
  }
}
