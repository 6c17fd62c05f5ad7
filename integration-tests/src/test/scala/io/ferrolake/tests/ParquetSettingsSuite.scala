package io.ferrolake.tests

import java.io.{ByteArrayInputStream, File}
import java.net.URI
import java.nio.file.Files

import scala.jdk.CollectionConverters._
import scala.util.Using

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.parquet.format.Util
import org.apache.parquet.hadoop.ParquetFileReader
import org.apache.parquet.hadoop.util.HadoopInputFile
import org.apache.parquet.io.api.Binary

/** Parquet's own reader finds in our files what the settings asked for. */
class ParquetSettingsSuite extends SparkSuite {
  private def rows = spark
    .range(0, 3000, 1, 1)
    .selectExpr("id", "string(id % 50) text", "timestamp_millis(id * 99999937 - 1000000000L) time",
      "CAST(id / 7 AS DECIMAL(9, 2)) small", "array(id, NULL) list", "map(id, array(1, NULL)) map")

  private def inFile[T](path: String)(read: ParquetFileReader => T): T = {
    val file = new File(path).listFiles.filter(_.getName.endsWith(".parquet")).maxBy(_.lastModified)
    Using
      .resource(ParquetFileReader.open(HadoopInputFile.fromPath(new Path(file.getPath), new Configuration)))(
        read)
  }

  private def chunks(file: ParquetFileReader) =
    file.getRowGroups.get(0).getColumns.asScala.map(chunk => chunk.getPath.toDotString -> chunk).toMap

  for (setting <- Seq("outputTimestampType" -> "INT96", "outputTimestampType" -> "TIMESTAMP_MILLIS",
      "writeLegacyFormat" -> "true"))
    test(s"with $setting, a file has the layout and the rows of Spark's") {
      withSettings("spark.sql.parquet.outputTimestampType" -> "TIMESTAMP_MICROS",
        s"spark.sql.parquet.${setting._1}" -> setting._2) {
        val (ours, sparks) = (saved(rows), newPath())
        rows.write.parquet(sparks)
        val Seq(layout, wanted) = Seq(ours, sparks).map(inFile(_)(chunks(_).transform((_, it) =>
              (it.getPrimitiveType.getPrimitiveTypeName, it.getPrimitiveType.getLogicalTypeAnnotation))))
        assertEquals(layout, wanted)
        assertEquals(spark.read.parquet(s"$ours/*.parquet").collect().toSeq, rows.collect().toSeq)
        spark.sql(s"UPDATE delta.`$ours` SET text = 'new' WHERE time > '1970-02-01'")
        assertEquals(load(ours).drop("text").collect().toSet, rows.drop("text").collect().toSet)
      }
    }

  test("timestamps in milliseconds never round those that are stored") {
    val exact = spark.range(0, 6, 1, 3).selectExpr("id", "timestamp_micros(id + 1) time")
    val path = saved(exact)
    withSettings("spark.sql.parquet.outputTimestampType" -> "TIMESTAMP_MILLIS") {
      for (form <- Seq("UPDATE %s SET id = id WHERE id = 1", "OPTIMIZE %s", "OPTIMIZE %s ZORDER BY id")) {
        spark.sql(form.format(s"delta.`$path`"))
        assertEquals(load(path).collect().toSet, exact.collect().toSet)
      }
    }
  }

  test("a bloom filter has every value and few others, also after an UPDATE") {
    val path = saved(rows, "parquet.bloom.filter.enabled#id" -> "true")
    inFile(path) { file =>
      val filter = file.readBloomFilter(chunks(file)("id"))
      val found = (0L until 6000).filter(id => filter.findHash(filter.hash(id)))
      assert(found.startsWith(0L until 3000) && found.size < 3100, found.size)
      assertEquals(file.readBloomFilter(chunks(file)("text")), null)
    }
    // A chunk that has a dictionary of all its values needs no filter.
    withSettings("parquet.bloom.filter.enabled" -> "true", "parquet.enable.dictionary" -> "false")(
      spark.sql(s"UPDATE delta.`$path` SET text = 'new' WHERE id = 1"))
    inFile(path) { file =>
      val filter = file.readBloomFilter(chunks(file)("text"))
      assert(Seq("new", "49").forall(text => filter.findHash(filter.hash(Binary.fromString(text)))))
    }
  }

  test("dictionaries and statistics can be left out") {
    val path =
      saved(rows, "parquet.enable.dictionary" -> "false", "parquet.column.statistics.enabled#id" -> "false")
    inFile(path) { file =>
      assertEquals(Seq("id", "text")
          .map(chunks(file))
          .map(it => (it.hasDictionaryPage, it.getStatistics.hasNonNullValue)),
        Seq((false, false), (false, true)))
    }
    assertEquals(load(path).where("id = 7").count(), 1L)
  }

  test("Parquet's reader takes the bounds of floats, and finds a checksum on each page") {
    inFile(saved(spark.range(1, 100, 1, 1).selectExpr("double(id) real"))) { file =>
      val chunk = chunks(file)("real")
      assertEquals(chunk.getStatistics.maxAsString, "99.0")
      assertEquals(file.readColumnIndex(chunk).getMaxValues.size, 1)
      val input = Files.readAllBytes(new File(new URI(file.getFile)).toPath).drop(chunk.getStartingPos.toInt)
      assert(Util.readPageHeader(new ByteArrayInputStream(input)).isSetCrc)
    }
  }
}
