package io.ferrolake.tests

import java.io.File
import java.util.concurrent.atomic.AtomicBoolean

import scala.util.Try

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

  private def throughWrapper(wrap: RowWriter => ForeachWriter[Row]): (String, Try[Unit]) = {
    val (source, target) = (saved(spark.range(10).toDF()), saved(spark.range(0).toDF()))
    val writer = wrap(RowWriter.into(DeltaTable.forPath(spark, target)))
    (target,
      Try(drain(stream(source).repartitionByRange(2, col("id")).writeStream.foreach(writer), newPath())))
  }

  test("an epoch is committed although a task never opens the row writer") {
    val (target, outcome) = throughWrapper(new OnlyFirstTask(_))
    outcome.get
    assertEquals(ids(target), 0L until 5)
  }

  test("an epoch is whole if a task opens the row writer for each row") {
    assertEquals(ids(throughWrapper(new OpensForEachRow(_, null))._1), 0L until 10)
  }

  test("an epoch fails at once if a wrapper hides that rows were lost") {
    val (target, outcome) = throughWrapper(new OpensForEachRow(_, new Exception))
    assert(outcome.failed.get.getMessage.contains("FERROLAKE_EPOCH_LOST"))
    assertEquals(ids(target), Nil)
  }
}

object ForeachSuite {
  private val failsOnce = new AtomicBoolean

  private class OpensForEachRow(writer: RowWriter, error: Throwable) extends ForeachWriter[Row] {
    private var numbers = (0L, 0L)

    override def open(partition: Long, epoch: Long): Boolean = { numbers = (partition, epoch); true }
    override def close(error: Throwable): Unit = ()

    override def process(row: Row): Unit = {
      writer.open(numbers._1, numbers._2)
      writer.process(row)
      writer.close(error)
    }
  }

  private class OnlyFirstTask(writer: RowWriter) extends ForeachWriter[Row] {
    override def open(partition: Long, epoch: Long): Boolean = partition == 0 && writer.open(partition, epoch)
    override def process(row: Row): Unit = writer.process(row)
    override def close(error: Throwable): Unit = writer.close(error)
  }
}
