package io.ferrolake.tests

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.execution.exchange.{ReusedExchangeExec, ShuffleExchangeExec}

/** A join's keys keep rows from crossing, and partitions from being shuffled. Neither changes a result. */
class JoinKeysSuite extends SparkSuite with AdaptiveSparkPlanHelper {
  private val always = "spark.ferrolake.scan.joinKeys.minRows" -> "0"
  private val shuffled = "spark.sql.autoBroadcastJoinThreshold" -> "-1"

  private def view(name: String, rows: Long, partitionBy: Seq[String], columns: String*): Unit = {
    val path = newPath()
    spark
      .range(0, rows, 1, 4)
      .selectExpr("id" +: columns: _*)
      .write
      .format("delta")
      .partitionBy(partitionBy: _*)
      .save(path)
    load(path).createOrReplaceTempView(name)
  }

  override def beforeAll(): Unit = {
    val key = "nullif(pmod(hash(id), 1000), 7)"
    view("facts", 300000, Nil, s"$key AS k", s"string($key) AS text", s"named_struct('k', $key) AS s")
    view("kinds", 1000, Nil, "nullif(id, 3) AS k", "string(id) AS text", "id % 100 AS kind")
    view("sales", 600, Seq("p", "day"), "nullif(string(id % 7), '3') AS p",
      "date_from_unix_date(int(id % 3)) AS day")
    view("visits", 200, Seq("p"), "nullif(string(id % 9), '4') AS p")
  }

  /** The final plan of a query whose rows are those of Spark's own. */
  private def checked(query: String, settings: (String, String)*): SparkPlan = withSettings(settings: _*) {
    val frame = spark.sql(query)
    val rows = frame.collect().map(_.toString).sorted.toSeq
    assertEquals(rows,
      withSettings("spark.ferrolake.scan.pushdown.enabled" -> "false")(
        spark.sql(query).collect().map(_.toString).sorted.toSeq), query)
    frame.queryExecution.executedPlan
  }

  private def mostFromAScan(plan: SparkPlan) =
    collect(plan) { case scan: BatchScanExec => scan.metrics("numOutputRows").value }.max

  private def shuffles(plan: SparkPlan) = collect(plan) { case shuffle: ShuffleExchangeExec => shuffle }.size

  private val few = "(SELECT * FROM kinds WHERE kind = 3) d"

  for ((how, settings) <- Seq("broadcast" -> Nil, "shuffled" -> Seq(shuffled)))
    test(s"only the rows that a $how join can match cross") {
      val queries = Seq("f.k = d.k", "f.text = d.text", "f.s.k = d.k AND f.text = d.text").map { on =>
        s"SELECT f.id FROM facts f JOIN $few ON $on"
      } ++ Seq(s"SELECT f.id FROM facts f SEMI JOIN $few USING (k)",
        s"SELECT /*+ MERGE(f) */ d.id, f.id FROM $few LEFT JOIN facts f USING (k)",
        s"SELECT * FROM (SELECT k, id FROM facts UNION ALL SELECT k, -id FROM facts) JOIN $few USING (k)",
        s"SELECT * FROM (SELECT id AS k, count(*) FROM facts GROUP BY 1) JOIN $few USING (k)",
        s"SELECT a.text FROM facts a JOIN (SELECT id FROM facts) b USING (id) JOIN $few ON a.id = d.k")
      for (query <- queries) {
        val plan = checked(query, settings: _*)
        assert(mostFromAScan(plan) < 4000 && plan.toString.contains("JoinKeys: ["), s"$query\n$plan")
      }
    }

