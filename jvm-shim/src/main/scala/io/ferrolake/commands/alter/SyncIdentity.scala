package io.ferrolake.commands.alter

import io.ferrolake.bridge.{Errors, Json}
import io.ferrolake.catalog.LakeTable
import io.ferrolake.commands.{Change, Statement}
import io.ferrolake.log.Redefinition
import io.ferrolake.write.Identity
import org.apache.spark.sql.{functions, Row}
import org.apache.spark.sql.catalyst.util.QuotingUtils.quoteIdentifier
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.types.StructType

/** Moves an identity column's sequence past the values that users gave it. */
final class SyncIdentity(table: SparkSession => LakeTable, name: String) extends Statement {
  override def run(spark: SparkSession): Seq[Row] = {
    Change.of(table(spark)) { transaction =>
      val schema = transaction.table.storedSchema
      val (column, identity) = schema
        .find(_.name.equalsIgnoreCase(name))
        .flatMap(field => Identity.of(field).map((field, _)))
        .getOrElse {
          throw Errors("DELTA_IDENTITY_COLUMNS_ALTER_NON_IDENTITY_COLUMN",
            s"$name is not an identity column.")
        }
      val furthest =
        if (identity.step > 0) functions.max(quoteIdentifier(column.name))
        else functions.min(quoteIdentifier(column.name))
      val found =
        SparkInternals.frame(spark, LakeTable.rowsOf(transaction)).select(furthest).head()
      val synced = (if (found.isNullAt(0)) identity
                    else
                      identity
                        .copy(last = identity.last.filterNot(_ => transaction.settings.lowersIdentity))
                        .reaching(found.getLong(0))).on(column)
      transaction.define(Redefinition(Redefinition.Alter,
        Some(StructType(schema.map(field => if (field eq column) synced else field)))))
      transaction.commit("CHANGE COLUMN", Map("column" -> Json.text(Map("name" -> column.name))), Map.empty)
    }
    Nil
  }
}
