package io.ferrolake.log

import org.apache.spark.sql.types.StructType

/** A change of a table's definition, for the core to check and complete. What is left out stays.
  *
  * @param properties a None unsets the property
  */
final case class Redefinition(kind: String, schema: Option[StructType] = None,
    partitionBy: Option[Seq[String]] = None, clusterBy: Option[Seq[Seq[String]]] = None,
    properties: Map[String, Option[String]] = Map.empty, description: Option[String] = None)

/** The kinds of the core's `Redefinition`. */
object Redefinition {
  val Table: String = "table"
  val Overwrite: String = "overwrite"
  val Alter: String = "alter"
  val ReplaceColumns: String = "replaceColumns"
  val Evolve: String = "evolve"

  def setting(properties: Map[String, String]): Map[String, Option[String]] =
    properties.transform((_, value) => Some(value))
}
