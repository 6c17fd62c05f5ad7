package io.ferrolake

/** Tables and scans in Spark's plans.
  *
  * A query reads one version of each table, and Spark still checks each condition that [[work]] did not move into the scan.
  */
package object read {

  /** None unless each has a value. */
  private[read] def allDefined[T](options: Iterable[Option[T]]): Option[Seq[T]] =
    Option.when(options.forall(_.nonEmpty))(options.flatten.toSeq)
}
