package io.ferrolake.read

import io.ferrolake.table.Definition
import org.apache.spark.sql.connector.catalog.MetadataColumn
import org.apache.spark.sql.types.{DataType, StructType}

/** The hidden `_metadata` column. Rust computes its fields. */
object MetadataColumns {
  private val FileFields =
    "file_path STRING NOT NULL, file_name STRING NOT NULL, file_size BIGINT NOT NULL, " +
      "file_block_start BIGINT NOT NULL, file_block_length BIGINT NOT NULL"

  def of(table: Definition): MetadataColumn = new MetadataColumn {
    override def name: String = "_metadata"
    override def isNullable: Boolean = false

    override def dataType: DataType = {
      val tracksRows = table.isOn(Definition.RowTracking)
      val index = Option.when(tracksRows || table.features.contains("deletionVectors"))("row_index")
      val tracking =
        if (tracksRows) Seq("row_id", "base_row_id", "default_row_commit_version", "row_commit_version")
        else Nil
      val file = StructType
        .fromDDL(FileFields)
        .add("file_modification_time", org.apache.spark.sql.types.TimestampType, nullable = false)
      (index ++ tracking).foldLeft(file)(_.add(_, "bigint", nullable = false))
    }
  }
}
