package io.ferrolake

/** A table as the session sees it: its settings, its store, its snapshots and its transactions.
  *
  * Files and log actions stay in Rust. This layer holds handles, and converts schemas to Spark's types.
  */
package object table
