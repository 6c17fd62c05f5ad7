package io.ferrolake.bridge

import scala.util.Using

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.util.ArrayBasedMapData
import org.apache.spark.sql.types.{IntegerType, MapType, StringType}

class ArrayBuilderSuite extends munit.FunSuite {
  test("a null map key, which a source outside Spark can give, is refused") {
    Using.resource(new Arena) { arena =>
      val builder = ArrayBuilder(MapType(StringType, IntegerType), arena)
      val row = InternalRow(ArrayBasedMapData(Array[Any](null), Array[Any](1)))
      assert(intercept[Exception](ArrayBuilder.appendRow(Array(builder), row)).getMessage.contains(
          "NULL_MAP_KEY"))
    }
  }
}
