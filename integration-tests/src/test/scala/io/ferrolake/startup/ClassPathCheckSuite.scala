package io.ferrolake.startup

import scala.jdk.OptionConverters._

class ClassPathCheckSuite extends munit.FunSuite {
  private def fault(spark: String, scala: String) = ClassPathCheck.describe(spark, scala, null).toScala

  test("every release of the supported series is accepted") {
    Seq("4.1.0", "4.1.4", "4.1.12-vendor-1").foreach(spark => assertEquals(fault(spark, "2.13.16"), None))
  }

  test("another Spark or Scala is named beside the one that is needed") {
    for ((spark, scala) <- Seq("3.5.6" -> "2.12.18", "4.0.1" -> "2.13.16", "4.10.0" -> "2.13.17",
        "4.1.4" -> "3.3.0"))
      assertEquals(fault(spark, scala),
        Some(s"Ferrolake needs Spark 4.1 with Scala 2.13, but this is Spark $spark with Scala $scala."))
  }
}
