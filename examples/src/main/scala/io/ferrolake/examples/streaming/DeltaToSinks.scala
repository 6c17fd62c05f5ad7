package io.ferrolake.examples.streaming

/** Streams the table `people` to CSV files, to a table in memory and to the console. */
object DeltaToSinks {
  def main(args: Array[String]): Unit = {
    require(args.length == 1, "usage: DeltaToSinks FOLDER")
    val example = new Example(args(0))
    val people = example.delta.load(example.path("people"))
    example.catchUp("csv", people).format("csv").start(example.path("csv")).awaitTermination()

    // These two keep nothing between runs, so they take no checkpoint and start from the beginning.
    example.spark.conf.unset("spark.sql.streaming.checkpointLocation")
    example.catchUp("remembered", people).format("memory").start().awaitTermination()
    println(s"In memory: ${example.spark.table("remembered").count()} people")
    example.catchUp("shown", people).format("console").start().awaitTermination()
  }
}
