package io.ferrolake.streaming

import io.ferrolake.bridge.{Core, Errors, Handle, Json}
import io.ferrolake.bridge.Json.{obj, Node}
import io.ferrolake.catalog.TimeTravel
import io.ferrolake.conf.Settings
import io.ferrolake.log.{Snapshot, Transaction}
import io.ferrolake.read.{ChangeFeed, ScanTask, TaskReaders}
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.connector.read.InputPartition
import org.apache.spark.sql.connector.read.streaming._

/** One run of a query's source. Rust decides which files a batch has. */
private[streaming] final class LakeStream(source: StreamSource, checkpoint: String,
    override val createReaderFactory: TaskReaders)
    extends MicroBatchStream with SupportsTriggerAvailableNow {
  import source.{reading, schemaLog, settings => options}

  private val spark = source.table.spark
  private val settings = new Settings(spark)
  private var lastVersion = Option.empty[Long]
  private var isLogged = source.logged.nonEmpty

  schemaLog.filterNot(_ => settings.allowsSchemaLogAnywhere).foreach(_.checkBelongsTo(new Path(checkpoint)))

  private val files = new Handle("stream",
    Core
      .on(reading.table.store)
      .table("stream",
        (options.spec ++ obj("reading" -> reading.table.encoded, "readingVersion" -> reading.version,
          "tracksDefinition" -> schemaLog.nonEmpty) ++ settings.stream).toSeq: _*)
      .asLong)

  /** `latest` must mean the same version when the first batch is replayed. */
  private lazy val firstVersion = new NumberedFiles(spark, new Path(checkpoint, "ferrolake-start"))

  private lazy val chosenStart: Option[Position] = options.startingVersion
    .orElse(options.startingTimestamp.map(text =>
        ChangeFeed.firstVersion(latest, TimeTravel.parseTime(spark, text), settings)))
    .orElse(Option.when(options.startsAtLatest)(
        firstVersion.last.fold(latest.version + 1)(firstVersion.read(_).toLong)))
    .map(Position(_))

  private def latest = Snapshot.required(source.table.root)

  /** Stands for the start of a new query, which is known only once its first batch is. */
  override val initialOffset: Offset = new Offset { override def json: String = "{}" }

  override def deserializeOffset(json: String): Offset = LakeOffset.parse(reading.table.id, json)
  override def getDefaultReadLimit: ReadLimit = options.limit
  override def prepareForTriggerAvailableNow(): Unit = lastVersion = Some(latest.version)
  override def latestOffset(): Offset =
    throw new IllegalStateException("Spark passes a limit to a source that takes one.")
  override def commit(end: Offset): Unit = ()
  override def stop(): Unit = files.close()
  override def toString: String = s"DeltaSource[${source.table.root}]"

  override def latestOffset(start: Offset, limit: ReadLimit): Offset = {
    val known = Some(start).collect { case offset: LakeOffset => offset }
    val from = known
      .map(_.position)
      .orElse(chosenStart)
      .getOrElse(Position(lastVersion.getOrElse(latest.version), inSnapshot = true))
    schemaLog.foreach(follow(_, from))
    val end = Position.of(files.ask("endAfter", "start" -> from, "resumes" -> known.nonEmpty,
      "limits" -> (limits(limit) + ("lastVersion" -> lastVersion))))
    if (end == from) known.orNull
    else {
      if (known.isEmpty && options.startsAtLatest && firstVersion.last.isEmpty)
        firstVersion.append(from.version.toString)
      LakeOffset(reading.table.id, end)
    }
  }

  override def planInputPartitions(start: Offset, end: Offset): Array[InputPartition] = {
    val until = end.asInstanceOf[LakeOffset].position
    val from = Some(start)
      .collect { case offset: LakeOffset => offset.position }
      .orElse(chosenStart)
      .getOrElse(Position(if (until.inSnapshot) until.version else until.version - 1, inSnapshot = true))
    val tasks =
      files.fetch("plan", "start" -> from, "end" -> until, "packing" -> settings.packing).map(withoutExcluded)
    tasks.zipWithIndex.map { case (units, index) =>
      new ScanTask(index, units, Json.text(Transaction.AllRows))
    }.toArray
  }

  private def withoutExcluded(units: Array[Byte]): Array[Byte] = options.excluded.fold(units) { excluded =>
    Json.bytes(
      Json.parse(units).items.filter(unit => excluded.findFirstIn(unit.at("/file/path").asText).isEmpty))
  }

  private def limits(limit: ReadLimit): Map[String, Any] = limit match {
    case limit: ReadMaxFiles => obj("files" -> limit.maxFiles)
    case limit: ReadMaxBytes => obj("bytes" -> limit.maxBytes)
    case several: CompositeReadLimit => several.getReadLimits.flatMap(limits).toMap
    case _ => obj()
  }

  /** Records the definition in force at `position`, and stops the query if it reads with another. */
  private def follow(log: SchemaLog, position: Position): Unit =
    if (!isLogged || position.isBarrier && position.version > reading.version) {
      val newest = latest
      val snapshot = newest.at(position.version.min(newest.version), checksRetention = false)
      val isSame = !isLogged && snapshot.version == reading.version
      log.append(snapshot, checkpoint)
      isLogged = true
      if (!isSame && (position.isBarrier || snapshot.table.metadata != reading.table.metadata)) {
        throw Errors("DELTA_STREAMING_METADATA_EVOLUTION",
          s"From version ${snapshot.version} on, the table has another definition, which is now in the schema log. Restart the query.")
      }
    } else if (position.isBarrier) log.checkConsent(checkpoint)
}
