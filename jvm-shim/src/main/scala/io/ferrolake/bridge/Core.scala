package io.ferrolake.bridge

import scala.jdk.CollectionConverters._

import com.fasterxml.jackson.databind.JsonNode
import io.ferrolake.storage.Store

/** Calls into Rust. The requests are defined in `native/bridge/src/requests`. */
sealed class Core private (store: Option[Store]) {
  import Core.Answer

  def table(request: String, fields: (String, Any)*): JsonNode =
    call("table", Map(request -> fields.toMap)).value

  def task(request: String, payload: Array[Byte], fields: (String, Any)*): Answer =
    call("task", Map(request -> fields.toMap), payload)

  private[bridge] def call(subject: String, request: Any, payload: Array[Byte] = Array.empty): Answer = {
    Library.load()
    val attachments = new java.util.ArrayList[Array[Byte]]
    val answer =
      Core.translating(Native.call(store.orNull, Json.bytes(Map(subject -> request)), payload, attachments))
    Answer(Json.parse(answer), attachments.asScala.toSeq)
  }
}

/** Takes the requests that touch no file, or only those of an object that has its store. */
object Core extends Core(None) {
  final case class Answer(value: JsonNode, attachments: Seq[Array[Byte]])

  def on(store: Store): Core = new Core(Some(store))

  def process(request: String): JsonNode = call("process", Map(request -> Map.empty)).value

  private[bridge] def translating[T](body: => T): T =
    try body
    catch {
      case error: NativeException =>
        throw Store
          .takeFailure(error.getMessage)
          .filter(_ => error.condition == "FERROLAKE_STORAGE")
          .getOrElse(Errors.fromCore(error.condition, error.getMessage, error.path))
    }
}

/** An object that lives in Rust until it is closed. */
class Handle(kind: String, val id: Long, core: Core = Core) extends AutoCloseable {
  def send(request: String, payload: Array[Byte], fields: (String, Any)*): Core.Answer =
    core.call(kind, Seq[Any](id, Map(request -> fields.toMap)), payload)

  def ask(request: String, fields: (String, Any)*): JsonNode = send(request, Array.empty, fields: _*).value

  def fetch(request: String, fields: (String, Any)*): Seq[Array[Byte]] =
    send(request, Array.empty, fields: _*).attachments

  override def close(): Unit = Core.translating(Native.close(id))
}