  test("rows without a match stay wherever they count") {
    val sides = Seq("kinds", "(SELECT * FROM kinds ORDER BY id DESC LIMIT 150)",
      "(SELECT *, row_number() OVER (ORDER BY id) AS n FROM kinds)",
      "(SELECT b.k, a.id FROM kinds a LEFT JOIN (SELECT k FROM kinds WHERE id % 2 = 1) b ON a.id = b.k)",
      "(SELECT max(k) AS k FROM kinds GROUP BY id DIV 4)")
    val joins = Seq("INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
    for (settings <- Seq(Seq(always), Seq(always, shuffled))) {
      for ((side, at) <- sides.zipWithIndex; join <- if (at == 0) joins else Seq("INNER");
        is <- Seq("=", "<=>"))
        checked(s"SELECT * FROM $side f $join JOIN $few ON f.k $is d.k", settings: _*)
      for (kind <- Seq(3, 4, 100))
        checked(s"SELECT id FROM kinds WHERE k NOT IN (SELECT k FROM kinds WHERE kind = $kind)", settings: _*)
    }
  }

  test("a group that a join will drop is whole or absent") {
    // Most rows pass at first, after which a filter that is only a hint would rest.
    val path = saved(spark
        .range(0, 60000, 1, 1)
        .selectExpr("IF(id % 2 = 0 OR id < 10000 AND id % 100 > 1, 1, IF(id < 20000, 2, 3)) AS k"))
    val counts = s"SELECT k, 1 DIV IF(count(*) > 5040, 1, 0) AS n FROM delta.`$path` GROUP BY k"
    val plan = checked(
      s"SELECT * FROM ($counts) JOIN (SELECT id AS k FROM kinds WHERE id IN (1, 3)) USING (k) WHERE n > 0",
      always, shuffled)
    assert(plan.toString.contains("JoinKeys: ["), plan.toString)
  }

  test("a shuffle that could come out otherwise a second time gives no keys") {
    val plan = checked("SELECT f.id FROM facts f JOIN (SELECT k FROM kinds WHERE rand(1) < 0.01) USING (k)",
      always, shuffled)
    assert(mostFromAScan(plan) > 290000, plan.toString)
  }

  test("keys do not keep equal parts of a plan from running once") {
    val totals = "(SELECT k, sum(id) FROM facts GROUP BY k)"
    val query = Seq(3, 4)
      .map(kind => s"SELECT * FROM $totals JOIN kinds USING (k) WHERE kind = $kind")
      .mkString(" UNION ALL ")
    assert(find(checked(query, always))(_.isInstanceOf[ReusedExchangeExec]).nonEmpty)
  }

  test("keys that are too many for a task's memory are not sent") {
    val query = "SELECT count(*) FROM facts JOIN (SELECT id * 5 AS id FROM facts WHERE id < 60000) USING (id)"
    assert(checked(query, always, shuffled).toString.contains("among 60000"))
    assert(!checked(query, always, shuffled, "spark.ferrolake.write.taskMemory" -> "8m").toString.contains(
        "among"))
  }

  for (isAdaptive <- Seq("true", "false"))
    test(s"joins, groups and windows on partition columns need no shuffle (adaptive: $isAdaptive)") {
      val settings = Seq(shuffled, "spark.sql.adaptive.enabled" -> isAdaptive)
      val inPlace = Seq("SELECT p, sum(id) FROM sales GROUP BY p",
        "SELECT day, id % 5, upper(p), collect_set(p) FROM sales WHERE id > 9 GROUP BY ALL",
        "SELECT id, rank() OVER (PARTITION BY day, p ORDER BY id) FROM sales",
        "SELECT * FROM sales FULL JOIN visits USING (p)", "SELECT * FROM sales JOIN visits USING (id, p)",
        "SELECT * FROM sales a ANTI JOIN (SELECT * FROM sales WHERE p < '2') b USING (p, day)",
        "SELECT p, count(*) FROM sales WHERE p = 'none' GROUP BY p")
      inPlace.foreach(query => assertEquals(shuffles(checked(query, settings: _*)), 0, query))
      Seq("SELECT * FROM sales s JOIN visits v ON s.p = string(v.id)",
        "SELECT * FROM (SELECT p, count(*) FROM sales GROUP BY p) JOIN (SELECT text AS p FROM kinds) USING (p)")
        .foreach(query => assert(shuffles(checked(query, settings: _*)) > 0, query))
    }

  test("uneven partitions are shuffled") {
    view("uneven", 400000, Seq("p"), "IF(id < 10, id, -1) AS p", "hash(id) AS h")
    assertEquals(shuffles(checked("SELECT p, max(h) FROM uneven GROUP BY p")), 1)
  }
}
