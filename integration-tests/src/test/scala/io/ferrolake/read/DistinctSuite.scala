package io.ferrolake.read

import org.apache.spark.sql.types.{LongType, ShortType}

class DistinctSuite extends munit.FunSuite {
  test("a list keeps each value once, up to its limit and no further") {
    for (dataType <- Seq(LongType, ShortType); count <- 0 to 130) {
      val distinct = Distinct.of(dataType, 60).get
      val values = (0L until count.toLong).toVector
      val isKept = (values.reverse ++ values).forall(distinct.add) && distinct.settle()
      assertEquals(isKept, count <= 60)
      if (isKept) assertEquals(distinct.values.map(_.asInstanceOf[Long]).toVector.sorted, values)
    }
  }
}
