// In this package for `RowToColumnConverter`.
package org.apache.spark.sql.execution

import java.util

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.connector.catalog.{SupportsRead, Table, TableCapability, TableProvider}
import org.apache.spark.sql.connector.expressions.Transform
import org.apache.spark.sql.connector.read._
import org.apache.spark.sql.execution.vectorized.{OnHeapColumnVector, WritableColumnVector}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.util.CaseInsensitiveStringMap
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}

/** A source that costs nothing: each task gets the first batch of the view `sample`, until all have `rows` rows. */
class RepeatedBatch extends TableProvider {
  override def inferSchema(options: CaseInsensitiveStringMap): StructType =
    SparkSession.active.table(options.get("sample")).schema

  override def getTable(schema: StructType, partitioning: Array[Transform], options: util.Map[String, String])
      : Table =
    new RepeatedTable(SparkSession.active, options.get("sample"), options.get("rows").toLong)
}

private class RepeatedTable(spark: SparkSession, val name: String, rows: Long)
    extends SupportsRead with Scan with Batch {
  private val sample = spark.table(name).limit(4096).queryExecution.executedPlan.executeCollect()

  override def schema(): StructType = spark.table(name).schema
  override def readSchema(): StructType = schema()
  override def capabilities(): util.Set[TableCapability] = util.Set.of(TableCapability.BATCH_READ)
  override def newScanBuilder(options: CaseInsensitiveStringMap): ScanBuilder = () => this
  override def toBatch: Batch = this
  override def createReaderFactory(): PartitionReaderFactory = Repeater(schema(), sample)

  override def planInputPartitions(): Array[InputPartition] = {
    val tasks = spark.sparkContext.defaultParallelism
    Array.fill(tasks)(Share(rows / tasks))
  }
}

private case class Share(rows: Long) extends InputPartition

private case class Repeater(schema: StructType, sample: Array[InternalRow]) extends PartitionReaderFactory {
  override def supportColumnarReads(share: InputPartition): Boolean = true
  override def createReader(share: InputPartition): PartitionReader[InternalRow] =
    throw new UnsupportedOperationException

  override def createColumnarReader(share: InputPartition): PartitionReader[ColumnarBatch] = {
    val vectors = OnHeapColumnVector.allocateColumns(sample.length, schema).toArray[WritableColumnVector]
    val converter = new RowToColumnConverter(schema)
    sample.foreach(converter.convert(_, vectors))
    val batch = new ColumnarBatch(vectors.toArray[ColumnVector])
    new PartitionReader[ColumnarBatch] {
      private var left = share.asInstanceOf[Share].rows

      override def next(): Boolean = {
        batch.setNumRows(left.min(sample.length).toInt)
        left -= batch.numRows
        batch.numRows > 0
      }
      override def get(): ColumnarBatch = batch
      override def close(): Unit = batch.close()
    }
  }
}
