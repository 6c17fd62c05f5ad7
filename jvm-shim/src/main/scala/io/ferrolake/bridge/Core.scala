package io.ferrolake.bridge

import scala.jdk.CollectionConverters._

import com.fasterxml.jackson.databind.JsonNode

/** Calls into Rust. The requests are defined in `native/bridge/src/requests`. */
object Core {
  final case class Answer(value: JsonNode, attachments: Seq[Array[Byte]])

  def process(request: String): JsonNode = call("process", Map(request -> Map.empty)).value

  def table(request: String, fields: (String, Any)*): JsonNode =
    call("table", Map(request -> fields.toMap)).value

  def task(request: String, payload: Array[Byte], fields: (String, Any)*): Answer =
    call("task", Map(request -> fields.toMap), payload)

  private[bridge] def call(subject: String, request: Any, payload: Array[Byte] = Array.empty): Answer = {
    Library.load()
    val attachments = new java.util.ArrayList[Array[Byte]]
    val answer = translating(Native.call(Json.bytes(Map(subject -> request)), payload, attachments))
    Answer(Json.parse(answer), attachments.asScala.toSeq)
  }

  private[bridge] def translating[T](body: => T): T =
    try body
    catch {
      case error: NativeException => throw Errors.fromCore(error.condition, error.getMessage, error.path)
    }
}

/** An object that lives in Rust until it is closed. */
class Handle(kind: String, val id: Long) extends AutoCloseable {
  def send(request: String, payload: Array[Byte], fields: (String, Any)*): Core.Answer =
    Core.call(kind, Seq[Any](id, Map(request -> fields.toMap)), payload)

  def ask(request: String, fields: (String, Any)*): JsonNode = send(request, Array.empty, fields: _*).value

  def fetch(request: String, fields: (String, Any)*): Seq[Array[Byte]] =
    send(request, Array.empty, fields: _*).attachments

  override def close(): Unit = Core.translating(Native.close(id))
}
