package io.ferrolake.compat

import io.ferrolake.tests.SparkSuite

class ColumnarSourceSuite extends SparkSuite {
  test("a source that is too wide for Spark's generated code is taken by batch, if its format has batches") {
    for ((format, hasBatches) <- Seq("parquet" -> true, "orc" -> true, "json" -> false)) {
      val source = newPath()
      spark.range(1).selectExpr((1 to 150).map(at => s"id AS c$at"): _*).write.format(format).save(source)
      val plan = spark.read.format(format).load(source).queryExecution.executedPlan
      assertEquals(ColumnarSource.of(plan).nonEmpty, hasBatches, format)
    }
  }
}
