package io.ferrolake.tests

import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation

/** An answer from the log is the answer of a scan, for every type and every state of the statistics. */
class LogAnswersSuite extends SparkSuite {
  private val extremes = Seq("TINYINT" -> Seq("-128", "127"), "SMALLINT" -> Seq("-1", "1"),
    "INT" -> Seq("-2147483648", "7"), "BIGINT" -> Seq("-9223372036854775808", "9007199254740993"),
    "FLOAT" -> Seq("'-0.0'", "'NaN'"), "DOUBLE" -> Seq("'-Infinity'", "0.1"),
    "DECIMAL(38, 18)" -> Seq("'-0.000000000000000001'", "'12345678901234567890.123456789012345678'"),
    "STRING" -> Seq("''", "repeat('é', 40)"), "BINARY" -> Seq("'a'", "'b'"),
    "BOOLEAN" -> Seq("false", "true"), "DATE" -> Seq("'0001-01-01'", "'+10000-01-01'"),
    "TIMESTAMP" -> Seq("'1969-12-31 23:59:59.999999'", "'2024-01-01 00:00:00.000501'"),
    "TIMESTAMP_NTZ" -> Seq("'1500-01-01 00:00:00'", "'2024-01-01 00:00:00.000501'"))
  private val names = extremes.indices.map(at => s"c$at")

  private def row(id: Int, pick: Seq[String] => String): DataFrame = spark
    .range(0, 1, 1, 1)
    .selectExpr(s"$id id" +:
        extremes.zip(names).map { case ((kind, values), name) =>
        s"CAST(${pick(values)} AS $kind) $name"
      }: _*)

  private val (low, high, nulls) = (() => row(1, _.head), () => row(2, _.last), () => row(3, _ => "NULL"))

  /** How many of the questions the log answered. */
  private def compare(path: String, filter: String = "true"): Int = {
    val questions = Seq("count(*)", "count(1) + 1", "count(NULL)", "count(DISTINCT 1)", "count(c2)",
      "count(*) FILTER (WHERE id = 1)", "max(1)") ++
      names.map(name => s"min($name), max($name)")
    def asked(what: String) = spark.sql(s"SELECT to_json(struct($what)) FROM delta.`$path` WHERE $filter")
    val fromLog = questions.filter(
      asked(_).queryExecution.optimizedPlan.collectLeaves().forall(_.isInstanceOf[LocalRelation]))
    fromLog.foreach { question =>
      val scanned = withSettings("spark.databricks.delta.optimizeMetadataQuery.enabled" -> "false")(
        asked(question).head())
      assertEquals(asked(question).head(), scanned, s"$question WHERE $filter")
    }
    fromLog.size
  }

  test("in files of each kind") {
    for (rows <- Seq(low().limit(0), nulls(), low().union(high()), nulls().union(high()),
        low().union(nulls()).coalesce(1)))
      assert(compare(saved(rows)) >= 2)
    assert(compare(saved(low().union(high()))) >= 6)
  }

  test("without statistics, and after deletes") {
    val all = low().union(high()).union(nulls()).coalesce(1)
    compare(saved(all, "delta.dataSkippingNumIndexedCols" -> "3"))
    for (vectors <- Seq("true", "false")) {
      val path = saved(all, "delta.enableDeletionVectors" -> vectors)
      for (id <- Seq(2, 1, 3)) {
        spark.sql(s"DELETE FROM delta.`$path` WHERE id = $id")
        assert(compare(path) >= 2)
      }
    }
  }

  test("of partition columns") {
    val path = newPath()
    low()
      .union(high())
      .union(nulls())
      .drop("c7")
      .selectExpr("*", "'x' c7")
      .write
      .format("delta")
      .partitionBy(names: _*)
      .save(path)
    Seq("true", "c2 = 7", "c2 IS NULL", "c2 = 8", "id = 1").foreach(compare(path, _))
  }

  test("files that a read may skip are not counted") {
    val path = saved(spark.range(0, 4, 1, 2).toDF())
    new java.io.File(path).listFiles.find(_.getName.endsWith(".parquet")).get.delete()
    withSettings("spark.sql.files.ignoreMissingFiles" -> "true")(assertEquals(load(path).count(), 2L))
  }
}
