package io.ferrolake.read

import java.util.{Collections, WeakHashMap}

import scala.collection.concurrent.TrieMap

import io.ferrolake.bridge.{Condition, Core}
import io.ferrolake.table.{Definition, Snapshot}
import io.ferrolake.table.settings.Settings
import org.apache.spark.sql.catalyst.QueryPlanningTracker

/** Chooses the version that a scan reads: the newest, but the same for all scans of one query. */
object QuerySnapshots {
  private val byQuery =
    Collections.synchronizedMap(new WeakHashMap[QueryPlanningTracker, TrieMap[String, Snapshot]])

  def of(table: LakeTable): Snapshot = if (table.travel.nonEmpty) table.analyzed
  else {
    def latest = Snapshot.required(table.root)
    QueryPlanningTracker.get.fold(latest)(
      byQuery.computeIfAbsent(_, _ => TrieMap.empty).getOrElseUpdate(table.root.path, latest))
  }

  /** Whether the columns of analysis no longer fit, and the session asks to read with them all the same. */
  def isOutdated(analyzed: Definition, current: Definition, settings: Settings): Boolean =
    if (settings.checksSchemaOnRead || analyzed.partitionSchema != current.partitionSchema) {
      checkReadable(analyzed, current)
      false
    } else !isReadable(analyzed, current)

  def checkReadable(analyzed: Definition, current: Definition): Unit =
    if (!isReadable(analyzed, current)) {
      throw Condition.SchemaChangedSinceAnalysis(s"The schema of ${current.location} changed from " +
        s"${analyzed.schema.simpleString} to ${current.schema.simpleString} in a way that this DataFrame or " +
        "DeltaTable cannot follow. Create it again.")
    }

  private def isReadable(analyzed: Definition, current: Definition): Boolean =
    analyzed.whole.schema == current.whole.schema ||
      Core.isReadableAs(analyzed.storedSchema.json, current.storedSchema.json)
}
