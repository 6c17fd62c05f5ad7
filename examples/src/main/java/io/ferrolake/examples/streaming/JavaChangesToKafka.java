package io.ferrolake.examples.streaming;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * Sends the change feed of the table people to a Kafka topic, as JSON keyed by the id.
 *
 * <p>Kafka may get a message twice. Its version and kind of change let a consumer tell.
 */
public final class JavaChangesToKafka {
  public static void main(String[] args) throws Exception {
    JavaExample example = new JavaExample(args, "JavaChangesToKafka FOLDER SERVERS TOPIC");
    Dataset<Row> changes =
        example.delta().option("readChangeFeed", true).option("startingVersion", 0).load(example.path("people"));
    example.catchUp("changes", changes.selectExpr("string(id) AS key", "to_json(struct(*)) AS value"))
        .format("kafka").option("kafka.bootstrap.servers", args[1]).option("topic", args[2])
        .start().awaitTermination();
  }
}
