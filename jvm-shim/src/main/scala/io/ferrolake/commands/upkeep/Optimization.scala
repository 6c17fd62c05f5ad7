package io.ferrolake.commands.upkeep

import scala.jdk.CollectionConverters._
import scala.util.Using

import com.fasterxml.jackson.databind.JsonNode
import io.ferrolake.bridge.{BatchReader, Core, Handle, Json}
import io.ferrolake.bridge.Json.{obj, Node}
import io.ferrolake.log.{Selection, Transaction}
import io.ferrolake.storage.Store
import io.ferrolake.write.{Jobs, Rewrite}
import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Ascending, AttributeReference, DirectShufflePartitionID, SortOrder}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, RepartitionByExpression, Sort, Statistics}
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.types.{DataType, Decimal, DecimalType, IntegerType, LongType}

/** The core's `Goal`. */
sealed trait Goal

object Goal {
  final case class Optimize(zOrder: Seq[Seq[String]], isFull: Boolean) extends Goal
  case object Auto extends Goal
  case object Purge extends Goal
  case object RewriteAll extends Goal
}

/** Runs the tasks that Rust plans to put the same rows into other files, and commits them. */
private[upkeep] final class Optimization(transaction: Transaction, goal: Goal) {
  private val (spark, settings, jobs) = (transaction.spark, transaction.settings, new Jobs(transaction))
  private val tasks =
    new Tasks(spark, transaction.store,
      s"${if (goal == Goal.Purge) "REORG" else "OPTIMIZE"} ${transaction.root}")

  /** Returns the metrics of the statement's result.
    *
    * @param files must have statistics
    */
  def run(files: Selection, conditions: Seq[String] = Nil): JsonNode = {
    val planned = files.send("optimize", Array.empty, request.toSeq: _*)
    val report = Using.resource(new Handle("optimization", planned.value.long("handle"))) { plan =>
      try rewrite(plan, planned.value, planned.attachments)
      catch {
        case error: Throwable =>
          transaction.loseOutputs()
          throw error
      }
    }
    transaction.commitReport(report, "predicate" -> Json.text(conditions))
    report.get("result")
  }

  private def request: Map[String, Any] =
    settings.optimize(isAutomatic = goal == Goal.Auto) + ("goal" -> (goal match {
      case Goal.Optimize(zOrder, isFull) =>
        obj("optimize" -> obj("zOrder" -> zOrder, "isFull" -> isFull,
          "needsStatistics" -> settings.ordersOnlyByStatistics))
      case Goal.Auto => obj("auto" -> obj("minFiles" -> settings.filesToCompact))
      case Goal.Purge => obj("purge" -> obj())
      case Goal.RewriteAll => obj("rewriteAll" -> obj())
    }))

  private def rewrite(plan: Handle, planned: JsonNode, parts: Seq[Array[Byte]]): JsonNode = {
    def accept(request: String)(task: Int, output: Array[Byte]): Unit =
      plan.send(request, output, "task" -> task)
    def acceptAll(request: String, outputs: Seq[Array[Byte]]): Unit =
      outputs.indices.lazyZip(outputs).foreach(accept(request))
    val spec = jobs.rewriteSpec(Rewrite.OfNoRows)
    val curveOfPart = planned.get("curves").items.map(_.asInt)
    if (curveOfPart.isEmpty) {
      acceptAll("acceptPiece",
        tasks.run("compacting files", "compact", parts,
          "spec" -> (spec + ("neverSplices" -> planned.get("mustEncode"))),
          "goodBytes" -> settings.copiedRowGroupBytes))
    } else {
      acceptAll("acceptSample", tasks.run("sampling values", "sample", parts, "spec" -> spec))
      val curves = plan.fetch("curves").toVector
      tasks.named("ordering rows") {
        val rows = ordered(parts.zip(curveOfPart.map(curves)), Json.text(spec), planned.get("writers").asInt)
        jobs.move(rows, rows.output.size - 2, accept("acceptPiece"))
      }
    }
    acceptAll("acceptJoin",
      tasks.run("joining pieces", "compact", plan.fetch("joins", "transaction" -> transaction.id),
        "spec" -> spec, "goodBytes" -> 0))
    plan.ask("finish", "transaction" -> transaction.id)
  }

  /** Rust places each row on the curve. Spark shuffles and sorts, because it can spill. */
  private def ordered(parts: Seq[(Array[Byte], Array[Byte])], spec: String, writers: Int): LogicalPlan = {
    val (table, store) = (transaction.table, transaction.store)
    val types =
      SparkInternals.nullable(table.schema).map(column => Optimization.inTransit(column.dataType)) ++ Seq
        .fill(table.trackingColumns)(LongType) :+ IntegerType :+ LongType
    val output = types.zipWithIndex.map { case (dataType, at) => AttributeReference(s"c$at", dataType)() }
    val _ :+ writer :+ position = output: @unchecked
    val rows = spark.sparkContext.parallelize(parts, parts.size).flatMap { case (part, curve) =>
      Optimization.read(store, part, curve, spec, types)
    }
    val placed =
      SparkInternals.planOf(spark, output, rows, Statistics(spark.sessionState.conf.defaultSizeInBytes))
    Sort(Seq(SortOrder(position, Ascending)), global = false,
      RepartitionByExpression(Seq(DirectShufflePartitionID(writer)), placed, writers))
  }
}

private object Optimization {

  /** Small decimals cross as integers. Spark only carries them here, and need not make an object of each. */
  private def inTransit(dataType: DataType): DataType = dataType match {
    case decimal: DecimalType if decimal.precision <= Decimal.MAX_INT_DIGITS => IntegerType
    case decimal: DecimalType if decimal.precision <= Decimal.MAX_LONG_DIGITS => LongType
    case other => other
  }

  private def read(store: Store, part: Array[Byte], curve: Array[Byte], spec: String, types: Seq[DataType])
      : Iterator[InternalRow] = {
    val sender = Core
      .on(store)
      .task("readAlongCurve", part, "spec" -> Json.raw(spec), "curve" -> Json.raw(new String(curve, "UTF-8")))
    val batches = new BatchReader(sender.value.asLong, types)
    TaskContext.get().addTaskCompletionListener[Unit](_ => batches.close())
    Iterator.continually(batches.next()).takeWhile(_.nonEmpty).flatMap(_.get.rowIterator.asScala)
  }
}
