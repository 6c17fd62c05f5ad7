package io.ferrolake.examples.streaming;

import io.ferrolake.streaming.RowWriter;
import io.ferrolake.streaming.Upsert;
import java.util.List;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.ForeachWriter;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.streaming.DataStreamWriter;

/**
 * Reads lines from a socket into the tables people and rejects, until it is stopped.
 *
 * <p>Each query would open a connection of its own, so one query takes the good lines and the bad.
 */
public final class JavaSocketToDelta {
  public static void main(String[] args) throws Exception {
    JavaExample example = new JavaExample(args, "JavaSocketToDelta FOLDER HOST PORT sink|upsert|writer");
    Dataset<Row> lines = JavaLines.parse(
        example.spark.readStream().format("socket").option("host", args[1]).option("port", args[2]).load());
    // A socket cannot replay, so each run is a new query.
    String run = "socket-" + System.currentTimeMillis();
    DataStreamWriter<Row> socket = lines.writeStream().queryName(run);
    switch (args[3]) {
      case "sink" -> bySink(example, lines, socket);
      case "upsert" -> socket.foreachBatch(upserting(example, run)).start();
      case "writer" ->
          socket.foreach(new Sorter(RowWriter.into(example.people), RowWriter.into(example.rejects))).start();
      default -> throw new IllegalArgumentException(args[3] + " is not sink, upsert or writer");
    }
    example.spark.streams().awaitAnyTermination();
  }

  /** A sink has one table, so all lines land in one and two more queries sort them. */
  private static void bySink(JavaExample example, Dataset<Row> lines, DataStreamWriter<Row> socket) {
    example.spark.createDataFrame(List.<Row>of(), lines.schema())
        .write().format("delta").mode("ignore").save(example.path("lines"));
    socket.format("delta").start(example.path("lines"));
    Dataset<Row> landed = example.delta().load(example.path("lines"));
    JavaLines.people(landed).writeStream().queryName("people").format("delta").start(example.path("people"));
    JavaLines.rejects(landed).writeStream().queryName("rejects").format("delta").start(example.path("rejects"));
  }

  private static VoidFunction2<Dataset<Row>, Long> upserting(JavaExample example, String run) {
    Upsert upsert = Upsert.into(example.people, "id").latestBy("age");
    return (batch, number) -> {
      batch.persist();
      upsert.write(JavaLines.people(batch), number);
      JavaLines.rejects(batch).write().format("delta").mode("append")
          .option("txnAppId", run).option("txnVersion", number)
          .save(example.path("rejects"));
      batch.unpersist();
    };
  }

  private static final class Sorter extends ForeachWriter<Row> {
    private final RowWriter people;
    private final RowWriter rejects;

    Sorter(RowWriter people, RowWriter rejects) {
      this.people = people;
      this.rejects = rejects;
    }

    @Override
    public boolean open(long partition, long epoch) {
      return people.open(partition, epoch) | rejects.open(partition, epoch);
    }

    @Override
    public void process(Row row) {
      if (row.isNullAt(4)) {
        people.process(RowFactory.create(row.get(0), row.get(1), row.get(2)));
      } else {
        rejects.process(RowFactory.create(row.get(3), row.get(4)));
      }
    }

    @Override
    public void close(Throwable error) {
      try {
        people.close(error);
      } finally {
        rejects.close(error);
      }
    }
  }
}
