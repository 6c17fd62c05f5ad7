package io.ferrolake.log

import scala.collection.concurrent.TrieMap
import scala.util.{Try, Using}

import com.fasterxml.jackson.databind.JsonNode
import io.delta.exceptions.ConcurrentAppendException
import io.ferrolake.bridge.{BatchReader, Core, Errors, Handle, Library}
import io.ferrolake.bridge.Json.Node
import io.ferrolake.conf.{Options, Settings}
import io.ferrolake.storage.{Location, Store}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.types.StringType

/** A change to one table. Closing it without a commit deletes the files that it wrote. */
final class Transaction private (val spark: SparkSession, val root: Location, val base: Option[Snapshot],
    val options: Options, val store: Store, handle: Long)
    extends Handle("transaction", handle, Core.on(store)) {
  val settings: Settings = new Settings(spark)

  private var known = Option.empty[Definition]
  private var version = Option.empty[Long]
  private var hasUsedSessionVersion = false
  private val partitionTests = TrieMap.empty[Long, InternalRow => Boolean]

  /** The table as this transaction leaves it. Fails if Ferrolake cannot write it. */
  def table: Definition = known.getOrElse {
    known = Some(new Definition(ask("definition"), store))
    table
  }

  def define(change: Redefinition): Unit = {
    if (change.schema.exists(SparkInternals.contains(_) { case text: StringType => text != StringType }))
      throw Errors.unsupported("A string column with a collation")
    val ignoresVersions = new Options(change.properties.transform((_, value) => value.orNull))
      .flag("delta.ignoreProtocolDefaults")
      .contains(true)
    val defaults = settings.defaultProperties.filter { case (key, _) =>
      change.kind == Redefinition.Table && !change.properties.keys.exists(key.equalsIgnoreCase) &&
      !(ignoresVersions && key.matches("(?i)delta.min(Reader|Writer)Version"))
    }
    val fields = settings.definition ++ Map("kind" -> change.kind, "schema" -> change.schema.map(_.json),
      "partitionColumns" -> change.partitionBy, "clusterBy" -> change.clusterBy,
      "properties" -> (Redefinition.setting(defaults) ++ change.properties),
      "description" -> change.description)
    redefining("define", fields.toSeq: _*)
  }

  /** Once a commit has change files, readers of the feed see nothing else of it. */
  def hasChangeFiles: Boolean = totals.long("changeFiles") > 0

  def mark: JsonNode = ask("mark")
  def rearrange(): Unit = ask("rearrange")
  def numberOldFiles(): Unit = ask("numberOldFiles")
  def loseOutputs(): Unit = ask("loseOutputs")
  def dependOn(files: Selection): Unit = {
    partitionTests ++= files.partitionTest.map(files.id -> _)
    ask("dependOn", "selection" -> files.id)
  }
  def checkRemovable(): Unit = ask("checkRemovable")
  def remove(files: Selection): Unit = ask("remove", "selection" -> files.id)
  def removeWrittenPartitions(): Unit = ask("removeWrittenPartitions", "zone" -> settings.zone)
  def accept(taskOutput: Array[Byte]): Unit = send("accept", taskOutput)
  def leftovers: Seq[Array[Byte]] = fetch("leftovers")
  def totals: JsonNode = ask("totals")
  def changedPartitions: JsonNode = ask("partitions")
  def adopt(files: Array[Byte]): Unit = send("adopt", files)
  def shareFilesOf(folder: Location): Unit = ask("shareFilesOf", "folder" -> folder)
  def excludeOthers(): Unit = ask("excludeOthers")
  def askForCheckpoint(): Unit = ask("askForCheckpoint")

  def restore(wanted: Snapshot, checksFiles: Boolean): JsonNode =
    wanted.use(snapshot => redefining("restore", "snapshot" -> snapshot.id, "checksFiles" -> checksFiles))

  def cloneOf(source: Snapshot): Unit =
    source.use(snapshot =>
      redefining("clone", "root" -> root, "snapshot" -> snapshot.id,
        "checksFiles" -> !spark.sessionState.conf.ignoreMissingFiles))

  def nextStepToDrop(feature: String, truncatesHistory: Boolean, hasStepped: Boolean): JsonNode =
    redefining("dropFeature", "name" -> feature, "truncatesHistory" -> truncatesHistory,
      "hasStepped" -> hasStepped)

  private def redefining(request: String, fields: (String, Any)*): JsonNode = {
    known = None
    ask(request, fields: _*)
  }

  def removeAll(): Unit = base.foreach { snapshot =>
    Using.resource(snapshot.select(Transaction.AllRows, settings.zone))(remove)
  }

  /** False if the table already has this write, by its `txnAppId` and `txnVersion`. */
  def claimApplicationVersion(): Boolean = {
    val fromOptions = (options.get("txnAppId"),
      options.parsed("txnVersion", "must be a number from 0 up")(_.toLongOption.filter(_ >= 0)))
    val fromSession =
      settings.applicationVersion
    hasUsedSessionVersion = fromOptions._1.isEmpty && fromSession._2.nonEmpty
    (if (fromOptions == ((None, None))) fromSession else fromOptions) match {
      case (None, None) => true
      case (Some(application), Some(number)) =>
        val isNew = ask("applicationVersion", "application" -> application).present.forall(_.asLong < number)
        if (isNew) ask("setApplicationVersion", "application" -> application, "version" -> number)
        isNew
      case _ =>
        throw Errors("DELTA_INVALID_IDEMPOTENT_WRITES_OPTIONS",
          "Give both txnAppId and txnVersion, or neither.")
    }
  }

  /** After the statement has succeeded, or was skipped. */
  def releaseApplicationVersion(): Unit = if (hasUsedSessionVersion) settings.applicationVersionUsed()

  /** Commits nothing if nothing changed. */
  def commit(operation: String, parameters: Map[String, Any], metrics: Map[String, Long]): Unit =
    write(operation, parameters, metrics.transform((_, value) => value.toString),
      mayBeEmpty = settings.recordsEmptyCommits && Set("WRITE", "DELETE", "UPDATE", "MERGE")(operation))

  /** @param report the core's `Report` */
  def commitReport(report: JsonNode, moreParameters: (String, Any)*): Unit =
    write(report, moreParameters, mayBeEmpty = false)

  /** Commits even if nothing changed. */
  def record(report: JsonNode): Unit = write(report, Nil, mayBeEmpty = true)

  def hasCommitted: Boolean = version.nonEmpty

  private def write(report: JsonNode, moreParameters: Seq[(String, Any)], mayBeEmpty: Boolean): Unit =
    write(report.get("operation").asText, report.get("parameters").fieldMap ++ moreParameters,
      report.get("metrics").stringMap, mayBeEmpty)

  private def write(operation: String, parameters: Map[String, Any], metrics: Map[String, String],
      mayBeEmpty: Boolean): Unit = {
    val spec = Transaction.commitSpec(spark, options.get("userMetadata").orElse(settings.userMetadata)) ++
      Map[String, Any]("operation" -> operation, "parameters" -> parameters,
        "metrics" -> metrics.filter(_ => settings.recordsMetrics), "mayBeEmpty" -> mayBeEmpty)
    var answer = Option.empty[JsonNode]
    while (answer.isEmpty)
      try answer = Some(ask("commit", spec.toSeq: _*))
      catch { case conflict: ConcurrentAppendException => if (!settleDoubts()) throw conflict }
    version = answer.flatMap(_.present).map(_.asLong)
    version.foreach(settings.committed)
  }

  /** Tests the partitions that others have added to, with conditions that only Spark can evaluate. False if none is left. */
  private def settleDoubts(): Boolean = ask("doubts").present.exists { doubts =>
    val test = partitionTests(doubts.long("test"))
    val passes = BatchReader.mapRows(doubts.long("sender"), table.partitionSchema.map(_.dataType))(row =>
      Try(test(row)).getOrElse(true))
    ask("settleDoubts", "passes" -> passes)
    true
  }
}

