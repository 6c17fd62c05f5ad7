package io.ferrolake.table.storage

import scala.jdk.CollectionConverters._
import scala.util.control.NonFatal

import io.ferrolake.bridge.Condition
import io.ferrolake.bridge.wire._
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.parquet.crypto.{DecryptionPropertiesFactory, EncryptionPropertiesFactory}
import org.apache.parquet.hadoop.api.WriteSupport.WriteContext
import org.apache.parquet.hadoop.metadata.ColumnPath
import org.apache.parquet.schema.{GroupType, MessageType, PrimitiveType, Type}

/** Gets the keys of encrypted files from the job's own crypto factory, and so from its `KmsClient`. Rust does the
  * encrypting.
  */
private[storage] object KeyService {

  def toWrite(store: Store, path: Path, file: NewFile): Option[NewKeys] = {
    val configuration = new Configuration(store.configuration)
    file.settings.foreach { case (key, value) => configuration.set(key, value) }
    val context = new WriteContext(new MessageType("spark_schema", outline(file.columns).asJava),
      Map.empty[String, String].asJava)
    val factory = EncryptionPropertiesFactory.loadFactory(configuration)
    Option(factory.getFileEncryptionProperties(configuration, path, context)).map { keys =>
      val columns = file.columns.map(ColumnPath.get(_: _*))
      Option(keys.getEncryptedColumns).flatMap(_.keySet.asScala.diff(columns.toSet).headOption).foreach {
        absent =>
          throw Condition.Encryption(
            s"A key is named for the column ${absent.toDotString}, which the files lack. " +
              s"Their columns are ${columns.take(20).map(_.toDotString).mkString(", ")}${if (columns.size > 20) " and more"
                else ""}.")
      }
      val algorithm = keys.getAlgorithm
      val (unique, isPrefixSupplied) =
        if (algorithm.isSetAES_GCM_V1)
          (algorithm.getAES_GCM_V1.getAad_file_unique, algorithm.getAES_GCM_V1.isSupply_aad_prefix)
        else (algorithm.getAES_GCM_CTR_V1.getAad_file_unique, algorithm.getAES_GCM_CTR_V1.isSupply_aad_prefix)
      val protections = columns.map(keys.getColumnProperties).map {
        case column if !column.isEncrypted => ColumnProtection.Plain
        case column if column.isEncryptedWithFooterKey => ColumnProtection.FooterKey
        case column => ColumnProtection.OwnKey(key(column.getKeyBytes, column.getKeyMetaData))
      }
      NewKeys(key(keys.getFooterKey, keys.getFooterKeyMetadata), keys.encryptedFooter,
        numbers(keys.getFileAAD.dropRight(unique.length)), !isPrefixSupplied, protections)
    }
  }

  def toRead(store: Store, path: Path, wanted: WantedKeys): Option[FoundKeys] = for {
    factory <- Option(DecryptionPropertiesFactory.loadFactory(store.configuration))
    keys <- Option(factory.getFileDecryptionProperties(store.configuration, path))
  } yield {
    def find(explicit: Array[Byte], metadata: Seq[Int]) = Option(explicit)
      .orElse(Option(keys.getKeyRetriever).flatMap(service =>
          Option(service.getKey(metadata.map(_.toByte).toArray))))
      .fold(throw Condition.Encryption(s"The crypto factory has no key for $path."))(numbers)
    // First, because only its metadata says where the key service is.
    val footer =
      try find(keys.getFooterKey, wanted.footer)
      catch {
        case NonFatal(cause) =>
          throw Condition.Encryption(s"The footer of $path is encrypted, and its key cannot be had: $cause")
      }
    val columns = wanted.columns.map { column =>
      try FoundKey.Granted(find(keys.getColumnKey(ColumnPath.get(column.path: _*)), column.metadata))
      catch { case NonFatal(refusal) => FoundKey.Withheld(refusal.toString) }
    }
    FoundKeys(footer, Option(keys.getAADPrefix).map(numbers), columns)
  }

  /** A schema with the names and the nesting of these leaves, which is what a factory picks columns by. */
  private def outline(paths: Seq[Seq[String]]): Seq[Type] = {
    val below = paths.groupMap(_.head)(_.tail)
    paths.map(_.head).distinct.map {
      case name if below(name).head.isEmpty =>
        new PrimitiveType(Type.Repetition.OPTIONAL, PrimitiveType.PrimitiveTypeName.BINARY, name)
      case name => new GroupType(Type.Repetition.OPTIONAL, name, outline(below(name)).asJava)
    }
  }

  private def key(bytes: Array[Byte], metadata: Array[Byte]) =
    NewKey(numbers(bytes), Option(metadata).map(numbers))

  private def numbers(bytes: Array[Byte]): Seq[Int] = bytes.toSeq.map(_ & 0xff)
}
