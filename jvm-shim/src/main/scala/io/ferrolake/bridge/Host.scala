package io.ferrolake.bridge

import java.time.{ZoneId, ZoneOffset}
import java.util.TimeZone

import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.util.{DateTimeUtils, RebaseDateTime}
import org.slf4j.LoggerFactory

/** What Rust asks the JVM. Time zone rules come from here, so that they are always Spark's. */
object Host {
  private val log = LoggerFactory.getLogger("io.ferrolake")

  def instantInZone(zone: String, localMicros: Long): Long =
    DateTimeUtils.convertTz(localMicros, ZoneId.of(zone, ZoneId.SHORT_IDS), ZoneOffset.UTC)

  def rebaseJulianMicros(zone: String, micros: Long): Long =
    RebaseDateTime.rebaseJulianToGregorianMicros(Option(zone).getOrElse(TimeZone.getDefault.getID), micros)

  def rebaseGregorianMicros(zone: String, micros: Long): Long =
    RebaseDateTime.rebaseGregorianToJulianMicros(zone, micros)

  def warn(message: String): Unit = log.warn(message)

  def inform(message: String): Unit = log.info(message)

  def isCancelled(): Boolean =
    Option(TaskContext.get()).fold(Thread.currentThread.isInterrupted)(_.isInterrupted())
}
