package io.ferrolake.read

import scala.collection.mutable

import io.ferrolake.bridge.Json.Node
import io.ferrolake.catalog.LakeTable
import io.ferrolake.conf.{Options, Settings}
import org.apache.hadoop.fs.{FileStatus, Path}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.connector.read.ScanBuilder
import org.apache.spark.sql.connector.write.{LogicalWriteInfo, WriteBuilder}
import org.apache.spark.sql.execution.datasources.{FileFormat, PartitionSpec, PartitioningAwareFileIndex}
import org.apache.spark.sql.execution.datasources.v2.{DataSourceV2Relation, FileTable}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.util.CaseInsensitiveStringMap

/** `Dataset.inputFiles` asks only a `FileTable`, but the analyzer would write to one with Spark's own writer. So a
  * table becomes one in the optimizer, just before its scan is built.
  */
object InputFiles extends Rule[LogicalPlan] {
  override def apply(plan: LogicalPlan): LogicalPlan = plan.transform {
    case relation @ DataSourceV2Relation(table: LakeTable, _, _, _, _, _) =>
      relation.copy(table = Listed(table))
  }

  private final case class Listed(table: LakeTable)
      extends FileTable(table.spark, CaseInsensitiveStringMap.empty, Nil, None) {
    private var builder = Option.empty[LakeScanBuilder]

    override def name: String = table.name
    override lazy val schema: StructType = table.schema

    override def newScanBuilder(options: CaseInsensitiveStringMap): ScanBuilder = {
      builder = Some(new LakeScanBuilder(table, Options(options)))
      builder.get
    }

    override lazy val fileIndex: PartitioningAwareFileIndex =
      new PartitioningAwareFileIndex(table.spark, Map.empty, None) {
        override def inputFiles: Array[String] = builder.toArray
          .flatMap(_.query.select(new Settings(table.spark))(_.ask("paths").strings))

        override def rootPaths: Seq[Path] = Seq(table.root.hadoopPath)
        override def refresh(): Unit = ()
        override def partitionSpec(): PartitionSpec = PartitionSpec.emptySpec
        override protected def leafFiles: mutable.LinkedHashMap[Path, FileStatus] = unused
        override protected def leafDirToChildrenFiles: Map[Path, Array[FileStatus]] = unused
      }

    override def formatName: String = "delta"
    override def inferSchema(files: Seq[FileStatus]): Option[StructType] = unused
    override def fallbackFileFormat: Class[_ <: FileFormat] = unused
    override def newWriteBuilder(info: LogicalWriteInfo): WriteBuilder = unused
  }

  private def unused: Nothing =
    throw new IllegalStateException("Spark does not list or write a Delta table's files.")
}
