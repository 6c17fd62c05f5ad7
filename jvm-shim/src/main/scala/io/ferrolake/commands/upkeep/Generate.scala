package io.ferrolake.commands.upkeep

import io.ferrolake.bridge.Errors
import io.ferrolake.catalog.LakeTable
import io.ferrolake.commands.Statement
import io.ferrolake.log.Snapshot
import org.apache.spark.sql.Row
import org.apache.spark.sql.classic.SparkSession

final class Generate(table: SparkSession => LakeTable, mode: String) extends Statement {
  override def run(spark: SparkSession): Seq[Row] = {
    if (!"symlink_format_manifest".equalsIgnoreCase(mode))
      throw Errors("DELTA_MODE_NOT_SUPPORTED",
        s"GENERATE has one mode, symlink_format_manifest, and no mode '$mode'.")
    Snapshot.required(table(spark).writableRoot).writeManifests()
    Nil
  }
}
