package io.ferrolake.table.storage

import java.io.{BufferedReader, Closeable, InputStreamReader}
import java.lang.reflect.InvocationTargetException
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.Files
import java.util.concurrent.ConcurrentHashMap

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.ferrolake.bridge.Condition
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileAlreadyExistsException, FileStatus, FileSystem, FSDataInputStream, Path}

/** An `io.delta.storage.LogStore` from the user's jars. That class is theirs too, so the calls are reflective. */
private[storage] final class UserLogStore(className: String, store: Store) {
  private val configuration = store.configuration

  /** Shared, because it may hold locks and connections. */
  private val instance =
    try {
      val loaded = configuration.getClassByName(className)
      UserLogStore.instances.computeIfAbsent((loaded, store.storageSettings),
        _ => loaded.getConstructor(classOf[Configuration]).newInstance(configuration).asInstanceOf[AnyRef])
    } catch {
      case error: InvocationTargetException => throw error.getCause
      case error @ (_: ReflectiveOperationException | _: LinkageError) =>
        throw Condition.LogStore(s"The LogStore $className cannot be loaded: $error. It and the " +
          "jar delta-storage must be on the class path, and its constructor must take a Hadoop Configuration.")
    }

  def listFrom(first: Path): Seq[FileStatus] =
    call[java.util.Iterator[FileStatus]]("listFrom", classOf[Path] -> first).asScala.toVector

  /** The lines, in a local file that is gone once it is closed. */
  def open(path: Path): (FSDataInputStream, Long) =
    Using.resource(call[java.util.Iterator[String] with Closeable]("read", classOf[Path] -> path)) { lines =>
      val copy = Files.createTempFile("ferrolake", null)
      try {
        Files.write(copy, (() => lines): java.lang.Iterable[String], UTF_8)
        (FileSystem.getLocal(configuration).getRaw.open(new Path(copy.toUri)), Files.size(copy))
      } finally copy.toFile.delete()
    }

  def create(path: Path, mayReplace: Boolean): Output = new Output.Spooled({ content =>
    val lines = new BufferedReader(new InputStreamReader(content, UTF_8)).lines.iterator
    path.getFileSystem(configuration).mkdirs(path.getParent)
    try {
      Publisher.exclusively(path)(call[Any]("write", classOf[Path] -> path,
        classOf[java.util.Iterator[_]] -> lines, classOf[java.lang.Boolean] -> Boolean.box(mayReplace)))
      true
    } catch {
      case _: java.nio.file.FileAlreadyExistsException | _: FileAlreadyExistsException if !mayReplace => false
    }
  })

  private def call[T](method: String, arguments: (Class[_], AnyRef)*): T = {
    val (types, values) = (arguments :+ (classOf[Configuration] -> configuration)).unzip
    Reflect.unwrapping(
      instance.getClass.getMethod(method, types: _*).invoke(instance, values: _*).asInstanceOf[T])
  }
}

private[storage] object UserLogStore {
  private val instances = new ConcurrentHashMap[(Class[_], Map[String, String]), AnyRef]
  private val BuiltIn =
    """(io\.delta|org\.apache\.spark\.sql\.delta)\.storage\.""" +
      "(Azure|Delegating|GCS|HDFS|IBMCOS|Local|OracleCloud|S3SingleDriver)LogStore"

  def named(settings: Map[String, String], scheme: String): Option[String] =
    Seq(s"spark.delta.logStore.$scheme.impl", s"delta.logStore.$scheme.impl", "spark.delta.logStore.class",
      "delta.logStore.class").flatMap(settings.get).headOption.map(_.trim)

  /** Whether the user has said that only this JVM writes. */
  def hasOneDriver(settings: Map[String, String], scheme: String): Boolean =
    named(settings, scheme).exists(name => name.matches(BuiltIn) && name.endsWith(".S3SingleDriverLogStore"))

  /** None for Delta's own, which stand for ours. */
  def className(store: Store, scheme: String): Option[String] =
    store.logStore(scheme).filterNot(_.matches(BuiltIn))

  /** The files that delta-spark reads and writes through a LogStore. */
  def holds(path: Path): Boolean =
    path.getParent.getName == "_delta_log" && (path.getName.endsWith(
      ".json") || path.getName == "_last_checkpoint")
}
