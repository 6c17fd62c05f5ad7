package io.ferrolake.tests

import java.io.{ByteArrayOutputStream, PrintStream}
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.{Files, Path}

import scala.concurrent.duration._
import scala.io.Source
import scala.util.Using

import io.ferrolake.examples.{JavaQuickstart, Quickstart}
import org.apache.commons.io.FileUtils
import org.apache.spark.sql.SparkSession

/** The examples, compiled against delta-spark, run with our jar as an ordinary dependency. */
class QuickstartSuite extends munit.FunSuite {
  override val munitTimeout: Duration = 10.minutes

  private val expected = Using.resource(Source.fromResource("quickstart-output.txt"))(_.mkString)

  private val folder = FunFixture[Path](
    _ => Files.createTempDirectory("quickstart"), path => FileUtils.deleteDirectory(path.toFile))

  // The examples start sessions of their own, and would otherwise inherit another suite's.
  override def beforeAll(): Unit =
    SparkSession.getActiveSession.orElse(SparkSession.getDefaultSession).foreach(_.stop())

  folder.test("the Scala program prints the table after each step") { path =>
    assertNoDiff(printedBy(Quickstart.main(Array(path.toString))), expected)
  }

  folder.test("the Java program prints the table after each step") { path =>
    assertNoDiff(printedBy(JavaQuickstart.main(Array(path.toString))), expected)
  }

  private def printedBy(program: => Unit): String = {
    val printed = new ByteArrayOutputStream
    val capture = new PrintStream(printed, true, UTF_8)
    val original = System.out
    Console.withOut(capture) {
      System.setOut(capture)
      try program
      finally System.setOut(original)
    }
    printed.toString(UTF_8)
  }
}
