package io.ferrolake

/** Tables and scans in Spark's plans.
  *
  * A query reads one version of each table, and Spark still checks each condition that [[work]] did not move into the scan.
  */
package object read {

  /** A guess, for files whose rows nobody has counted. */
  private[read] val BytesPerRow: Double = 50

  /** Parts of a scan's line in EXPLAIN. */
  private[read] def described(parts: (String, Seq[Any])*): String =
    parts.collect {
      case (name, items) if items.nonEmpty => items.mkString(s"$name: [", ", ", "], ")
    }.mkString

  /** None unless each has a value. */
  private[read] def allDefined[T](options: Iterable[Option[T]]): Option[Seq[T]] =
    Option.when(options.forall(_.nonEmpty))(options.flatten.toSeq)
}
