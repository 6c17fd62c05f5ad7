package io.ferrolake.table.storage.cloud

import java.util.concurrent.TimeUnit.MILLISECONDS

import org.apache.hadoop.conf.Configuration

/** @param chosen those of Hadoop's settings that are not its defaults */
private[storage] final class CloudSettings(all: => Configuration, val chosen: Map[String, String]) {
  lazy val hadoop: Configuration = all

  def text(key: String): Option[String] = Option(hadoop.getTrimmed(key)).filter(_.nonEmpty)

  /** A bucket's or an account's own setting counts even if it is empty. */
  def firstSet(own: String, common: String): String = if (hadoop.get(own) != null) own else common

  /** Zero stands for no limit. */
  def timeout(key: String, default: Long): Long =
    Some(hadoop.getTimeDuration(key, default, MILLISECONDS)).filter(_ > 0).getOrElse(Long.MaxValue)

  def millis(key: String, default: Long): Long = hadoop.getTimeDuration(key, default, MILLISECONDS).max(0)

  def count(key: String, default: Int): Int = hadoop.getInt(key, default).max(0)

  /** To ignore a setting, such as an encryption key, could be a security fault, so each must be known.
    *
    * @param known the names after `prefix` that are followed, or that only tune Hadoop's own client. One that ends
    *   with a dot stands for all that start so.
    */
  def allKnown(prefix: String, known: Seq[String], isForOthers: String => Boolean = _ => false)
      : Either[String, Unit] =
    chosen.keys.toSeq.sorted
      .find(key =>
        key.startsWith(prefix) && !isForOthers(key) && text(key).nonEmpty &&
          !known.exists(name =>
            if (name.endsWith(".")) key.startsWith(prefix + name) else key == prefix + name))
      .toLeft(())

  /** Another class than these may read other settings, or do more. */
  def isServedBy(scheme: String, classes: Option[String]*): Either[String, Unit] =
    Either.cond(classes.contains(text(s"fs.$scheme.impl")), (), s"fs.$scheme.impl")
}

private[storage] object CloudSettings {
  def names(text: String): Seq[String] = text.trim.split("\\s+").toSeq
}
