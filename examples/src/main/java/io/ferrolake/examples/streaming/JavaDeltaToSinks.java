package io.ferrolake.examples.streaming;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Streams the table people to CSV files, to a table in memory and to the console. */
public final class JavaDeltaToSinks {
  public static void main(String[] args) throws Exception {
    JavaExample example = new JavaExample(args, "JavaDeltaToSinks FOLDER");
    Dataset<Row> people = example.delta().load(example.path("people"));
    example.catchUp("csv", people).format("csv").start(example.path("csv")).awaitTermination();

    // These two keep nothing between runs, so they take no checkpoint and start from the beginning.
    example.spark.conf().unset("spark.sql.streaming.checkpointLocation");
    example.catchUp("remembered", people).format("memory").start().awaitTermination();
    System.out.println("In memory: " + example.spark.table("remembered").count() + " people");
    example.catchUp("shown", people).format("console").start().awaitTermination();
  }
}
