package io.ferrolake

/** Tables as the sources and sinks of Structured Streaming.
  *
  * A batch that Spark replays has the same rows, and a table takes it once.
  */
package object stream
