package io.ferrolake.storage

import java.io.{Closeable, FileNotFoundException}
import java.util.concurrent.atomic.AtomicLong

import scala.collection.concurrent.TrieMap

import com.fasterxml.jackson.databind.JsonNode
import io.ferrolake.bridge.Json
import io.ferrolake.bridge.Json.{obj, Node}
import org.apache.hadoop.fs._
import org.apache.hadoop.hdfs.protocol.HdfsFileStatus
import org.apache.hadoop.util.functional.FutureIO

/** Answers Rust's requests with Hadoop's file systems. Rust knows an open file by a number. */
private[storage] final class HadoopFiles(store: Store) {
  private val systems = TrieMap.empty[(String, String), FileSystem]
  private val streams = TrieMap.empty[Long, Closeable]
  private val lastId = new AtomicLong

  @volatile var hasRead: Boolean = false

  def answer(request: JsonNode, payload: Array[Byte]): Array[Byte] = {
    val path = new Path(request.get("path").asText)
    def stream[T] = streams(request.long("id")).asInstanceOf[T]
    request.get("name").asText match {
      case "read" =>
        val bytes = new Array[Byte](request.long("length").toInt)
        stream[PositionedReadable].readFully(request.long("offset"), bytes)
        hasRead = true
        bytes
      case "write" =>
        stream[Output].write(payload)
        Array.empty
      case "finish" =>
        Json.bytes(Option.when(stream[Output].finish())(describe(status(path))))
      case "close" =>
        streams.remove(request.long("id")).foreach(_.close())
        Array.empty
      case name => Json.bytes(about(path, name, request))
    }
  }

  private def about(path: Path, name: String, request: JsonNode): Any = name match {
    case "configuration" =>
      val scheme = path.toUri.getScheme
      obj("hasLogStore" -> UserLogStore.className(store, scheme).nonEmpty,
        "s3" -> Option.when(Publisher.isS3(scheme))(store.s3Settings(scheme)))
    case "status" => unlessMissing(status(path)).map(describe)
    case "list" => list(path, request.get("first").asText).map(describe)
    case "open" =>
      val (input, size) = logStore(path).filter(_ => UserLogStore.holds(path)).fold(open(path))(_.open(path))
      Seq(register(input), size)
    case "create" => register(create(path, request.get("mode").asText))
    case "conditionalServer" =>
      Option.when(logStore(path).isEmpty && publisher(path).isConditional)(
        s"${system(path).getUri} ${Option(system(path).getConf).map(_.get("fs.s3a.endpoint"))}")
    case "delete" =>
      if (!system(path).delete(path, false) && system(path).exists(path))
        throw new PathIOException(path.toString, "The file cannot be deleted")
      null
    case "deleteEmptyFolder" =>
      unlessMissing(system(path).listStatus(path)).exists(_.isEmpty) && (try system(path).delete(path, false)
      catch { case _: PathIsNotEmptyDirectoryException => false })
  }

  /** A LogStore may hold a commit that it puts into the file system only when it lists. */
  private def status(path: Path): FileStatus =
    logStore(path).filter(_ => UserLogStore.holds(path) && path.getName.endsWith(".json")) match {
      case None => system(path).getFileStatus(path)
      case Some(logStore) =>
        logStore
          .listFrom(path)
          .find(_.getPath.getName == path.getName)
          .getOrElse(throw new FileNotFoundException(path.toString))
    }

  private def list(folder: Path, first: String): Seq[FileStatus] = unlessMissing {
    logStore(folder).filter(_ => folder.getName == "_delta_log") match {
      case Some(logStore) => logStore.listFrom(new Path(folder, if (first.isEmpty) "0" else first))
      case None => system(folder).listStatus(folder).toSeq
    }
    // Hadoop lists a file as its own content.
  }.toSeq.flatten.filter(found =>
    !found.isSymlink && found.getPath.depth > folder.depth && found.getPath.getName >= first)

  private def open(path: Path): (FSDataInputStream, Long) = {
    val status = system(path).getFileStatus(path)
    val builder =
      system(path).openFile(path).withFileStatus(status).opt("fs.option.openfile.read.policy", "random")
    (FutureIO.awaitFuture(builder.build()), status.getLen)
  }

  private def create(path: Path, mode: String): Output = (mode, logStore(path)) match {
    case ("Unique", _) => new Output.Direct(system(path), path)
    case (_, Some(logStore)) if UserLogStore.holds(path) =>
      logStore.create(path, mayReplace = mode == "Replace")
    // Beside a LogStore, these are checkpoints and checksums, which two writers would write alike.
    case (_, Some(_)) => Publisher.byPlainRename(system(path)).create(path, mayReplace = mode == "Replace")
    case _ => publisher(path).create(path, mayReplace = mode == "Replace")
  }

  private def publisher(path: Path) = Publisher(system(path), path, store)

  private def logStore(path: Path): Option[UserLogStore] = UserLogStore
    .className(store, path.toUri.getScheme)
    .map(name => new UserLogStore(name, store))

  /** Hadoop's own cache may be switched off. */
  private def system(path: Path): FileSystem =
    systems.getOrElseUpdate((path.toUri.getScheme, path.toUri.getAuthority),
      path.getFileSystem(store.configuration))

  private def register(stream: Closeable): Long = {
    val id = lastId.incrementAndGet()
    streams(id) = stream
    id
  }

  private def describe(status: FileStatus): Map[String, Any] = {
    val identity = status match {
      case tagged: EtagSource => Option(tagged.getEtag).getOrElse("")
      case hdfs: HdfsFileStatus => hdfs.getFileId.toString
      case _ => ""
    }
    obj("name" -> status.getPath.getName, "size" -> status.getLen,
      "modifiedMillis" -> status.getModificationTime, "isFolder" -> status.isDirectory,
      "identity" -> identity)
  }

  private def unlessMissing[T](body: => T): Option[T] =
    try Some(body)
    catch { case _: FileNotFoundException | _: ParentNotDirectoryException => None }
}
