package io.ferrolake.tests

import org.apache.spark.sql.{DataFrame, Row}

/** The source of a MERGE is kept in blocks, and its keys skip rows of the target. Neither may lose a row. */
class MergeSourceSuite extends SparkSuite {
  private def upsert(path: String, source: DataFrame): Row = {
    source.createOrReplaceTempView("source")
    spark
      .sql(s"""MERGE INTO delta.`$path` t USING source s ON t.key = s.key
      WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""")
      .head()
  }

  for (key <- Seq("id * 99999999999", "int(id)", "date_from_unix_date(int(id))", "string(id)"))
    test(s"every key $key finds its row, and rows larger than a block arrive whole") {
      val path = saved(spark.range(-20000, 20000, 1, 2).selectExpr(s"$key AS key", "'old' AS text"))
      val source = spark
        .range(-30000, 30000, 5, 3)
        .selectExpr(s"$key AS key", "repeat(string(id), IF(id % 10000 = 0, 300000, 20)) AS text")
      assertEquals(upsert(path, source), Row(12000L, 8000L, 0L, 4000L))
      assert(source.except(load(path)).isEmpty)
    }

  test("keys that are too many to list still find their rows") {
    val path = saved(spark.range(0, 3000000, 1000, 1).toDF("key"))
    assertEquals(upsert(path, spark.range(0, 3000000, 5, 1).toDF("key")), Row(600000L, 3000L, 0L, 597000L))
  }
}
