package io.ferrolake.table.storage.cloud

import java.net.URI
import java.util.concurrent.atomic.AtomicLong

import scala.concurrent.duration._

import io.ferrolake.bridge.Host
import io.ferrolake.bridge.wire.{Bucket, Credentials}
import org.apache.hadoop.security.UserGroupInformation

/** What Rust's own client needs for a bucket. `credentials` asks Hadoop's provider, which keeps and renews them. */
private[storage] final class Connection(val bucket: Bucket, val credentials: () => Credentials) {
  val id: Long = Connection.lastId.incrementAndGet()

  @volatile private var declined = Option.empty[(String, Deadline)]

  /** The endpoint gets another chance after some minutes. */
  def decline(reason: String): Unit = declined = Some(reason -> 5.minutes.fromNow)

  private def detour: Option[String] = declined.collect {
    case (reason, until) if until.hasTimeLeft() => s"the endpoint's answer (${reason.stripSuffix(".")})"
  }
}

private[storage] object Connection {

  /** On the left is why the bucket is left to Hadoop. */
  type Choice = Either[String, Connection]

  private val lastId = new AtomicLong
  private val services = Map[String, (URI, CloudSettings) => Choice]("s3" -> S3.connect, "s3a" -> S3.connect,
    "s3n" -> S3.connect, "abfs" -> Azure.connect, "abfss" -> Azure.connect, "gs" -> Gcs.connect)

  /** A provider may read any setting, and may depend on the user. */
  private val choices = new Recent[(String, UserGroupInformation, Map[String, String]), Choice](64)
  private val warnings = new Recent[String, Unit](256)

  /** None for a scheme that is no cloud's. */
  def to(uri: URI, settings: => CloudSettings): Option[Choice] =
    services.get(uri.getScheme).filter(_ => uri.getAuthority != null).map { connect =>
      val (origin, own) = (s"${uri.getScheme}://${uri.getAuthority}", settings)
      val choice = choices((origin, UserGroupInformation.getCurrentUser, own.chosen))(
        connect(uri.resolve("/"), own)).flatMap(connection => connection.detour.toLeft(connection))
      for (reason <- choice.left.toOption) {
        val warning = s"Ferrolake reaches $origin through Hadoop, not its own client, because of $reason."
        warnings(warning)(Host.warn(warning))
      }
      choice
    }

  /** Makes each value once, without holding up those who want another. */
  private final class Recent[K, V](limit: Int) {
    private class Slot(make: => V) { lazy val value: V = make }

    private val slots = new java.util.LinkedHashMap[K, Slot](limit, 0.75f, true) {
      override def removeEldestEntry(eldest: java.util.Map.Entry[K, Slot]): Boolean = size > limit
    }

    def apply(key: K)(make: => V): V =
      slots.synchronized(slots.computeIfAbsent(key, _ => new Slot(make))).value
  }
}
