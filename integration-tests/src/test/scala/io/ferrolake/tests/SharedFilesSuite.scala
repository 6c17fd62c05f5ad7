package io.ferrolake.tests

import java.io.File
import java.nio.file.Files

import scala.concurrent.duration._
import scala.jdk.CollectionConverters._

import org.apache.commons.io.FileUtils
import org.apache.spark.sql.functions.{col, udf}

/** VACUUM never takes a file that a clone or a commit needs. */
class SharedFilesSuite extends SparkSuite {
  private def dataFiles(path: String) = new File(path).list().count(_.endsWith(".parquet"))

  private def vacuum(path: String): Unit =
    withSettings("spark.databricks.delta.retentionDurationCheck.enabled" -> "false")(
      spark.sql(s"VACUUM '$path' RETAIN 0 HOURS"))

  private def emptyAndVacuum(path: String): Unit = {
    spark.sql(s"DELETE FROM delta.`$path`")
    vacuum(path)
  }

  private def source() = saved(spark.range(0, 6, 1, 2).toDF(), "delta.enableDeletionVectors" -> "true")

  test("a clone keeps its files and vectors, is named in the history, and frees them when it is gone") {
    val (path, copy, second) = (source(), newPath(), newPath())
    spark.sql(s"DELETE FROM delta.`$path` WHERE id = 1")
    spark.sql(s"CREATE TABLE delta.`$copy` SHALLOW CLONE delta.`$path`")
    spark.sql(s"CREATE TABLE delta.`$second` SHALLOW CLONE delta.`$copy`")
    FileUtils.deleteDirectory(new File(copy))
    emptyAndVacuum(path)
    assertEquals(load(second).collect().length, 5)
    val kept = spark
      .sql(s"DESCRIBE HISTORY '$path'")
      .where("operation = 'VACUUM START'")
      .select("operationParameters.keptForClones")
    assert(kept.head().getString(0).contains(second))
    FileUtils.deleteDirectory(new File(second))
    vacuum(path)
    assertEquals(dataFiles(path), 0)
  }

  test("clones of a Parquet table keep their files when that is converted") {
    val (path, copy, second) = (newPath(), newPath(), newPath())
    spark.range(0, 6, 1, 2).write.parquet(path)
    spark.sql(s"CREATE TABLE delta.`$copy` SHALLOW CLONE parquet.`$path`")
    spark.sql(s"CREATE TABLE delta.`$second` SHALLOW CLONE delta.`$copy`")
    assert(!new File(path, "_delta_log").exists)
    assertEquals(spark.read.parquet(path).count(), 6L)
    spark.sql(s"CONVERT TO DELTA parquet.`$path`")
    for (clone <- Seq(copy, second)) {
      emptyAndVacuum(path)
      assertEquals(load(clone).collect().length, 6)
      FileUtils.deleteDirectory(new File(clone))
    }
    vacuum(path)
    assertEquals(dataFiles(path), 0)
  }

  test("a managed clone keeps its files when it is renamed, until it is dropped") {
    val path = source()
    spark.sql(s"CREATE DATABASE clones LOCATION '${newPath()}'")
    spark.sql(s"CREATE TABLE clones.a SHALLOW CLONE delta.`$path`")
    spark.sql("ALTER TABLE clones.a RENAME TO clones.b")
    emptyAndVacuum(path)
    assertEquals(spark.table("clones.b").collect().length, 6)
    spark.sql("DROP TABLE clones.b")
    vacuum(path)
    assertEquals(dataFiles(path), 0)
  }

  test("a clone that could not register works, and registers at its own VACUUM") {
    val (path, copy) = (source(), newPath())
    val obstacle = Files.createFile(new File(s"$path/_delta_log/_clones").toPath)
    spark.sql(s"CREATE TABLE delta.`$copy` SHALLOW CLONE delta.`$path`")
    Files.delete(obstacle)
    spark.sql(s"VACUUM '$copy'")
    emptyAndVacuum(path)
    assertEquals(load(copy).collect().length, 6)
  }

  test("a write that outlasts the retention fails if its files are gone") {
    val path = saved(spark.range(0).toDF())
    // As another program's VACUUM would, a week after the first task.
    val vacuumLater = udf { (id: Long) =>
      def files = FileUtils.listFiles(new File(path), Array("parquet"), false).asScala.filter(_.length > 0)
      if (id == 2) {
        val deadline = 30.seconds.fromNow
        while (files.isEmpty && deadline.hasTimeLeft()) Thread.sleep(10)
        files.foreach(_.delete())
        Files.writeString(new File(s"$path/_delta_log/_last_vacuum_info").toPath, "{}")
      }
      id
    }
    val rows = spark.range(0, 3, 1, 3).select(vacuumLater(col("id")).as("id"))
    val error = intercept[IllegalStateException](rows.write.format("delta").mode("append").save(path))
    assert(error.getMessage.contains("FERROLAKE_FILES_VACUUMED"))
    assertEquals(load(path).collect().length, 0)
  }
}
