package io.ferrolake

/** All that differs between Spark's versions, or that Spark keeps private, so that a new version breaks only here.
  *
  * The files in `internals` declare a package of Spark's, which is the only way to reach its private API.
  */
package object compat {

  /** The session that runs queries itself, not through Spark Connect. */
  type SparkSession = org.apache.spark.sql.classic.SparkSession
  val SparkSession: org.apache.spark.sql.classic.SparkSession.type = org.apache.spark.sql.classic.SparkSession

  def classic(spark: org.apache.spark.sql.SparkSession): SparkSession = spark.asInstanceOf[SparkSession]
}
