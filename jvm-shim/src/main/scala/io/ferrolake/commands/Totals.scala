package io.ferrolake.commands

import java.util.Locale

import io.ferrolake.bridge.Json.Node
import io.ferrolake.log.Transaction

/** What a transaction has done so far, under the names of `operationMetrics`. */
private[commands] final class Totals(transaction: Transaction) {
  private val json = transaction.totals

  def apply(name: String): Long = json.long(name)

  def rowsOfEffect(index: Int): Long = json.get("clauseRows").path(index).asLong

  def written: Map[String, Long] =
    named("numFiles" -> "addedFiles", "numOutputRows" -> "writtenRows", "numOutputBytes" -> "addedBytes")

  def removed: Map[String, Long] =
    named("numRemovedFiles" -> "removedFiles", "numRemovedBytes" -> "removedBytes")

  def copied: Map[String, Long] =
    named("numCopiedRows" -> "copiedRows", "numAddedChangeFiles" -> "changeFiles")

  def rewritten: Map[String, Long] =
    removed ++ copied ++ named("numAddedFiles" -> "addedFiles", "numAddedBytes" -> "addedBytes") ++ vectors(
      "num")

  def merged: Map[String, Long] = vectors("numTarget") ++ named("numOutputRows" -> "writtenRows",
    "numTargetRowsCopied" -> "copiedRows", "numTargetFilesAdded" -> "addedFiles",
    "numTargetFilesRemoved" -> "removedFiles", "numTargetBytesAdded" -> "addedBytes",
    "numTargetBytesRemoved" -> "removedBytes", "numTargetChangeFilesAdded" -> "changeFiles")

  private def vectors(prefix: String) =
    named(Seq("Added", "Removed", "Updated").map(what =>
        s"${prefix}DeletionVectors$what" -> s"${what.toLowerCase(Locale.ROOT)}Vectors"): _*)

  private def named(names: (String, String)*) = names.map { case (metric, total) =>
    metric -> apply(total)
  }.toMap
}

/** Times a statement: finding its files, then rewriting them. */
private[commands] final class Stopwatch {
  private val start = System.nanoTime()
  private var scanMillis = 0L

  def millis: Long = (System.nanoTime() - start) / 1000000

  def filesFound(): Unit = scanMillis = millis

  def metrics: Map[String, Long] = {
    val total = millis
    Map("executionTimeMs" -> total, "scanTimeMs" -> scanMillis, "rewriteTimeMs" -> (total - scanMillis))
  }
}
