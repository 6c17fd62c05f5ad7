package io.ferrolake.table.storage

import java.io.{Closeable, InputStream}
import java.nio.file.{Files, StandardOpenOption}
import java.util.UUID

import scala.util.Using

import org.apache.hadoop.fs.{FileSystem, Path, StreamCapabilities}

/** A file that is being written. Closing it unfinished leaves nothing. */
private[storage] trait Output extends Closeable {
  def write(bytes: Array[Byte]): Unit

  /** False if the name was taken. */
  def finish(): Boolean
}

private[storage] object Output {

  /** Under its final name, or under one that `publish` changes. */
  class Direct(system: FileSystem, path: Path, publish: Path => Boolean = _ => true) extends Output {
    private val stream = system.create(path, true)
    private var isKept = false

    override def write(bytes: Array[Byte]): Unit = stream.write(bytes)

    override def finish(): Boolean = {
      stream.close()
      isKept = publish(path)
      isKept
    }

    override def close(): Unit = if (!isKept) {
      try if (stream.hasCapability(StreamCapabilities.ABORTABLE_STREAM)) stream.abort() else stream.close()
      finally system.delete(path, false)
    }
  }

  def renamed(system: FileSystem, target: Path)(rename: Path => Boolean): Output =
    new Direct(system, new Path(target.getParent, s".${UUID.randomUUID()}.tmp"), rename)

  /** Gathers the content on local disk, for a store on which a file that is begun cannot be taken back. */
  final class Spooled(publish: InputStream => Boolean) extends Output {
    private val spool = Files.createTempFile("ferrolake", null)

    override def write(bytes: Array[Byte]): Unit = Files.write(spool, bytes, StandardOpenOption.APPEND)
    override def finish(): Boolean = Using.resource(Files.newInputStream(spool))(publish)
    override def close(): Unit = Files.delete(spool)
  }
}
