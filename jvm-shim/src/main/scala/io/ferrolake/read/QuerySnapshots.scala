package io.ferrolake.read

import java.util.{Collections, WeakHashMap}

import scala.collection.concurrent.TrieMap

import io.ferrolake.bridge.Errors
import io.ferrolake.catalog.LakeTable
import io.ferrolake.conf.Settings
import io.ferrolake.log.{Definition, Snapshot, Transaction}
import org.apache.spark.sql.catalyst.QueryPlanningTracker
import org.apache.spark.sql.types.{ArrayType, DataType, MapType, StructField, StructType}

/** Chooses the version that a scan reads: the newest, but the same for all scans of one query. */
object QuerySnapshots {
  private val byQuery =
    Collections.synchronizedMap(new WeakHashMap[QueryPlanningTracker, TrieMap[String, Snapshot]])

  def of(table: LakeTable): Snapshot = if (table.travel.nonEmpty) table.analyzed
  else {
    def latest = Snapshot.required(table.root)
    Transaction.active(table.root.path).flatMap(_.base).getOrElse {
      QueryPlanningTracker.get.fold(latest)(
        byQuery.computeIfAbsent(_, _ => TrieMap.empty).getOrElseUpdate(table.root.path, latest))
    }
  }

  /** Whether the columns of analysis no longer fit, and the session asks to read with them all the same. */
  def isOutdated(analyzed: Definition, current: Definition, settings: Settings): Boolean =
    if (settings.checksSchemaOnRead || analyzed.partitionSchema != current.partitionSchema) {
      checkReadable(analyzed, current)
      false
    } else !isReadable(analyzed.storedSchema, current.storedSchema)

  def checkReadable(analyzed: Definition, current: Definition): Unit =
    if (!isReadable(analyzed.storedSchema, current.storedSchema)) {
      throw Errors("DELTA_SCHEMA_CHANGE_SINCE_ANALYSIS",
        s"The schema of ${current.location} changed from " +
          s"${analyzed.schema.simpleString} to ${current.schema.simpleString} in a way that this DataFrame or " +
          "DeltaTable cannot follow. Create it again.")
    }

  /** Columns may have been added or moved. */
  private def isReadable(analyzed: DataType, current: DataType): Boolean = (analyzed, current) match {
    case (StructType(before), StructType(after)) =>
      val byName = after.map(field => field.name -> field).toMap
      before.forall(old =>
        byName.get(old.name).exists { field =>
          physicalName(old) == physicalName(field) && (old.nullable || !field.nullable) && isReadable(
            old.dataType, field.dataType)
        })
    case (before: ArrayType, after: ArrayType) =>
      (before.containsNull || !after.containsNull) && isReadable(before.elementType, after.elementType)
    case (before: MapType, after: MapType) =>
      (before.valueContainsNull || !after.valueContainsNull) &&
      isReadable(before.keyType, after.keyType) && isReadable(before.valueType, after.valueType)
    case _ => analyzed == current
  }

  private def physicalName(field: StructField): String = {
    val key = "delta.columnMapping.physicalName"
    if (field.metadata.contains(key)) field.metadata.getString(key) else field.name
  }
}
