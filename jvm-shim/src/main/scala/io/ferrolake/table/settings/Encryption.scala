package io.ferrolake.table.settings

import io.ferrolake.bridge.Condition

/** What a write is to encrypt. An empty value counts as none, so that a blank option cannot undo a table's keys.
  *
  * @param layers Parquet's settings by lower-case key, from the strongest source to the weakest
  */
final class Encryption(layers: Seq[Map[String, String]]) {
  import Encryption._

  private def value(key: String) = layers.flatMap(_.get(key)).find(_.nonEmpty)

  /** Parquet refuses a key for all columns beside keys for some, so the strongest source decides between the two. */
  private val overruled =
    layers.map(_.filter(_._2.nonEmpty).keySet & Set(UniformKey, ColumnKeys)).find(_.nonEmpty) match {
      case Some(named) if !named(ColumnKeys) => Set(ColumnKeys, FooterKey)
      case Some(named) if !named(UniformKey) => Set(UniformKey)
      case _ => Set.empty[String]
    }

  private def hasOwnFactory = value(Factory).exists(_ != KeyDrivenFactory)

  /** A cluster may name Parquet's own factory for all jobs: it encrypts only for those that name a key. */
  def isAsked: Boolean = hasOwnFactory || Seq(ColumnKeys, FooterKey, UniformKey).exists(value(_).nonEmpty)

  /** For the crypto factory. The key service's own settings may be secret, and travel in the store. */
  def settings: Map[String, String] =
    if (!isAsked) Map.empty
    else if (value(Factory).isEmpty)
      throw Condition.Encryption(s"Encryption keys are named, but $Factory is not set.")
    else Choices.flatMap(key => value(key).map(key -> _)).toMap ++ overruled.map(_ -> "")

  /** The paths of the columns that are encrypted. None if all are, or if that is up to the job's own factory. */
  def onlyColumns: Option[Seq[String]] = {
    val chosen = settings.filter(_._2.nonEmpty)
    val isAll = hasOwnFactory || chosen
      .contains(UniformKey) || chosen.get(AllColumns).exists(_.equalsIgnoreCase("true"))
    // As in "key:column,column;key:column".
    Option.unless(isAll)(
      chosen.get(ColumnKeys).toSeq.flatMap(_.split(';')).flatMap(_.split(':').last.split(',')).map(_.trim))
  }
}

object Encryption {
  private val KeyDrivenFactory = "org.apache.parquet.crypto.keytools.PropertiesDrivenCryptoFactory"
  private val Factory = "parquet.crypto.factory.class"
  private val ColumnKeys = "parquet.encryption.column.keys"
  private val FooterKey = "parquet.encryption.footer.key"
  private val UniformKey = "parquet.encryption.uniform.key"
  private val AllColumns = "parquet.encryption.complete.columns"
  private val Choices = Seq(Factory, ColumnKeys, FooterKey, UniformKey, AllColumns) ++ Seq("algorithm",
    "data.key.length.bits", "double.wrapping", "kek.length.bits", "key.material.store.internally",
    "kms.client.class", "plaintext.footer").map("parquet.encryption." + _)

  /** Whether those of the settings that begin with `prefix` ask for encryption. */
  def isAskedBy(settings: Map[String, String], prefix: String): Boolean = {
    val options = new Options(settings)
    new Encryption(Seq(Choices.flatMap(key => options.get(prefix + key).map(key -> _.trim)).toMap)).isAsked
  }
}
