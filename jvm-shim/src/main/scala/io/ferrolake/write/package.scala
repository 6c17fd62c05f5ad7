package io.ferrolake

/** The Spark jobs that feed Rust's writers, and the shape and the rules that rows get on their way.
  *
  * A file counts only once its task's report has reached the transaction.
  */
package object write
