package io.ferrolake.examples.streaming;

import java.io.Serializable;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Properties;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.ForeachWriter;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.DataStreamWriter;

/**
 * Streams the table people to MySQL's table person. MYSQL_USER and MYSQL_PASSWORD hold the login.
 *
 * <p>A batch's rows and its number commit together, so a replayed batch adds nothing.
 */
public final class JavaDeltaToMySql {
  public static void main(String[] args) throws Exception {
    JavaExample example = new JavaExample(args, "JavaDeltaToMySql FOLDER JDBC_URL batches|rows");
    Database database = new Database(args[1], System.getenv("MYSQL_USER"), System.getenv("MYSQL_PASSWORD"));
    database.prepare();
    Dataset<Row> people = example.delta().load(example.path("people"));
    DataStreamWriter<Row> query = switch (args[2]) {
      case "batches" ->
          example.catchUp("mysql", people).foreachBatch((VoidFunction2<Dataset<Row>, Long>) database::insert);
      // One task has the whole batch, so that one transaction can.
      case "rows" -> example.catchUp("mysql", people.coalesce(1)).foreach(new RowByRow(database));
      default -> throw new IllegalArgumentException(args[2] + " is not batches or rows");
    };
    query.start().awaitTermination();
  }

  private static final class Database implements Serializable {
    private final String url;
    private final Properties login = new Properties();

    Database(String url, String user, String password) {
      this.url = url;
      login.put("user", user);
      login.put("password", password);
      login.put("driver", "com.mysql.cj.jdbc.Driver");
    }

    void prepare() throws Exception {
      try (Connection connection = connect()) {
        connection.prepareStatement("CREATE TABLE IF NOT EXISTS person (id INT, name VARCHAR(255), age INT)").execute();
        connection.prepareStatement("CREATE TABLE IF NOT EXISTS person_batches (number BIGINT PRIMARY KEY)").execute();
      }
    }

    Connection connect() throws ClassNotFoundException, SQLException {
      Class.forName(login.getProperty("driver"));
      Connection connection = DriverManager.getConnection(url, login);
      connection.setAutoCommit(false);
      return connection;
    }

    /** False if the database has the batch already. */
    boolean claim(Connection connection, long batch) throws SQLException {
      return connection.prepareStatement("INSERT IGNORE INTO person_batches VALUES (" + batch + ")").executeUpdate() == 1;
    }

    /** Spark's tasks commit one by one, so they fill another table first. */
    void insert(Dataset<Row> rows, long batch) throws Exception {
      rows.write().mode("overwrite").jdbc(url, "person_staged", login);
      try (Connection connection = connect()) {
        if (claim(connection, batch)) {
          connection.prepareStatement("INSERT INTO person SELECT * FROM person_staged").execute();
        }
        connection.commit();
      }
    }
  }

  private static final class RowByRow extends ForeachWriter<Row> {
    private final Database database;
    private Connection connection;
    private PreparedStatement insert;

    RowByRow(Database database) {
      this.database = database;
    }

    @Override
    public boolean open(long partition, long epoch) {
      try {
        connection = database.connect();
        insert = connection.prepareStatement("INSERT INTO person VALUES (?, ?, ?)");
        return database.claim(connection, epoch);
      } catch (ClassNotFoundException | SQLException cause) {
        throw new IllegalStateException(cause);
      }
    }

    @Override
    public void process(Row row) {
      try {
        for (int at = 0; at < 3; at++) {
          insert.setObject(at + 1, row.get(at));
        }
        insert.execute();
      } catch (SQLException cause) {
        throw new IllegalStateException(cause);
      }
    }

    @Override
    public void close(Throwable error) {
      try (Connection open = connection) {
        if (error == null) {
          open.commit();
        } else {
          open.rollback();
        }
      } catch (SQLException cause) {
        throw new IllegalStateException(cause);
      }
    }
  }
}
