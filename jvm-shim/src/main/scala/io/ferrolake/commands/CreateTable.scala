package io.ferrolake.commands

import io.ferrolake.bridge.{Errors, Json}
import io.ferrolake.catalog.TableSpec
import io.ferrolake.conf.Options
import io.ferrolake.log.{Definition, Redefinition, Snapshot, Transaction}
import io.ferrolake.storage.Location
import io.ferrolake.write.Alignment
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.connector.catalog.SupportsV1OverwriteWithSaveAsTable
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.types.StructType

/** CREATE and REPLACE TABLE, as far as the log goes. */
final case class CreateTable(verb: String, root: Location, isManaged: Boolean, spec: TableSpec) {
  import spec.{clusterBy, description, partitionBy, properties}

  private val schema = Definition.toStore(spec.schema)

  def run(spark: SparkSession, query: Option[LogicalPlan], options: Options): Unit =
    Change(spark, root, options) { transaction =>
      val isSave = options.flag(SupportsV1OverwriteWithSaveAsTable.OPTION_NAME).contains(true)
      val mustBeEmpty =
        if (transaction.base.isEmpty)
          isManaged || !isSave && verb == CreateTable.Create && (query.nonEmpty || schema.nonEmpty)
        else verb == CreateTable.Create && (isManaged || query.nonEmpty)
      if (mustBeEmpty && root.hasFiles) throw CreateTable.notEmpty(root.path)
      (transaction.base, query) match {
        case (Some(existing), _) if verb == CreateTable.Create => checkDescribes(existing)
        case (Some(_), Some(rows)) if isSave =>
          val (write, metrics) =
            Save.rows(transaction, Replaced.byOverwrite(transaction), partitionBy, clusterBy, rows)
          commit(transaction, Some(write.parameters + ("isV1SaveAsTableOverwrite" -> "true")), metrics)
        case (_, None) if schema.isEmpty && verb != CreateTable.Create =>
          throw Errors("DELTA_SCHEMA_NOT_PROVIDED", "REPLACE TABLE must give columns, or a query.")
        case (None, None) if schema.isEmpty && root.hasFiles =>
          throw Errors("DELTA_CREATE_EXTERNAL_TABLE_WITHOUT_TXN_LOG",
            s"$root holds no Delta table, so the statement must give columns.")

        case (base, _) =>
          if (!isSave && Seq("replaceOn", "replaceUsing").exists(options.get(_).nonEmpty))
            throw Errors("DELTA_DFV2_CREATE_REPLACE_INCOMPATIBLE_REPLACE_ON_OR_USING",
              "replaceOn and replaceUsing do not apply to a new table.")
          if (base.nonEmpty && Replaced.Selectors.exists(options.get(_).nonEmpty))
            throw Errors.unsupported("Replacing only some rows in REPLACE TABLE")
          val write = new Write(transaction, if (base.isEmpty) Replaced.Nothing else Replaced.Everything)
          Redefine(transaction,
            Redefinition(Redefinition.Table, Some(if (query.isEmpty) schema else Definition.ofData(schema)),
              Some(partitionBy), Some(clusterBy), Redefinition.setting(options.tableProperties ++ properties),
              description))
          if (query.isEmpty) transaction.removeAll()
          commit(transaction, query.map(_ => write.parameters),
            query.fold(Map.empty[String, Long])(write.rows(_, Alignment.ByPosition)))
      }
    }

  private def commit(transaction: Transaction, write: Option[Map[String, String]], metrics: Map[String, Long])
      : Unit =
    transaction.commit(s"$verb TABLE${write.fold("")(_ => " AS SELECT")}",
      Map("isManaged" -> isManaged.toString, "description" -> description,
        "partitionBy" -> Json.text(partitionBy), "clusterBy" -> Json.text(clusterBy.map(_.mkString("."))),
        "properties" -> Json.text(transaction.table.properties)) ++ write.toSeq.flatten, metrics)

  /** A statement that names an existing table may say nothing about it, but nothing false. */
  private def checkDescribes(existing: Snapshot): Unit = {
    val table = existing.table
    def shape(columns: StructType) =
      SparkInternals.nullable(columns).map(column => column.name -> column.dataType.catalogString).toMap
    if (schema.nonEmpty && shape(schema) != shape(table.schema)) {
      throw Errors("DELTA_CREATE_TABLE_SCHEME_MISMATCH",
        s"The table at $root has the schema ${table.schema.catalogString}, not ${schema.catalogString}.")
    }
    if (schema.nonEmpty && partitionBy != table.partitionSchema.names.toSeq) {
      throw Errors("DELTA_CREATE_TABLE_WITH_DIFFERENT_PARTITIONING",
        s"The table at $root is partitioned by ${Json.text(table.partitionSchema.names)}.")
    }
    if (clusterBy.nonEmpty && clusterBy != existing.clusteringColumns) {
      throw Errors("DELTA_CREATE_TABLE_WITH_DIFFERENT_CLUSTERING",
        s"The table at $root is clustered by ${Json.text(existing.clusteringColumns)}.")
    }
    val stated = new Options(properties)
    val isTrue = properties.forall { case (key, value) =>
      new Options(table.properties ++ table.protocolProperties).get(key).contains(value)
    }
    if (properties.nonEmpty && !(isTrue && table.properties.keys.forall(key =>
        key.startsWith("delta.") || stated.get(key).nonEmpty))) {
      throw Errors("DELTA_CREATE_TABLE_WITH_DIFFERENT_PROPERTY",
        s"The table at $root has other properties than the statement gives.")
    }
  }
}

object CreateTable {
  def notEmpty(path: String): Throwable =
    Errors("DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION",
      s"Cannot create a table at $path, which is not empty.")

  val Create: String = "CREATE"
  val Replace: String = "REPLACE"
  val CreateOrReplace: String = "CREATE OR REPLACE"
}
