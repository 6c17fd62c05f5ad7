package io.delta.tables

import io.ferrolake.bridge.Errors
import io.ferrolake.log.Definition
import io.ferrolake.write.Identity
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.types.{DataType, StructField}

/** A column for a [[DeltaTableBuilder]]. */
class DeltaColumnBuilder private[tables] (spark: SparkSession, colName: String) {
  private var field = StructField(colName, null)

  def dataType(dataType: String): DeltaColumnBuilder =
    this.dataType(spark.sessionState.sqlParser.parseDataType(dataType))
  def dataType(dataType: DataType): DeltaColumnBuilder = set(field.copy(dataType = dataType))
  def nullable(nullable: Boolean): DeltaColumnBuilder = set(field.copy(nullable = nullable))
  def comment(comment: String): DeltaColumnBuilder = set(Option(comment).fold(field)(field.withComment))

  def generatedAlwaysAs(expr: String): DeltaColumnBuilder =
    set(Option(expr).fold(field)(Definition.generated(field, _)))
  def generatedAlwaysAsIdentity(): DeltaColumnBuilder = generatedAlwaysAsIdentity(1, 1)
  def generatedAlwaysAsIdentity(start: Long, step: Long): DeltaColumnBuilder =
    set(Identity(start, step, None, takesValues = false).on(field))
  def generatedByDefaultAsIdentity(): DeltaColumnBuilder = generatedByDefaultAsIdentity(1, 1)
  def generatedByDefaultAsIdentity(start: Long, step: Long): DeltaColumnBuilder =
    set(Identity(start, step, None, takesValues = true).on(field))

  def build(): StructField = {
    def refuse(condition: String, problem: String) =
      throw Errors(condition, s"The column $colName $problem.")
    if (field.dataType == null) refuse("DELTA_COLUMN_MISSING_DATA_TYPE", "has no type")
    Identity.of(field).foreach { identity =>
      if (field.metadata.contains(Definition.GenerationKey))
        refuse("DELTA_IDENTITY_COLUMNS_WITH_GENERATED_EXPRESSION", "cannot be both an identity and generated")
      identity.check(field)
    }
    field
  }

  private def set(changed: StructField): DeltaColumnBuilder = {
    field = changed
    this
  }
}
