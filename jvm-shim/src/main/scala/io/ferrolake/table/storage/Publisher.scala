package io.ferrolake.table.storage

import java.io.IOException
import java.util.concurrent.{CompletableFuture, CompletionException}

import io.ferrolake.bridge.Errors
import org.apache.commons.io.IOUtils
import org.apache.hadoop.fs._
import org.apache.hadoop.fs.Options.Rename
import org.apache.hadoop.hdfs.DistributedFileSystem

/** A store's way to make a file appear whole, and only if its name is free. */
private[storage] trait Publisher {
  def create(path: Path, mayReplace: Boolean): Output

  /** Whether it relies on a condition that a server may ignore. */
  def isConditional: Boolean = false
}

private[storage] object Publisher {
  private val Azure = Set("abfs", "abfss", "adl", "wasb", "wasbs")
  private val IfAbsent = "fs.option.create.conditional.overwrite"
  private val locks = Array.fill(64)(new Object)

  /** Some stores look first and rename then. This makes that safe within one JVM. */
  def exclusively[T](path: Path)(work: => T): T = locks(path.hashCode & locks.length - 1).synchronized(work)

  def apply(system: FileSystem, path: Path, store: Store): Publisher = (system, path.toUri.getScheme) match {
    case (hdfs: DistributedFileSystem, _) => byRename(system)(hdfs.rename(_, _, _))
    case (_, scheme) if UserLogStore.hasOneDriver(store.storageSettings, scheme) =>
      byCreating(system, trustsStore = false) { file =>
        if (system.exists(file)) throw new FileAlreadyExistsException(file.toString)
        createIfAbsent(system, file).getOrElse(system.create(file, false))
      }
    case (_, "s3" | "s3a" | "s3n") =>
      byCreating(system, trustsStore = true) { file =>
        createIfAbsent(system, file).getOrElse(throw Errors.unsupported(
            s"Writing through ${system.getClass.getName}, which has no conditional PUT, unless one driver writes and " +
              "spark.delta.logStore.class is io.delta.storage.S3SingleDriverLogStore,"))
      }
    case (_, scheme) if scheme == "gs" || store.logStore(scheme).exists(_.endsWith(".IBMCOSLogStore")) =>
      byCreating(system, trustsStore = true)(system.create(_, false))
    case (_, scheme)
        if Azure(scheme) || store.logStore(scheme).exists(_.matches(".*(Azure|Local|OracleCloud)LogStore")) =>
      byPlainRename(system)
    case (_, scheme) =>
      try {
        val context = FileContext.getFileContext(path.toUri, store.configuration)
        byRename(system)(context.rename(_, _, _))
      } catch {
        case _: UnsupportedFileSystemException =>
          throw Errors.unsupported(
            s"Writing to the scheme $scheme, which has no rename that refuses to overwrite " +
              s"(fs.AbstractFileSystem.$scheme.impl) and no LogStore (spark.delta.logStore.$scheme.impl),")
      }
  }

  /** For file systems whose own rename refuses a name that is taken. */
  def byPlainRename(system: FileSystem): Publisher = byRename(system) { (from, to, how) =>
    if (how == Rename.OVERWRITE) system.delete(to, false)
    if (system.exists(to) || !system.rename(from, to)) {
      if (system.exists(to)) throw new FileAlreadyExistsException(to.toString)
      throw new PathIOException(to.toString, "The file cannot be renamed into place")
    }
  }

  private def byRename(system: FileSystem)(rename: (Path, Path, Rename) => Unit): Publisher = (path,
      mayReplace) =>
    Output.renamed(system, path) { staged =>
      exclusively(path) {
        try {
          rename(staged, path, if (mayReplace) Rename.OVERWRITE else Rename.NONE)
          true
        } catch { case _: FileAlreadyExistsException if !mayReplace => false }
      }
    }

  private def createIfAbsent(system: FileSystem, file: Path): Option[FSDataOutputStream] =
    Option.when(system.hasPathCapability(file, IfAbsent))(
      system.createFile(file).recursive().must(IfAbsent, true).build())

  /** @param trustsStore whether the store keeps writers apart, and not only the lock in this JVM */
  private def byCreating(system: FileSystem, trustsStore: Boolean)(
      createNew: Path => FSDataOutputStream): Publisher =
    new Publisher {
      override def isConditional: Boolean = trustsStore

      override def create(path: Path, mayReplace: Boolean): Output = new Output.Spooled(content =>
        exclusively(path)(uninterrupted {
          try {
            val stream = if (mayReplace) system.create(path, true) else createNew(path)
            // After a failure the stream stays open, because closing it would publish a part.
            IOUtils.copyLarge(content, stream)
            stream.close()
            true
          } catch { case _: IOException if !mayReplace && system.exists(path) => false }
        }))
    }

  /** On GCS, an interrupt of the writing thread can publish a part of the file. */
  private def uninterrupted(work: => Boolean): Boolean =
    try CompletableFuture.supplyAsync(() => work, new Thread(_, "ferrolake-publish").start()).join()
    catch { case error: CompletionException => throw error.getCause }
}
