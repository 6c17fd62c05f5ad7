package io.ferrolake.streaming

import scala.util.Try

import com.fasterxml.jackson.databind.JsonNode
import io.ferrolake.bridge.{Core, Errors, Json}
import io.ferrolake.bridge.Json.{obj, Node}
import io.ferrolake.conf.{Options, Settings}
import io.ferrolake.log.{Definition, Snapshot}
import io.ferrolake.storage.Location
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.classic.SparkSession

/** The definitions that a stream has read its table with, in delta-spark's form. */
private[streaming] final class SchemaLog private (spark: SparkSession, table: Definition,
    files: NumberedFiles, options: Options) {
  import SchemaLog._

  def current: Option[Entry] = files.last.map(entry)

  def checkBelongsTo(source: Path): Unit = {
    val checkpoint = Location.of(spark, source.getParent.getParent.toString).path
    if (!files.folder.toString.startsWith(s"$checkpoint/"))
      throw Errors("DELTA_STREAMING_SCHEMA_LOCATION_NOT_UNDER_CHECKPOINT",
        s"schemaTrackingLocation must lie inside the checkpoint, $checkpoint.")
  }

  def append(snapshot: Snapshot, source: String): Unit = files.append("v1\n" + Json.text(
    obj("tableId" -> table.id, "deltaCommitVersion" -> snapshot.version,
      "dataSchemaJson" -> snapshot.table.storedSchema.json,
      "partitionSchemaJson" -> snapshot.table.storedSchema
        .copy(snapshot.table.partitionSchema.names.map(snapshot.table.storedSchema(_)))
        .json, "sourceMetadataPath" -> source, "tableConfigurations" -> snapshot.table.properties,
      "protocolJson" -> Json.text(obj("protocol" -> snapshot.table.protocol)))))

  /** Fails unless the user has allowed each kind of break between the last two definitions. */
  def checkConsent(source: String): Unit = files.last.filter(_ > 0).foreach { last =>
    val now = entry(last)
    val old = entry(now.previous.getOrElse(last - 1))
    val settings = new Settings(spark)
    Core.table("breaks", "old" -> old.table.encoded, "new" -> now.table.encoded).strings.foreach { kind =>
      val option = s"allowSourceColumn$kind"
      val answers = options.get(option) ++ settings.consents(kind, source.hashCode)
      if (!answers.exists(Set("always",
          now.version.toString)) && !(kind == "TypeChange" && settings.streamsPastWidening)) {
        throw Errors("DELTA_STREAMING_CANNOT_CONTINUE_PROCESSING_POST_SCHEMA_EVOLUTION",
          s"Version ${now.version} changed the schema in a way that may break what is downstream. To go on, set the option $option to ${now.version} or to always.")
      }
    }
  }

  private def entry(number: Long): Entry = {
    val text = files.read(number)
    Try(parse(Json.parse(text.stripPrefix("v1")))).fold(
      cause =>
        throw Errors("DELTA_STREAMING_SCHEMA_LOG_DESERIALIZE_FAILED",
          s"${files.folder}/$number is damaged, or is from a later release.").initCause(cause), identity)
  }

  private def parse(stored: JsonNode): Entry = {
    require(stored.path("deltaCommitVersion").canConvertToLong && stored.path("dataSchemaJson").isTextual)
    val metadata = obj("id" -> table.id, "schemaString" -> stored.get("dataSchemaJson").asText,
      "partitionColumns" -> Json
        .parse(stored.get("partitionSchemaJson").asText)
        .get("fields")
        .items
        .map(_.get("name").asText),
      "configuration" -> stored.lift("tableConfigurations").fold(table.properties)(_.stringMap))
    val protocol =
      stored.lift("protocolJson").fold(table.protocol)(text => Json.parse(text.asText).get("protocol"))
    val described =
      Core.table("describe",
        "table" -> obj("location" -> table.location, "protocol" -> protocol, "metadata" -> metadata))
    Entry(stored.long("deltaCommitVersion"), new Definition(described, table.store),
      stored.lift("previousMetadataSeqNum").map(_.asLong))
  }
}

private[streaming] object SchemaLog {

  /** @param previous the number of the entry that it follows, if that is not the one before it */
  final case class Entry(version: Long, table: Definition, previous: Option[Long] = None)

  def location(options: Options): Option[String] =
    options.get("schemaTrackingLocation").orElse(options.get("schemaLocation"))

  def of(spark: SparkSession, table: Definition, options: Options): Option[SchemaLog] =
    location(options).map { location =>
      val name = (s"_schema_log_${table.id}" +: options.get("streamingSourceTrackingId").toSeq).mkString("_")
      new SchemaLog(spark, table, new NumberedFiles(spark, new Path(Location.of(spark, location).path, name)),
        options)
    }
}
