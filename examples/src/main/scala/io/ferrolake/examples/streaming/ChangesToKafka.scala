package io.ferrolake.examples.streaming

/** Sends the change feed of the table `people` to a Kafka topic, as JSON keyed by the id.
  *
  * Kafka may get a message twice. Its version and kind of change let a consumer tell.
  */
object ChangesToKafka {
  def main(args: Array[String]): Unit = {
    require(args.length == 3, "usage: ChangesToKafka FOLDER SERVERS TOPIC")
    val example = new Example(args(0))
    val changes =
      example.delta.option("readChangeFeed", true).option("startingVersion", 0).load(example.path("people"))
    example
      .catchUp("changes", changes.selectExpr("string(id) AS key", "to_json(struct(*)) AS value"))
      .format("kafka")
      .option("kafka.bootstrap.servers", args(1))
      .option("topic", args(2))
      .start()
      .awaitTermination()
  }
}
