package io.ferrolake.conf

import java.util.Locale

import scala.jdk.CollectionConverters._

import io.ferrolake.bridge.Errors
import io.ferrolake.bridge.Json.obj
import org.apache.spark.sql.classic.SparkSession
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

  /** The core's `WriteSettings`, for a table's rows. */
  def ofRows: Map[String, Any] = {
    refuseEncryption()
    val columns = values.keys.flatMap(_._2).map(column => column -> ofColumn(Some(column))).toMap
    val timestamps = Option.when(conf.contains(SQLConf.PARQUET_OUTPUT_TIMESTAMP_TYPE.key))(
      "timestamps" -> conf.parquetOutputTimestampType.toString)
    ofLog ++ timestamps ++ obj("zone" -> conf.sessionLocalTimeZone,
      "datetimeRebase" -> conf.getConf(SQLConf.PARQUET_REBASE_MODE_IN_WRITE).toString,
      "int96Rebase" -> conf.getConf(SQLConf.PARQUET_INT96_REBASE_MODE_IN_WRITE).toString,
      "isLegacyLayout" -> conf.writeLegacyParquetFormat,
      "zstdLevel" -> value("compression.codec.zstd.level")(_.toIntOption), "everyColumn" -> ofColumn(None),
      "byColumn" -> columns) ++ size("page.size").map("pageBytes" -> _)
  }

  def ofStoredRows: Map[String, Any] = ofRows.filter(_ != "timestamps" -> "TIMESTAMP_MILLIS")

  /** The part that also applies to checkpoints. */
  def ofLog: Map[String, Any] =
    obj("codec" -> codec, "sparkVersion" -> spark.version) ++ size("block.size").map("rowGroupBytes" -> _) ++
      size("block.row.count.limit").map("rowGroupRows" -> _) ++ size("page.row.count.limit").map(
        "pageRows" -> _)

  /** A cluster may name Parquet's own factory for all jobs: it encrypts only for those that name a key. */
  def refuseEncryption(): Unit = {
    val asked = Seq("encryption.column.keys", "encryption.footer.key", "encryption.uniform.key",
      "crypto.factory.class").map("parquet." + _).filter { key =>
      (values.get((key, None)) ++ Option(conf.getConfString(s"spark.hadoop.$key", null)))
        .exists(value => value.nonEmpty && value != ParquetSettings.KeyDrivenFactory)
    }
    asked.headOption.foreach(key => throw Errors.unsupported(s"Parquet encryption, which $key asks for,"))
  }

  private def codec: String = {
    val name = new ParquetOptions(options.all, conf).compressionCodecClassName.toLowerCase(Locale.ROOT)
    if (name == "lzo" || name == "brotli") throw Errors.unsupported(s"The compression codec $name")
    name
  }

  private def ofColumn(column: Option[String]): Map[String, Any] = {
    def own(name: String) = column.filter(_ => values.contains((s"parquet.$name", column)))
    def flag(name: String) = value(name, own(name))(_.toBooleanOption).get
    val distinct =
      column.flatMap(_ => value("bloom.filter.expected.ndv", column)(_.toLongOption.filter(_ > 0)))
    val hasFilter = flag("bloom.filter.enabled") || distinct.nonEmpty && own("bloom.filter.enabled").isEmpty
    obj("hasDictionary" -> flag("enable.dictionary"), "hasStatistics" -> flag("column.statistics.enabled"),
      "bloomFilter" -> Option.when(hasFilter)(obj(
          "distinctValues" -> distinct.orElse(size("bloom.filter.expected.ndv")),
          "falseShare" -> value("bloom.filter.fpp", own("bloom.filter.fpp"))(_.toDoubleOption.filter(share =>
              share > 0 && share < 1)), "maxBytes" -> size("bloom.filter.max.bytes"))))
  }

  private def size(name: String): Option[Long] = value(name)(_.toLongOption.map(_.max(1)))

  private def value[T](name: String, column: Option[String] = None)(parse: String => Option[T]): Option[T] = {
    val setting = Setting.honoured(s"parquet.$name")
    values.get((setting.key, column)).orElse(setting.values).map { text =>
      parse(text)
        .getOrElse(throw Errors("DELTA_ILLEGAL_OPTION", s"Invalid value '$text' for ${setting.key}."))
    }
  }
}

private object ParquetSettings {
  private val KeyDrivenFactory = "org.apache.parquet.crypto.keytools.PropertiesDrivenCryptoFactory"
}