object Transaction {
  private val current = new ThreadLocal[Transaction]

  val AllRows: Map[String, Any] = Map("and" -> Nil)

  /** The parts of the core's `CommitSpec` that do not depend on the statement. */
  def commitSpec(spark: SparkSession, userMetadata: Option[String]): Map[String, Any] = {
    val settings = new Settings(spark)
    Map("userMetadata" -> userMetadata,
      "engine" -> s"Apache-Spark/${spark.version} Ferrolake/${Library.version}",
      "checkpoint" -> settings.checkpoint, "skipsChecksum" -> !settings.writesChecksums)
  }

  /** The transaction on a table that this thread runs. Scans of the table read its snapshot. */
  def active(path: String): Option[Transaction] = Option(current.get).filter(_.root.path == path)

  def run[T](spark: SparkSession, table: Location, options: Options)(body: Transaction => T): T = {
    new Settings(spark).warnOfUnknown()
    val root = table.updated(options)
    val base = Snapshot.latest(root)
    val store = base.fold(root.store)(_.table.store)
    def begin(snapshot: Option[Long]): Long =
      Core.on(store).table("begin", "root" -> root, "base" -> snapshot).asLong
    val handle = base.fold(begin(None))(_.use(snapshot => begin(Some(snapshot.id))))
    Using.resource(new Transaction(spark, root, base, options, store, handle)) { transaction =>
      val outer = current.get
      current.set(transaction)
      try body(transaction)
      finally current.set(outer)
    }
  }
}
