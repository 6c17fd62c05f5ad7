package io.ferrolake.commands

/** Times a statement: finding its files, then rewriting them. */
private[commands] final class Stopwatch {
  private val start = System.nanoTime()
  private var scanMillis = 0L

  def millis: Long = (System.nanoTime() - start) / 1000000

  def filesFound(): Unit = scanMillis = millis

  def metrics: Map[String, Long] = {
    val total = millis
    Map("executionTimeMs" -> total, "scanTimeMs" -> scanMillis, "rewriteTimeMs" -> (total - scanMillis))
  }
}
