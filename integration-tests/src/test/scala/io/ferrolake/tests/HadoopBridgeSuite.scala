package io.ferrolake.tests

import java.io.{File, IOException}
import java.net.URI
import java.security.PrivilegedExceptionAction
import java.util.concurrent.ConcurrentLinkedQueue

import scala.jdk.CollectionConverters._

import io.delta.storage.HDFSLogStore
import io.delta.tables.DeltaTable
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs._
import org.apache.hadoop.security.UserGroupInformation
import org.apache.spark.SparkThrowable
import org.apache.spark.sql.catalyst.TableIdentifier

/** File systems and LogStores from the user's jars. */
class HadoopBridgeSuite extends SparkSuite {
  import HadoopBridgeSuite._

  private def files(scheme: String) =
    Map(s"fs.$scheme.impl" -> classOf[GuardedFiles].getName, s"fs.$scheme.impl.disable.cache" -> "true",
      Password -> "sesame")
  private val options =
    files("guarded") + ("fs.AbstractFileSystem.guarded.impl" -> classOf[GuardedContext].getName)

  private def append(path: String, id: Int, options: Map[String, String]): Unit =
    spark.range(id, id + 1).write.format("delta").options(options).mode("append").save(path)

  private def ids(path: String) = load(path).collect().map(_.getLong(0)).sorted.toSeq

  test("the options of a call reach the file system, in every task and command") {
    val local = newPath()
    val path = s"guarded://host$local"
    (0 to 11).foreach(append(path, _, options))
    val table = DeltaTable.forPath(spark, path, options)
    table.delete("id < 2")
    table
      .as("t")
      .merge(spark.range(11, 13).toDF("key"), "id = key")
      .whenNotMatched()
      .insertExpr(Map("id" -> "key"))
      .execute()
    table.optimize().executeCompaction()
    table.vacuum()
    assertEquals(table.clone(s"$path-clone", true).toDF.count(), 11L)
    val query = spark.readStream
      .format("delta")
      .options(options)
      .load(path)
      .writeStream
      .format("delta")
      .options(options)
      .option("checkpointLocation", newPath())
      .start(s"$path-copy")
    try query.processAllAvailable()
    finally query.stop()
    assertEquals(ids(s"$local-copy"), 2L to 12L)
    val refusal = intercept[IOException](DeltaTable.forPath(spark, path, options - Password))
    assertEquals(refusal.getMessage, "no password")
  }

  test("the options of CREATE TABLE serve that statement, and stay out of the catalog and the log") {
    val local = newPath()
    val listed = options.map { case (key, value) => s"'$key' = '$value'" }.mkString(", ")
    spark.sql(
      s"CREATE TABLE guarded USING delta OPTIONS ($listed) LOCATION 'guarded://host$local' AS SELECT * FROM range(2)")
    withSettings(options.toSeq: _*)(spark.sql("UPDATE guarded SET id = id + 5"))
    assertEquals(ids(local), Seq(5L, 6L))
    assertEquals(
      spark.sessionState.catalog.getTableMetadata(TableIdentifier("guarded")).storage.properties.size, 0)
    assertEquals(spark.read.text(s"$local/_delta_log/*.json").where("value LIKE '%sesame%'").count(), 0L)
  }

  test("the log is read and written as the caller's user") {
    val path = s"guarded://host${newPath()}"
    GuardedFiles.users.clear()
    val action: PrivilegedExceptionAction[Unit] = () => append(path, 0, options)
    UserGroupInformation.createRemoteUser("caller").doAs(action)
    assertEquals(GuardedFiles.users.asScala.toSet, Set("caller"))
  }

  test("a file system with no safe commit is read, and refused for writing") {
    val local = saved(spark.range(1).toDF())
    val before = new File(local).list().toSet
    val error = intercept[UnsupportedOperationException](append(s"plain://host$local", 1, files("plain")))
    assert(error.getMessage.contains("fs.AbstractFileSystem.plain.impl"), error)
    assertEquals(new File(local).list().toSet, before)
    assertEquals(spark.read.format("delta").options(files("plain")).load(s"plain://host$local").count(), 1L)
  }

