package io.ferrolake.examples.streaming;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Parses lines such as {@code 1,zs,18}. */
final class JavaLines {
  private JavaLines() {}

  /** The line in {@code value} as id, name, age, line and reason. A line with a reason is malformed. */
  static Dataset<Row> parse(Dataset<Row> lines) {
    return lines
        .selectExpr("string(value) AS line", "split(string(value), ',') AS fields")
        .selectExpr("try_cast(get(fields, 0) AS INT) AS id", "trim(get(fields, 1)) AS name",
            "try_cast(get(fields, 2) AS INT) AS age", "line", "size(fields) AS count")
        .selectExpr("id", "name", "age", "line", """
            CASE WHEN NOT count <=> 3 THEN 'not three fields'
                 WHEN id IS NULL THEN 'the id is not a number'
                 WHEN length(name) > 255 THEN 'the name is too long'
                 WHEN age IS NULL THEN 'the age is not a number' END AS reason""");
  }

  static Dataset<Row> people(Dataset<Row> parsed) {
    return parsed.where("reason IS NULL").select("id", "name", "age");
  }

  static Dataset<Row> rejects(Dataset<Row> parsed) {
    return parsed.where("reason IS NOT NULL").select("line", "reason");
  }
}
