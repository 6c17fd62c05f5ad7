package io.ferrolake

/** Tables and scans in Spark's plans.
  *
  * A query reads one version of each table, and Rust only rules rows out: Spark still checks each condition.
  */
package object read
