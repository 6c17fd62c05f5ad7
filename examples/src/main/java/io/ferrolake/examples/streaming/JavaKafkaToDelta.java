package io.ferrolake.examples.streaming;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Reads the lines in a Kafka topic into the tables people and rejects. */
public final class JavaKafkaToDelta {
  public static void main(String[] args) throws Exception {
    JavaExample example = new JavaExample(args, "JavaKafkaToDelta FOLDER SERVERS TOPIC");
    Dataset<Row> lines = JavaLines.parse(example.spark.readStream().format("kafka")
        .option("kafka.bootstrap.servers", args[1]).option("subscribe", args[2]).option("startingOffsets", "earliest")
        .load());
    example.catchUp("kafka-people", JavaLines.people(lines))
        .format("delta").start(example.path("people")).awaitTermination();
    example.catchUp("kafka-rejects", JavaLines.rejects(lines))
        .format("delta").start(example.path("rejects")).awaitTermination();
  }
}
