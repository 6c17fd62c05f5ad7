package io.ferrolake.log

import java.lang.ref.{Cleaner, Reference}

import com.fasterxml.jackson.databind.JsonNode
import io.ferrolake.bridge.{Core, Handle}
import io.ferrolake.bridge.Json.Node
import io.ferrolake.storage.{Location, Store}

/** One version of a table. Plans hold it and nobody closes a plan, so the garbage collector frees it.
  *
  * Questions about other versions go to the latest snapshot.
  */
final class Snapshot private (json: JsonNode, store: Store) {
  private val handle = Snapshot.closedAfter(this, new Handle("snapshot", json.long("handle"), Core.on(store)))

  val version: Long = json.long("version")

  /** When its commit was written, by the store's clock. */
  val fileMillis: Long = json.long("fileMillis")
  val table: Definition = new Definition(json.get("table"), store)

  def at(other: Long, checksRetention: Boolean): Snapshot =
    if (other == version) this
    else
      new Snapshot(use(_.ask("atVersion", "version" -> other, "checksRetention" -> checksRetention)), store)

  def versionAsOf(millis: Long): Long = use(_.ask("versionAsOf", "millis" -> millis)).asLong
  def lastVersionUntil(millis: Long): Option[Long] =
    use(_.ask("lastUntil", "millis" -> millis)).present.map(_.asLong)
  def commitMillis: Long = use(_.ask("commitTime")).asLong
  def clusteringColumns: Seq[Seq[String]] = use(_.ask("clusteringColumns")).items.map(_.strings)
  def history(limit: Int): Seq[JsonNode] = use(_.ask("history", "limit" -> limit)).items

  /** @param bounded the columns whose extremes will be asked for */
  def select(filter: Any, zone: String, bounded: Seq[Seq[String]] = Nil, withStatistics: Boolean = false)
      : Selection =
    new Selection(table,
      use(_.ask("select", "filter" -> filter, "zone" -> zone, "bounded" -> bounded,
          "withStatistics" -> withStatistics)).asLong)

  def vacuum(spec: Map[String, Any]): Handle =
    new Handle("vacuum", use(_.ask("vacuum", spec.toSeq: _*)).asLong)

  /** Tells the tables whose files it shares that it is moving. Close the result once it has. */
  def announceMove(to: Location): AutoCloseable =
    new Handle("claim", use(_.ask("claimSharedFiles", "location" -> to)).asLong)

  def writeManifests(): Unit = use(_.ask("writeManifests"))

  def changeTasks(reading: Snapshot, first: Long, last: Long, packing: Map[String, Any],
      checksSchema: Boolean): Seq[Array[Byte]] =
    reading.use { other =>
      use(_.fetch("planChanges", "reading" -> other.id, "first" -> first, "last" -> last,
          "packing" -> packing, "checksSchema" -> checksSchema))
    }

  private[log] def use[T](body: Handle => T): T = try body(handle)
  finally Reference.reachabilityFence(this)
}

object Snapshot {
  private val cleaner = Cleaner.create()

  def latest(root: Location): Option[Snapshot] = {
    val store = root.store
    Core.on(store).table("latest", "root" -> root).present.map(new Snapshot(_, store))
  }

  def required(root: Location): Snapshot = latest(root).getOrElse(throw root.missing)

  private def closedAfter(owner: AnyRef, handle: Handle): Handle = {
    cleaner.register(owner, () => handle.close())
    handle
  }
}
