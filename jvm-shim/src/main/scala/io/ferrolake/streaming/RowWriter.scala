package io.ferrolake.streaming

import scala.util.Using

import io.delta.tables.DeltaTable
import io.ferrolake.bridge.{BatchWriter, Core, Errors, Json}
import io.ferrolake.bridge.Json.{obj, Node}
import io.ferrolake.commands.Target
import io.ferrolake.conf.{Options, Settings}
import io.ferrolake.log.{Snapshot, Transaction}
import io.ferrolake.storage.Store
import io.ferrolake.write.{Identity, Jobs}
import org.apache.spark.TaskContext
import org.apache.spark.sql.{ForeachWriter, Row}
import org.apache.spark.sql.catalyst.encoders.{ExpressionEncoder, RowEncoder}
import org.apache.spark.sql.catalyst.util.CharVarcharUtils
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.streaming.OutputMode
import org.apache.spark.sql.types.StructType

/** For `foreach`: appends rows to a table, each epoch in one commit and exactly once.
  *
  * A row needs the table's columns with the table's types: by name, or by position if it has no schema.
  */
final class RowWriter private (store: Store, schema: StructType, table: String, write: String, commit: String)
    extends ForeachWriter[Row] {
  @transient private var batch: Batch = _
  @transient private var writer: Option[BatchWriter] = _
  @transient private lazy val encode =
    ExpressionEncoder(RowEncoder.encoderFor(schema, lenient = true)).createSerializer()

  override def open(partitionId: Long, epochId: Long): Boolean = {
    val task = TaskContext.get()
    // There, each task counts epochs at its own pace.
    if (task.getLocalProperty("__is_continuous_processing") == "true")
      throw Errors.unsupported("A RowWriter with Trigger.Continuous")
    batch = Batch.of(task.getLocalProperty, epochId)
    writer = Core.on(store).task("openEpoch", Array.empty, "epoch" -> epoch).value.present.map { mark =>
      val receiver = Core
        .on(store)
        .task("write", Array.empty, "spec" -> Json.merged(write, "mark" -> mark), "task" -> partitionId)
        .value
        .asLong
      val opened = new BatchWriter(receiver, schema.map(_.dataType))
      task.addTaskCompletionListener[Unit](_ => opened.close())
      opened
    }
    writer.nonEmpty
  }

  override def process(row: Row): Unit = writer.foreach { writer =>
    if (row.length != schema.size)
      throw Errors("DELTA_METADATA_MISMATCH",
        s"A row has ${row.length} values, but the table is ${schema.simpleString}.")
    writer.write(encode(if (row.schema == null) row
      else Row.fromSeq(schema.map(column => row.get(row.fieldIndex(column.name))))))
  }

  override def close(error: Throwable): Unit = Option(writer).flatten.foreach(Using.resource(_) { opened =>
    writer = None
    if (error == null) {
      Core
        .on(store)
        .task("deliverEpoch", opened.finish().attachments.head, "epoch" -> epoch,
          "task" -> TaskContext.getPartitionId(),
          "commit" -> Json.merged(commit, "parameters" -> batch.parameters(OutputMode.Append)))
    }
  })

  /** The job group is the id of the query's run. */
  private def epoch = {
    val task = TaskContext.get()
    obj("table" -> Json.raw(table), "query" -> batch.queryId, "number" -> batch.number,
      "execution" -> s"${task.getLocalProperty("spark.jobGroup.id")}-${task.stageId()}",
      "tasks" -> task.numPartitions())
  }
}

object RowWriter {

  /** Refuses a table whose rules need Spark to evaluate them. The sink `format("delta")` takes those. */
  def into(table: DeltaTable): RowWriter = {
    val spark = table.toDF.sparkSession.asInstanceOf[SparkSession]
    val definition = Snapshot.required(Target.of(table.toDF.queryExecution.analyzed).writableRoot).table
    val columns = definition.storedSchema
    if (definition.constraints.nonEmpty || definition.generationExpressions.nonEmpty || columns.exists(
        Identity.of(_).nonEmpty) ||
      CharVarcharUtils.hasCharVarchar(CharVarcharUtils.getRawSchema(definition.schema)))
      throw Errors.unsupported(
        "A RowWriter for a table with CHECK constraints, lengths, or generated or identity columns")
    val settings = new Settings(spark)
    new RowWriter(definition.store, SparkInternals.nullable(definition.schema), Json.text(definition.encoded),
      Json.text(Jobs.writeSpec(spark, definition, Options.empty)),
      Json.text(Transaction.commitSpec(spark, settings.userMetadata) + ("operation" -> Batch.Operation)))
  }
}
