package io.ferrolake.commands

import io.ferrolake.bridge.wire
import io.ferrolake.table.Transaction

/** What a transaction has done so far, under the names of `operationMetrics`. */
final class Metrics(transaction: Transaction) {
  val totals: wire.Totals = transaction.totals()
  import totals._

  def rowsOfEffect(index: Int): Long = clauseRows.lift(index).getOrElse(0)

  def written: Map[String, Long] =
    Map("numFiles" -> addedFiles, "numOutputRows" -> writtenRows, "numOutputBytes" -> addedBytes)

  def removed: Map[String, Long] = Map("numRemovedFiles" -> removedFiles, "numRemovedBytes" -> removedBytes)
  def copied: Map[String, Long] = Map("numCopiedRows" -> copiedRows, "numAddedChangeFiles" -> changeFiles)

  def rewritten: Map[String, Long] =
    removed ++ copied ++ Map("numAddedFiles" -> addedFiles, "numAddedBytes" -> addedBytes) ++ vectors("num")

  def merged: Map[String, Long] = vectors("numTarget") ++ Map("numOutputRows" -> writtenRows,
    "numTargetRowsCopied" -> copiedRows, "numTargetFilesAdded" -> addedFiles,
    "numTargetFilesRemoved" -> removedFiles, "numTargetBytesAdded" -> addedBytes,
    "numTargetBytesRemoved" -> removedBytes, "numTargetChangeFilesAdded" -> changeFiles)

  def streamed: Map[String, Long] =
    written - "numFiles" ++ Map("numAddedFiles" -> addedFiles, "numRemovedFiles" -> removedFiles)

  private def vectors(prefix: String) = Map(s"${prefix}DeletionVectorsAdded" -> addedVectors,
    s"${prefix}DeletionVectorsRemoved" -> removedVectors,
    s"${prefix}DeletionVectorsUpdated" -> updatedVectors)
}
