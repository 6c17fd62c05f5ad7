package io.ferrolake.table.settings

import java.util.Locale

import scala.jdk.CollectionConverters._

import io.ferrolake.bridge.Condition
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.util.CaseInsensitiveStringMap

/** The options of a read or a write. Keys ignore case. */
final class Options(entries: Map[String, String]) {
  private val values = CaseInsensitiveMap(entries)

  def all: Map[String, String] = values.originalMap.filter(_._2 != null)

  def get(key: String): Option[String] = values.get(key).flatMap(Option(_))
  def flag(key: String): Option[Boolean] = parsed(key, "must be true or false")(_.toBooleanOption)
  def long(key: String): Option[Long] = parsed(key, "must be a whole number")(_.toLongOption)

  def parsed[T](key: String, rule: String)(parse: String => Option[T]): Option[T] = get(key).map { text =>
    parse(text)
      .getOrElse(throw Condition.IllegalOption(s"Invalid value '$text' for option '$key', $rule."))
  }

  def updated(more: (String, String)*): Options = new Options(more.foldLeft(values)(_ + _).originalMap)

  def tableProperties: Map[String, String] =
    values.originalMap.filter(_._1.regionMatches(true, 0, "delta.", 0, 6))

  /** Those for Hadoop's file systems, and for the key service of encrypted files. */
  def hadoop: Map[String, String] = values.originalMap.collect {
    case (key, value) if Options.isForHadoop(key) => key -> value
    case (key, value) if Options.isForKeys(key.toLowerCase(Locale.ROOT)) =>
      key.toLowerCase(Locale.ROOT) -> value
  }

  /** Options may hold credentials, and plans print their parts. */
  override def toString: String = "options"
}

object Options {
  val empty: Options = new Options(Map.empty)

  /** Not for users: a statement sets it on a scan whose rows it puts back into the table, unencrypted. */
  val CopiedInClear: String = "ferrolake.copiedInClear"

  def isForHadoop(key: String): Boolean = key.startsWith("fs.") || key.startsWith("dfs.")

  private def isForKeys(key: String) =
    key.startsWith("parquet.encryption.") || key.startsWith("parquet.crypto.")

  def apply(options: CaseInsensitiveStringMap): Options =
    new Options(options.asCaseSensitiveMap.asScala.toMap)
}
