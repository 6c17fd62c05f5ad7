package io.ferrolake.examples;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;

import io.delta.tables.DeltaTable;
import java.io.IOException;
import java.nio.file.Paths;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** Writes, changes and reads a Delta table in the new or empty folder given as the argument. */
public final class JavaQuickstart {
  private JavaQuickstart() {}

  public static void main(String[] args) throws IOException {
    if (args.length != 1) {
      throw new IllegalArgumentException("usage: JavaQuickstart FOLDER");
    }
    String path = Paths.get(args[0]).toUri().toString();

    try (SparkSession spark = startSession(new SparkConf())) {
      writeAndOverwrite(spark, path);
    }

    SparkConf deltaConf = new SparkConf()
        .set("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension")
        .set("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog");
    try (SparkSession spark = startSession(deltaConf)) {
      changeRows(spark, path);
      lookBack(spark, path);
    }
  }

  /** Plain reads and writes need neither the extension nor the catalog. */
  private static void writeAndOverwrite(SparkSession spark, String path) {
    spark.range(0, 5).write().format("delta").save(path);
    show("Created", spark.read().format("delta").load(path));

    spark.range(6, 10).write().format("delta").mode("overwrite").save(path);
    show("Overwritten", spark.read().format("delta").load(path));
  }

  private static void changeRows(SparkSession spark, String path) {
    DeltaTable table = DeltaTable.forPath(path);

    table.update(expr("id % 2 == 0"), Map.of("id", expr("id + 10")));
    show("Updated", table.toDF());

    table.delete(expr("id % 2 == 0"));
    show("Deleted", table.toDF());

    Dataset<Row> people = spark.createDataFrame(
        List.of(RowFactory.create(1, "张三"), RowFactory.create(7, "李四"),
            RowFactory.create(9, "王五"), RowFactory.create(10, "赵六")),
        StructType.fromDDL("id INT, name STRING"));
    table.as("oldData")
        .merge(people.as("newData"), "oldData.id = newData.id")
        .whenMatched()
        .update(Map.of("id", col("newData.id")))
        .whenNotMatched()
        .insert(Map.of("id", col("newData.id")))
        .execute();
    show("Merged", table.toDF());
  }

  private static void lookBack(SparkSession spark, String path) {
    show("Version 0", spark.read().format("delta").option("versionAsOf", 0).load(path));
    show("History", DeltaTable.forPath(path).history().select("version", "operation"));
  }

  private static void show(String title, Dataset<Row> rows) {
    System.out.println("== " + title);
    rows.orderBy(rows.columns()[0]).show();
  }

  private static SparkSession startSession(SparkConf conf) {
    conf.setAppName("JavaQuickstart").setIfMissing("spark.master", "local[1]");
    return SparkSession.builder().config(conf).getOrCreate();
  }
}
