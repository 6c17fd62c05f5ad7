package org.apache.spark.sql.delta.schema

import org.apache.spark.sql.delta.DeltaThrowable

/** A row that breaks a constraint of its table. */
class InvariantViolationException(protected val condition: String, message: String)
    extends RuntimeException(message) with DeltaThrowable
