package io.ferrolake.write

import scala.collection.mutable
import scala.jdk.CollectionConverters._
import scala.reflect.ClassTag
import scala.util.Using

import io.ferrolake.bridge.{BatchWriter, Core, Errors, Json}
import io.ferrolake.bridge.Json.{obj, Node}
import io.ferrolake.conf.{Options, ParquetSettings, Settings}
import io.ferrolake.log.{Definition, Transaction}
import org.apache.spark.{SparkThrowable, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Literal
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Project}
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.execution.{QueryExecution, SQLExecution}
import org.apache.spark.sql.types.{DataType, LongType}
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.roaringbitmap.longlong.Roaring64NavigableMap

/** The parts of the core's `RewriteSpec` that depend on the statement. */
final case class Rewrite(clauses: Seq[Any], valueColumns: Seq[Int], writesChanges: Boolean,
    writesVectors: Boolean = false, allowsRepeats: Boolean = false, keyColumns: Seq[Int] = Nil)

object Rewrite {
  val OfNoRows: Rewrite = Rewrite(Nil, Nil, writesChanges = false)
}

/** The Spark jobs that feed Rust's writers. Their files join the transaction. */
final class Jobs(transaction: Transaction, skipsStatistics: Boolean = false) {
  import Jobs._

  private val (spark, settings) = (transaction.spark, transaction.settings)

  private val writeSpec =
    Jobs.writeSpec(spark, transaction.table, transaction.options) + ("mark" -> transaction.mark) ++ Option
      .when(skipsStatistics)("skipsStatistics" -> true)

  /** For rows that the table has already: a setting may round new timestamps, but never those. */
  private val movingSpec = writeSpec + ("settings" -> new ParquetSettings(spark, transaction.options,
    transaction.table.properties).ofStoredRows)

  /** @param rows has the table's columns, in order */
  def write(rows: LogicalPlan): Unit =
    if (transaction.hasChangeFiles) {
      val address = Scope.named(Seq(Literal(null, LongType), Literal(null, LongType), Literal(0)))
      rewrite(spark.sessionState.executePlan(Project(address ++ rows.output, rows)), Nil,
        Rewrite(Seq("insert"), rows.output.indices, writesChanges = true))
    } else {
      val (store, spec) = (transaction.store, Json.text(writeSpec))
      val (session, arranged) = OptimizedWrite(transaction, rows).getOrElse((spark, rows))
      feed(session.sessionState.executePlan(arranged), rows.output.size,
        task => Core.on(store).task("write", Array.empty, "spec" -> Json.raw(spec), "task" -> task))
    }

  /** Writes rows that keep their ids, which follow the table's columns. The files go to `accept`, by task.
    *
    * @param width how many of the columns that makes
    */
  def move(rows: LogicalPlan, width: Int, accept: (Int, Array[Byte]) => Unit): Unit = {
    val (store, spec) = (transaction.store, Json.text(movingSpec))
    feed(spark.sessionState.executePlan(rows), width,
      task => Core.on(store).task("writeMoved", Array.empty, "spec" -> Json.raw(spec), "task" -> task),
      accept)
  }

  /** The core's `RewriteSpec`. */
  def rewriteSpec(how: Rewrite): Map[String, Any] =
    how.productElementNames.zip(how.productIterator).toMap ++ obj(
      "write" -> (if (how.clauses == Seq("insert")) writeSpec else movingSpec), "read" -> settings.read(),
      "zone" -> settings.zone)

  /** @param changes has in partition i the changes to `tasks(i)`, as the core's `Rewriter` takes them
    * @return the numbers that were in one more column after those, if `changes` has one
    */
  def rewrite(changes: => QueryExecution, tasks: Seq[Array[Byte]], how: Rewrite): Roaring64NavigableMap = {
    val (store, spec) = (transaction.store, Json.text(rewriteSpec(how)))
    val units = spark.sparkContext.broadcast(tasks.toArray)
    val seen =
      try
        feed(changes, LeadingColumns + how.valueColumns.size,
          task =>
            Core
              .on(store)
              .task("rewrite", units.value.lift(task).getOrElse(Json.bytes(Nil)), "spec" -> Json.raw(spec),
                "task" -> task), mayNumber = true)
      finally units.destroy()
    val leftovers = transaction.leftovers
    if (leftovers.nonEmpty) {
      run(spark.sparkContext.parallelize(leftovers, leftovers.size), stage) { (task, leftover) =>
        Result(Core
            .on(store)
            .task("complete", leftover.next(), "spec" -> Json.raw(spec), "task" -> task.partitionId())
            .attachments, Array.empty)
      }
    }
    seen
  }

