package io.ferrolake.tests

import java.io.File
import java.util.concurrent.atomic.AtomicBoolean

import io.delta.tables.DeltaTable
import io.ferrolake.streaming.{RowWriter, Upsert}
import org.apache.spark.TaskContext
import org.apache.spark.sql.{DataFrame, ForeachWriter, Row}
import org.apache.spark.sql.functions.{col, udf}
import org.apache.spark.sql.streaming.{DataStreamWriter, StreamingQueryException, Trigger}

/** `Upsert` and `RowWriter` give a table each batch once. */
class ForeachSuite extends SparkSuite {
  import ForeachSuite._

  private def stream(path: String): DataFrame = spark.readStream.format("delta").load(path)
  private def ids(path: String) = load(path).collect().map(_.getLong(0)).toSeq.sorted
  private def append(path: String, rows: DataFrame) = rows.write.format("delta").mode("append").save(path)

  private def drain(writer: DataStreamWriter[Row], checkpoint: String): Unit =
    writer.trigger(Trigger.AvailableNow()).option("checkpointLocation", checkpoint).start().awaitTermination()

  /** As if the driver had died between the table's commit and the query's. */
  private def forgetBatch(checkpoint: String, number: Int): Unit =
    Seq(s"$number", s".$number.crc").foreach(name => new File(s"$checkpoint/commits/$name").delete())

  test("an upsert takes the latest row of each key, and a replayed batch changes nothing") {
    val source = saved(spark.range(6).selectExpr("id % 2 AS id", "id AS n"))
    val (target, checkpoint) = (saved(spark.range(1).selectExpr("id", "-1L AS n")), newPath())
    val table = DeltaTable.forPath(spark, target)
    def run() =
      drain(stream(source).writeStream.foreachBatch(Upsert.into(table, "id").latestBy("n")), checkpoint)
    run()
    assertEquals(load(target).collect().toSet, Set(Row(0L, 4L), Row(1L, 5L)))
    table.delete("id = 1")
    forgetBatch(checkpoint, 0)
    run()
    assertEquals(ids(target), Seq(0L))
  }

  test("a row writer commits each epoch once, however a replay splits its rows") {
    val (source, target, checkpoint) =
      (saved(spark.range(100).toDF()), saved(spark.range(0).toDF()), newPath())
    val fragile = udf { (id: Long) =>
      if (TaskContext.getPartitionId() == 3 && failsOnce.getAndSet(false)) sys.error("power cut")
      id
    }.asNondeterministic()
    def run(tasks: Int) =
      drain(
        stream(source)
          .repartition(tasks)
          .select(fragile(col("id")).as("id"))
          .writeStream
          .foreach(RowWriter.into(DeltaTable.forPath(spark, target))), checkpoint)
    failsOnce.set(true)
    intercept[StreamingQueryException](run(4))
    assertEquals(ids(target), Nil)
    run(3)
    forgetBatch(checkpoint, 0)
    run(5)
    append(source, spark.range(100, 101).toDF())
    run(4)
    assertEquals(ids(target), 0L to 100L)
    assertEquals(DeltaTable.forPath(spark, target).history().count(), 3L)
  }

  test("the query fails after an epoch in which a task skipped the row writer") {
    val (source, target, checkpoint) =
      (saved(spark.range(10).toDF()), saved(spark.range(0).toDF()), newPath())
    def run() = drain(stream(source)
        .repartition(2)
        .writeStream
        .foreach(new OnlyFirstTask(RowWriter.into(DeltaTable.forPath(spark, target)))), checkpoint)
    run()
    append(source, spark.range(1).toDF())
    assert(intercept[StreamingQueryException](run()).getMessage.contains("FERROLAKE_EPOCH_LOST"))
  }
}

object ForeachSuite {
  private val failsOnce = new AtomicBoolean

  private class OnlyFirstTask(writer: RowWriter) extends ForeachWriter[Row] {
    override def open(partition: Long, epoch: Long): Boolean = partition == 0 && writer.open(partition, epoch)
    override def process(row: Row): Unit = writer.process(row)
    override def close(error: Throwable): Unit = writer.close(error)
  }
}
