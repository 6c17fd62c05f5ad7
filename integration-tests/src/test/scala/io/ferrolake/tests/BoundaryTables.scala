package io.ferrolake.tests

import scala.util.Random

import org.apache.spark.sql.{DataFrame, SparkSession}

/** Rows in which every column takes its type's awkward values, in a seeded order. */
object BoundaryTables {
  private def nines(precision: Int, scale: Int) = "9" * (precision - scale) + "." + "9" * scale

  private def decimal(precision: Int, scale: Int) =
    (s"DECIMAL($precision,$scale)", Seq("0", "0.5", "-0.5", "1", "-1.005", "2.675", "3", "-7.49999", "12.5"),
      Seq(nines(precision, scale), "-" + nines(precision, scale), "5" + "0" * (precision - scale - 1)))

  private def integer(name: String, bits: Int) = {
    val limit = BigInt(1) << bits - 1
    (name, Seq("0", "1", "-1", "2", "-3", "7", "10"),
      Seq(limit - 1, -limit, 1 - limit, limit / 2).map(_.toString))
  }

  private def real(name: String) =
    (name, Seq("0.0", "-0.0", "0.1", "-2.5", "3", "1e10"),
      Seq("NaN", "Infinity", "-Infinity", "3e38", "1e-45"))

  private def time(name: String) = (name,
    Seq("1970-01-01 00:00:00", "1969-12-31 23:59:59.999999", "2024-02-29 18:15:00", "2024-03-10 02:30:00",
      "2000-12-31 23:00:01"),
    Seq("0001-01-01 00:00:00", "1582-10-10 12:00:00", "-290000-01-01", "+294000-12-31"))

  private val texts = Seq("", "a", "ab", "abab", "b%a", "é", "aé€😀b", "twelve bytes", "twelve bytes!",
    "twelve bytes?", "a special kind of requests", "requests special", "x" * 600 + "ab")

  /** Each column's type, everyday values and extreme ones. */
  private val columns: Map[String, (String, Seq[String], Seq[String])] = Map("i8" -> integer("TINYINT", 8),
    "i16" -> integer("SMALLINT", 16), "i32" -> integer("INT", 32), "i64" -> integer("BIGINT", 64),
    "d5" -> decimal(5, 2), "d15" -> decimal(15, 2), "d18" -> decimal(18, 6), "d20" -> decimal(20, 0),
    "d38" -> decimal(38, 10), "f32" -> real("FLOAT"), "f64" -> real("DOUBLE"), "ts" -> time("TIMESTAMP"),
    "ntz" -> time("TIMESTAMP_NTZ"), "flag" -> (("BOOLEAN", Seq("true", "false"), Nil)),
    "text" -> (("STRING", texts, Nil)), "bytes" -> (("BINARY", texts, Nil)),
    "day" -> (("DATE",
      Seq("1970-01-01", "1969-12-31", "2024-02-29", "2100-03-01", "1900-02-28", "2023-12-31"),
      Seq("0001-01-01", "-5877641-06-23", "+5881580-07-11", "0000-02-29"))))

  /** Each column also has a twin of its type, whose name ends in `_`. `nest` holds one of them, and `bad` is not UTF-8. */
  def rows(spark: SparkSession, count: Int, seed: Int, isExtreme: Boolean): DataFrame = {
    val random = new Random(seed)
    val values =
      for ((name, (of, usual, extreme)) <- columns.toSeq.sortBy(_._1); twin <- Seq("", "_")) yield {
        val all = (usual ++ extreme.filter(_ => isExtreme)).map(it => s"'$it'") :+ "NULL"
        s"CAST(array(${all.mkString(", ")})[pmod(hash(id, ${random.nextInt(999)}), ${all.size})] AS $of) AS $name$twin"
      }
    spark
      .range(0, count.toLong, 1, 2)
      .selectExpr("id" +: values: _*)
      .selectExpr("*", "IF(id % 5 = 0, NULL, named_struct('a', text, 'n', i32_)) AS nest",
        "concat(text_, string(array(X'', X'C361', X'FF61', X'E28261')[int(id % 4)])) AS bad")
  }

  val integers: Seq[String] = Seq("i8", "i16", "i32", "i64")
  val numbers: Seq[String] = integers ++ Seq("d5", "d15", "d18", "d20", "d38", "f32", "f64")
  val all: Seq[String] = columns.keys.toSeq.sorted
}