  /** @param planned can fail on a constant as its tasks would on a row */
  private def feed(planned: => QueryExecution, width: Int, open: Int => Core.Answer, accept: Accept = stage,
      mayNumber: Boolean = false): Roaring64NavigableMap = try {
    val execution = planned
    val (types, extra) = execution.analyzed.output.map(_.dataType).splitAt(width)
    val table = transaction.table
    val feeder = new Feeder(open, types, settings.memory.sentBatchBytes,
      new PartitionSort(types, table.partitionSchema.names.toVector.map(table.schema.fieldIndex)))
    val isNumbered = mayNumber && extra.nonEmpty
    SQLExecution.withNewExecutionId(execution, Some("Ferrolake write")) {
      ColumnarSource.of(execution.executedPlan).filterNot(_ => isNumbered) match {
        case Some((source, picks)) => run(source.executeColumnar(), accept)(feeder.batches(picks))
        case None => run(execution.executedPlan.execute(), accept)(feeder.rows(isNumbered))
      }
    }
  } catch {
    case error: SparkThrowable if error.getCondition == "EXCEED_LIMIT_LENGTH" =>
      throw Errors("DELTA_EXCEED_CHAR_VARCHAR_LIMIT",
        s"A value is too long for its CHAR or VARCHAR column. ${error.getMessage}")
  }

  private def stage: Accept = (_, output) => transaction.accept(output)

  private def run[T: ClassTag](input: RDD[T], accept: Accept)(
      task: (TaskContext, Iterator[T]) => Result): Roaring64NavigableMap = {
    val (outputs, seen) = (mutable.SortedMap.empty[Int, Seq[Array[Byte]]], new Roaring64NavigableMap)
    try {
      spark.sparkContext.runJob(input, task, input.partitions.indices,
        { (index: Int, result: Result) =>
          outputs(index) = result.outputs
          seen.add(result.seen: _*)
        })
      outputs.foreach { case (index, parts) => parts.foreach(accept(index, _)) }
    } catch {
      case error: Throwable =>
        transaction.loseOutputs()
        throw error
    }
    seen
  }
}

object Jobs {

  /** The core's `WriteSpec`, but for the mark. */
  def writeSpec(spark: SparkSession, table: Definition, options: Options): Map[String, Any] = {
    val settings = new Settings(spark)
    obj("table" -> table.encoded, "settings" -> new ParquetSettings(spark, options, table.properties).ofRows,
      "stringPrefixLength" -> settings.stringPrefixLength,
      "maxRecordsPerFile" -> options
        .long("maxRecordsPerFile")
        .getOrElse(spark.sessionState.conf.maxRecordsPerFile)
        .max(0), "memoryBytes" -> settings.memory.writerBytes,
      "skipsStatistics" -> !settings.collectsStatistics)
  }

  private type Accept = (Int, Array[Byte]) => Unit

  /** Unit, position and clause. */
  private val LeadingColumns = 3

  private final case class Result(outputs: Seq[Array[Byte]], seen: Array[Long])

  /** What a task does with its input. */
  private final class Feeder(open: Int => Core.Answer, types: Seq[DataType], batchBytes: Long,
      sort: PartitionSort)
      extends Serializable {
    def batches(picks: Seq[Int])(task: TaskContext, input: Iterator[ColumnarBatch]): Result =
      writing(task, input) { (writer, _) =>
        val picked = input.map(batch => new ColumnarBatch(picks.map(batch.column).toArray, batch.numRows))
        while (!writer.isCrowded && picked.hasNext) writer.write(picked.next())
        if (writer.isCrowded) sort(picked.flatMap(_.rowIterator.asScala)).foreach(writer.write)
      }

    def rows(isNumbered: Boolean)(task: TaskContext, input: Iterator[InternalRow]): Result =
      writing(task, input) { (writer, seen) =>
        val width = types.size
        while (!writer.isCrowded && input.hasNext) {
          val row = input.next()
          if (isNumbered && !row.isNullAt(width)) seen.addLong(row.getLong(width))
          writer.write(row)
        }
        if (writer.isCrowded) sort(input).foreach(writer.write)
      }

    private def writing(task: TaskContext, input: Iterator[_])(write: (BatchWriter,
            Roaring64NavigableMap) => Unit): Result =
      if (!input.hasNext) Result(Nil, Array.empty)
      else
        Using.resource(new BatchWriter(open(task.partitionId()).value.asLong, types, batchBytes)) { writer =>
          val seen = new Roaring64NavigableMap
          write(writer, seen)
          val output = writer.finish()
          SparkInternals.recordOutput(task, output.value.long("rows"), output.value.long("bytes"))
          Result(output.attachments, seen.toArray)
        }
  }
}
