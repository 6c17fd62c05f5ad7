package io.ferrolake.bridge

import scala.collection.mutable

import org.apache.spark.unsafe.Platform

/** Owns the off-heap buffers of one writer, and frees them together. */
private[bridge] final class Arena extends AutoCloseable {
  private val buffers = mutable.ArrayBuffer.empty[Buffer]

  /** Roughly what strings and arrays add to the current batch. */
  var variableBytes: Long = 0

  def buffer(): Buffer = buffers.addOne(new Buffer).last

  override def close(): Unit = buffers.foreach(_.free())
}

private[bridge] final class Buffer {
  private[this] var start = 0L
  private[this] var size = 0L

  def address: Long = start

  /** Keeps the content, and returns the address, which may have moved. */
  def reserve(bytes: Long): Long = {
    if (bytes > size || start == 0) grow(bytes)
    start
  }

  private def grow(bytes: Long): Unit = {
    val wanted = bytes.max(2 * size).max(64)
    start = Platform.reallocateMemory(start, size, wanted)
    size = wanted
  }

  /** Fills the buffer with 64-bit words, and returns its address. */
  def fill(words: Seq[Long]): Long = {
    reserve(8L * words.size)
    words.zipWithIndex.foreach { case (word, at) => Platform.putLong(null, start + 8L * at, word) }
    start
  }

  def free(): Unit = {
    Platform.freeMemory(start)
    start = 0
    size = 0
  }
}
