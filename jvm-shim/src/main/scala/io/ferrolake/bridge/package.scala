package io.ferrolake

/** The way into Rust: typed requests, errors, and Arrow batches.
  *
  * Nothing above this layer builds a request from strings, or tells errors apart by their text.
  */
package object bridge
