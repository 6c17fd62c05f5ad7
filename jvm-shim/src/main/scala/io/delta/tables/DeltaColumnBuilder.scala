package io.delta.tables

import io.ferrolake.bridge.{Condition, Core}
import io.ferrolake.table.DeclaredColumns
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.types.{DataType, StructField, StructType}

/** A column for a [[DeltaTableBuilder]]. */
class DeltaColumnBuilder private[tables] (spark: SparkSession, colName: String) {
  private var field = StructField(colName, null)

  def dataType(dataType: String): DeltaColumnBuilder =
    this.dataType(spark.sessionState.sqlParser.parseDataType(dataType))
  def dataType(dataType: DataType): DeltaColumnBuilder = set(field.copy(dataType = dataType))
  def nullable(nullable: Boolean): DeltaColumnBuilder = set(field.copy(nullable = nullable))
  def comment(comment: String): DeltaColumnBuilder = set(Option(comment).fold(field)(field.withComment))

  def generatedAlwaysAs(expr: String): DeltaColumnBuilder =
    set(Option(expr).fold(field)(DeclaredColumns.generated(field, _)))
  def generatedAlwaysAsIdentity(): DeltaColumnBuilder = generatedAlwaysAsIdentity(1, 1)
  def generatedAlwaysAsIdentity(start: Long, step: Long): DeltaColumnBuilder =
    set(DeclaredColumns.identity(field, start, step, takesValues = false))
  def generatedByDefaultAsIdentity(): DeltaColumnBuilder = generatedByDefaultAsIdentity(1, 1)
  def generatedByDefaultAsIdentity(start: Long, step: Long): DeltaColumnBuilder =
    set(DeclaredColumns.identity(field, start, step, takesValues = true))

  def build(): StructField = {
    if (field.dataType == null) throw Condition.ColumnWithoutType(s"The column $colName has no type.")
    if (DeclaredColumns.isIdentity(field)) Core.checkIdentities(StructType(Seq(field)).json)
    field
  }

  private def set(changed: StructField): DeltaColumnBuilder = {
    field = changed
    this
  }
}
