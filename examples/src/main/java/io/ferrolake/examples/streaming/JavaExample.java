package io.ferrolake.examples.streaming;

import io.delta.tables.DeltaTable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.DataStreamReader;
import org.apache.spark.sql.streaming.DataStreamWriter;
import org.apache.spark.sql.streaming.Trigger;

/** What the streaming examples share: a session, and a folder with their tables and checkpoints. */
final class JavaExample {
  final SparkSession spark;
  final DeltaTable people;
  final DeltaTable rejects;
  private final String folder;

  /** The folder is the first argument. */
  JavaExample(String[] args, String usage) {
    if (args.length != usage.split(" ").length - 1) {
      throw new IllegalArgumentException("usage: " + usage);
    }
    folder = args[0];
    spark = SparkSession.builder()
        .config("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension")
        .config("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog")
        .config("spark.sql.streaming.checkpointLocation", path("checkpoints"))
        .getOrCreate();
    people = DeltaTable.createIfNotExists(spark).location(path("people"))
        .addColumn("id", "INT").addColumn("name", "STRING").addColumn("age", "INT")
        .property("delta.enableChangeDataFeed", "true")
        .execute();
    rejects = DeltaTable.createIfNotExists(spark).location(path("rejects"))
        .addColumn("line", "STRING").addColumn("reason", "STRING")
        .execute();
  }

  String path(String name) {
    return folder + "/" + name;
  }

  DataStreamReader delta() {
    return spark.readStream().format("delta");
  }

  /** Writes what is new since the last run of the query with this name, and then stops. */
  DataStreamWriter<Row> catchUp(String name, Dataset<Row> rows) {
    return rows.writeStream().queryName(name).trigger(Trigger.AvailableNow());
  }
}
