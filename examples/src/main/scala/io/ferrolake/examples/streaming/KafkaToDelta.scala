package io.ferrolake.examples.streaming

/** Reads the lines in a Kafka topic into the tables `people` and `rejects`. */
object KafkaToDelta {
  def main(args: Array[String]): Unit = {
    require(args.length == 3, "usage: KafkaToDelta FOLDER SERVERS TOPIC")
    val example = new Example(args(0))
    val topic = example.spark.readStream
      .format("kafka")
      .option("kafka.bootstrap.servers", args(1))
      .option("subscribe", args(2))
      .option("startingOffsets", "earliest")
    val lines = Lines.parse(topic.load())
    example
      .catchUp("kafka-people", Lines.people(lines))
      .format("delta")
      .start(example.path("people"))
      .awaitTermination()
    example
      .catchUp("kafka-rejects", Lines.rejects(lines))
      .format("delta")
      .start(example.path("rejects"))
      .awaitTermination()
  }
}
