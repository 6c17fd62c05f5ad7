package io.ferrolake.write

import java.util.concurrent.ConcurrentHashMap

import scala.jdk.CollectionConverters._
import scala.reflect.ClassTag
import scala.util.Using

import io.ferrolake.bridge.{BatchWriter, Core, Json}
import io.ferrolake.bridge.Json.{obj, Node}
import io.ferrolake.log.Transaction
import org.apache.spark.TaskContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.execution.{ColumnarToRowExec, InputAdapter, ProjectExec, SQLExecution, SparkPlan, WholeStageCodegenExec}
import org.apache.spark.sql.types.DataType

/** The Spark jobs that feed Rust's writers. Their files join the transaction. */
final class Jobs(transaction: Transaction) {
  import Jobs._

  private val spark = transaction.spark
  private val table = transaction.table

  private val writeSpec = obj("table" -> table.encoded,
    "settings" -> transaction.settings.write(transaction.options),
    "maxRecordsPerFile" -> transaction.options
      .long("maxRecordsPerFile")
      .getOrElse(spark.sessionState.conf.maxRecordsPerFile)
      .max(0), "memoryBytes" -> transaction.settings.writeMemoryBytes)

  def writesChanges: Boolean = table.isOn("delta.enableChangeDataFeed")

  /** @param rows has the table's columns, in order */
  def write(rows: LogicalPlan): Unit = {
    val spec = Json.text(writeSpec)
    feed(rows, task => Core.task("write", Array.empty, "spec" -> Json.raw(spec), "task" -> task))
  }

  /** @param changes has in partition i the changes to `tasks(i)`, as the core's `Rewriter` takes them */
  def rewrite(changes: LogicalPlan, tasks: Seq[Array[Byte]], clauses: Seq[Any], valueColumns: Seq[Int],
      allowsRepeats: Boolean): Unit = {
    val spec = Json.text(obj("write" -> writeSpec, "read" -> transaction.settings.read,
      "zone" -> transaction.settings.zone, "clauses" -> clauses, "valueColumns" -> valueColumns,
      "allowsRepeats" -> allowsRepeats, "writesChanges" -> writesChanges))
    val units = spark.sparkContext.broadcast(tasks.toArray)
    try
      feed(changes,
        task =>
          Core.task("rewrite", units.value.lift(task).getOrElse(Json.bytes(Nil)), "spec" -> Json.raw(spec),
            "task" -> task))
    finally units.destroy()
    val leftovers = transaction.leftovers
    if (leftovers.nonEmpty) {
      run(spark.sparkContext.parallelize(leftovers, leftovers.size)) { (task, units) =>
        Core.task("copy", units.next(), "spec" -> Json.raw(spec), "task" -> task.partitionId()).attachments
      }
    }
  }

  private def feed(plan: LogicalPlan, open: Int => Core.Answer): Unit = {
    val execution = spark.sessionState.executePlan(plan)
    val types = execution.analyzed.output.map(_.dataType)
    SQLExecution.withNewExecutionId(execution, Some("Ferrolake write")) {
      columnar(execution.executedPlan) match {
        case Some((source, picks)) =>
          run(source.executeColumnar())(drain(open, types,
            (writer, batch) => writer.write(picks.map(batch.column), batch.numRows)))
        case None =>
          run(execution.executedPlan.execute())(drain(open, types, (writer, row) => writer.write(row)))
      }
    }
  }

  /** Outputs are accepted after a failure too, so that closing the transaction deletes their files. */
  private def run[T: ClassTag](input: RDD[T])(task: (TaskContext, Iterator[T]) => Seq[Array[Byte]]): Unit = {
    val outputs = new ConcurrentHashMap[Int, Seq[Array[Byte]]]
    try
      spark.sparkContext.runJob(input, task, input.partitions.indices,
        (index: Int, output: Seq[Array[Byte]]) => outputs.put(index, output): Unit)
    finally outputs.asScala.toSeq.sortBy(_._1).flatMap(_._2).foreach(transaction.accept)
  }
}

private object Jobs {
  private def drain[T](open: Int => Core.Answer, types: Seq[DataType], write: (BatchWriter, T) => Unit)(
      task: TaskContext, input: Iterator[T]): Seq[Array[Byte]] =
    if (!input.hasNext) Nil
    else
      Using.resource(new BatchWriter(open(task.partitionId()).value.asLong, types)) { writer =>
        input.foreach(write(writer, _))
        val output = writer.finish()
        SparkInternals.recordOutput(task, output.value.long("rows"), output.value.long("bytes"))
        output.attachments
      }

  /** The columnar plan under one that only turns its batches to rows, and the columns that it takes. */
  private def columnar(plan: SparkPlan): Option[(SparkPlan, Seq[Int])] = plan match {
    case WholeStageCodegenExec(child) => columnar(child)
    case ColumnarToRowExec(InputAdapter(source)) => Some((source, source.output.indices))
    case ColumnarToRowExec(source) => Some((source, source.output.indices))
    case ProjectExec(columns, child) =>
      val picks = columns.map {
        case Alias(column: Attribute, _) => child.output.indexWhere(_.exprId == column.exprId)
        case column => child.output.indexWhere(_.exprId == column.exprId)
      }
      columnar(child).filterNot(_ => picks.contains(-1)).map { case (source, inner) =>
        (source, picks.map(inner))
      }
    case _ => None
  }
}
