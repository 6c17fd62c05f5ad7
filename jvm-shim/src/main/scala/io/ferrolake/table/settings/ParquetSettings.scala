package io.ferrolake.table.settings

import java.util.Locale

import scala.jdk.CollectionConverters._

import io.ferrolake.bridge.{Condition, Errors, Reply}
import io.ferrolake.bridge.wire.{BloomSettings, CheckpointSettings, ColumnSettings, Rebase, TimestampForm, WriteSettings}
import io.ferrolake.compat.SparkSession
import org.apache.spark.sql.execution.datasources.parquet.ParquetOptions
import org.apache.spark.sql.internal.SQLConf

/** How Parquet files are to be written. Options outrank the table's properties, then come the session and Hadoop. */
final class ParquetSettings(spark: SparkSession, options: Options, properties: Map[String, String]) {
  private val conf = spark.sessionState.conf

  /** By key, and by the column that follows a `#`. */
  private val values: Map[(String, Option[String]), String] = {
    val hadoop = spark.sparkContext.hadoopConfiguration.getPropsWithPrefix("parquet.").asScala.map {
      case (key, value) => s"parquet.$key" -> value
    }
    Seq(hadoop, conf.getAllConfs, properties, options.all).flatten.collect {
      case (key, value) if value != null && key.regionMatches(true, 0, "parquet.", 0, 8) =>
        val (name, column) = key.span(_ != '#')
        (name.toLowerCase(Locale.ROOT), Option.when(column.nonEmpty)(column.tail)) -> value.trim
    }.toMap
  }

  /** For a table's new rows. */
  def ofRows: WriteSettings = {
    def rebase(mode: Any) = Rebase.read(Reply.named(mode))
    // Spark's own default is INT96, which Parquet has deprecated and keeps no bounds for.
    val timestamps =
      if (!conf.contains(SQLConf.PARQUET_OUTPUT_TIMESTAMP_TYPE.key)) TimestampForm.TimestampMicros
      else TimestampForm.read(Reply.named(conf.parquetOutputTimestampType))
    WriteSettings(codec, zstdLevel = value("compression.codec.zstd.level")(_.toIntOption).get,
      sparkVersion = spark.version,
      datetimeRebase = rebase(conf.getConf(SQLConf.PARQUET_REBASE_MODE_IN_WRITE)),
      int96Rebase = rebase(conf.getConf(SQLConf.PARQUET_INT96_REBASE_MODE_IN_WRITE)),
      zone = conf.sessionLocalTimeZone, timestamps = timestamps,
      isLegacyLayout = conf.writeLegacyParquetFormat, rowGroupRows = size("block.row.count.limit").get,
      rowGroupBytes = size("block.size").get, pageRows = size("page.row.count.limit").get,
      pageBytes = size("page.size").get, everyColumn = ofColumn(None),
      byColumn = values.keys.flatMap(_._2).map(column => column -> ofColumn(Some(column))).toMap, encryption)
  }

  def ofCheckpoints(partSize: Option[Long]): CheckpointSettings =
    CheckpointSettings(codec, spark.version, rowGroupRows = size("block.row.count.limit").get,
      pageRows = size("page.row.count.limit").get, conf.sessionLocalTimeZone, partSize)

  /** What to encrypt, and how. The key service's own settings may be secret, and travel in the store. */
  private def encryption: Map[String, String] = {
    // Spark hands these to Hadoop only when it starts.
    def setTooLate(key: String) = Option(conf.getConfString(s"spark.hadoop.$key", null)).filterNot(
      spark.sparkContext.getConf.getOption(s"spark.hadoop.$key").contains)
    if (ParquetSettings.asksForEncryption(setTooLate))
      throw Errors.unsupported(
        "Encryption by a spark.hadoop.parquet setting that was made after Spark started")
    val isAsked = ParquetSettings.asksForEncryption(key => values.get((key, None)))
    if (isAsked && values.get((ParquetSettings.Factory, None)).forall(_.isEmpty))
      throw Condition.Encryption(s"Encryption keys are named, but ${ParquetSettings.Factory} is not set.")
    values.collect { case ((key, None), value) if isAsked && ParquetSettings.Choices(key) => key -> value }
  }

  private def codec: String = {
    val name = new ParquetOptions(options.all, conf).compressionCodecClassName.toLowerCase(Locale.ROOT)
    if (name == "lzo") throw Errors.unsupported(s"The compression codec $name")
    name
  }

  private def ofColumn(column: Option[String]): ColumnSettings = {
    def own(name: String) = column.filter(_ => values.contains((s"parquet.$name", column)))
    def flag(name: String) = value(name, own(name))(_.toBooleanOption).get
    val distinct =
      column.flatMap(_ => value("bloom.filter.expected.ndv", column)(_.toLongOption.filter(_ > 0)))
    val hasFilter = flag("bloom.filter.enabled") || distinct.nonEmpty && own("bloom.filter.enabled").isEmpty
    def falseShare =
      value("bloom.filter.fpp", own("bloom.filter.fpp"))(
        _.toDoubleOption.filter(share => share > 0 && share < 1))
    ColumnSettings(hasDictionary = flag("enable.dictionary"),
      hasStatistics = flag("column.statistics.enabled"),
      Option.when(hasFilter)(BloomSettings(distinct.orElse(size("bloom.filter.expected.ndv")), falseShare.get,
        size("bloom.filter.max.bytes").get)))
  }

  private def size(name: String): Option[Long] = value(name)(_.toLongOption.map(_.max(1)))

  private def value[T](name: String, column: Option[String] = None)(parse: String => Option[T]): Option[T] = {
    val setting = Setting.honoured(s"parquet.$name")
    values.get((setting.key, column)).orElse(setting.values).map { text =>
      parse(text)
        .getOrElse(throw Condition.IllegalOption(s"Invalid value '$text' for ${setting.key}."))
    }
  }
}

object ParquetSettings {
  private val KeyDrivenFactory = "org.apache.parquet.crypto.keytools.PropertiesDrivenCryptoFactory"
  private val Factory = "parquet.crypto.factory.class"
  private val Triggers =
    Set("column.keys", "footer.key", "uniform.key").map("parquet.encryption." + _) + Factory
  private val Choices = Triggers ++ Set("algorithm", "complete.columns", "data.key.length.bits",
    "double.wrapping", "kek.length.bits", "key.material.store.internally", "kms.client.class",
    "plaintext.footer").map("parquet.encryption." + _)

  /** A cluster may name Parquet's own factory for all jobs: it encrypts only for those that name a key. */
  def asksForEncryption(setting: String => Option[String]): Boolean =
    Triggers.flatMap(setting).exists(value => value.nonEmpty && value != KeyDrivenFactory)
}
