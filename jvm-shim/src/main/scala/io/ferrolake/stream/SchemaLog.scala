package io.ferrolake.stream

import io.ferrolake.bridge.{Condition, Core}
import io.ferrolake.bridge.wire.Break
import io.ferrolake.compat.{NumberedFiles, SparkSession}
import io.ferrolake.table.{Definition, Snapshot}
import io.ferrolake.table.settings.{Options, Settings}
import io.ferrolake.table.storage.Location
import org.apache.hadoop.fs.Path

/** The definitions that a stream has read its table with, one file each. */
private[stream] final class SchemaLog private (spark: SparkSession, table: Definition, files: NumberedFiles,
    options: Options) {
  import SchemaLog._

  def current: Option[Logged] = files.last.map(entry)

  def checkBelongsTo(source: Path): Unit = {
    val checkpoint = Location.of(spark, source.getParent.getParent.toString).path
    if (!files.folder.toString.startsWith(s"$checkpoint/"))
      throw Condition.SchemaLogElsewhere(
        s"schemaTrackingLocation must lie inside the checkpoint, $checkpoint.")
  }

  def append(snapshot: Snapshot, source: String): Unit =
    files.append(Core.schemaLogText(snapshot.table.whole, snapshot.version, source))

  /** Fails unless the user has allowed each kind of break between the last two definitions. */
  def checkConsent(source: String): Unit = files.last.filter(_ > 0).foreach { last =>
    val now = entry(last)
    val old = entry(now.previous.getOrElse(last - 1))
    val settings = new Settings(spark)
    Core.breaks(old.table.whole, now.table.whole).foreach { kind =>
      val option = s"allowSourceColumn$kind"
      val answers = options.get(option) ++ settings.consents(kind.toString, source.hashCode)
      if (!answers.exists(Set("always",
          now.version.toString)) && !(kind == Break.TypeChange && settings.streamsPastWidening)) {
        throw Condition.StreamNeedsConsent(
          s"Version ${now.version} changed the schema in a way that may break what is downstream. To go on, set the option $option to ${now.version} or to always.")
      }
    }
  }

  private def entry(number: Long): Logged = {
    val file = Core.parseSchemaLog(table.whole, s"${files.folder}/$number", files.read(number))
    Logged(file.version, new Definition(file.table, table.store), file.previous)
  }
}

private[stream] object SchemaLog {

  /** @param previous the number of the entry that it follows, if that is not the one before it */
  final case class Logged(version: Long, table: Definition, previous: Option[Long] = None)

  def location(options: Options): Option[String] =
    options.get("schemaTrackingLocation").orElse(options.get("schemaLocation"))

  def of(spark: SparkSession, table: Definition, options: Options): Option[SchemaLog] =
    location(options).map { location =>
      val name = (s"_schema_log_${table.id}" +: options.get("streamingSourceTrackingId").toSeq).mkString("_")
      new SchemaLog(spark, table, new NumberedFiles(spark, new Path(Location.of(spark, location).path, name)),
        options)
    }
}