  test("Azure commits by rename, and GCS by creating if absent") {
    Seq("abfs", "gs").foreach { scheme =>
      val local = newPath()
      (0 to 10).foreach(append(s"$scheme://host$local", _, files(scheme)))
      assertEquals(ids(local), 0L to 10L)
      assertEquals(new File(local, "_delta_log").list().count(_.contains("checkpoint")), 2)
      assert(!new File(local, "_delta_log").list().exists(_.endsWith(".tmp")))
    }
  }

  test("the LogStores of Oracle and IBM stand for a rename and for creating if absent") {
    for ((scheme, name) <- Seq("oci" -> "OracleCloud", "cos" -> "IBMCOS")) {
      val local = newPath()
      withSettings(s"spark.delta.logStore.$scheme.impl" -> s"io.delta.storage.${name}LogStore") {
        (0 to 2).foreach(append(s"$scheme://host$local", _, files(scheme)))
      }
      assertEquals(ids(local), 0L to 2L)
    }
  }

  test("a LogStore of the user's writes the commits, and Delta's own names stand for ours") {
    val path = newPath()
    def through(logStore: String, id: Int) =
      withSettings("spark.delta.logStore.class" -> logStore)(append(path, id, Map.empty))
    through("org.apache.spark.sql.delta.storage.HDFSLogStore", 0)
    (1 to 10).foreach(through(classOf[NotingLogStore].getName, _))
    assertEquals(written.asScala.toSeq, (1 to 10).map(version => f"$version%020d.json") :+ "_last_checkpoint")
    assertEquals(withSettings("spark.delta.logStore.file.impl" -> classOf[NotingLogStore].getName)(ids(path)),
      0L to 10L)
    val error = intercept[IllegalStateException](through("com.example.Absent", 11))
    assertEquals(error.asInstanceOf[SparkThrowable].getErrorClass, "FERROLAKE_LOG_STORE")
  }

  test("odd paths mean what they mean to Hadoop") {
    Seq("D:/lake", "a b", "100%", "a%20b", "back\\slash", "x//y/../z/").foreach { name =>
      val path = s"file://${newPath()}/$name"
      append(path, 0, Map.empty)
      spark.sql(s"UPDATE delta.`$path` SET id = 1")
      assertEquals(ids(path), Seq(1L))
      assert(new File(new Path(path).toUri.getPath, "_delta_log").isDirectory, name)
    }
  }
}

object HadoopBridgeSuite {
  private val Password = "fs.guarded.password"
  private val written = new ConcurrentLinkedQueue[String]

  /** Local files under any scheme, for those who know the password. */
  class GuardedFiles extends RawLocalFileSystem {
    private var name: URI = _

    override def getUri: URI = Option(name).getOrElse(super.getUri)

    override def initialize(uri: URI, configuration: Configuration): Unit = {
      if (configuration.get(Password) != "sesame") throw new IOException("no password")
      super.initialize(uri, configuration)
      name = URI.create(s"${uri.getScheme}://${uri.getAuthority}")
    }

    override def pathToFile(path: Path): File = {
      if (path.toString.contains("_delta_log"))
        GuardedFiles.users.add(UserGroupInformation.getCurrentUser.getUserName)
      new File(path.toUri.getPath)
    }
  }

  object GuardedFiles {
    val users = new ConcurrentLinkedQueue[String]
  }

  class GuardedContext(uri: URI, configuration: Configuration)
      extends DelegateToFileSystem(uri, new GuardedFiles, configuration, "guarded", false)

  class NotingLogStore(configuration: Configuration) extends HDFSLogStore(configuration) {
    override def write(path: Path, lines: java.util.Iterator[String], overwrite: java.lang.Boolean,
        conf: Configuration): Unit = {
      super.write(path, lines, overwrite, conf)
      written.add(path.getName)
    }
  }
}
