package io.ferrolake.startup;

import java.net.URL;
import java.util.Optional;
import java.util.ResourceBundle;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.runtime.BoxedUnit;

/**
 * Refuses a class path on which the jar cannot work. It is in Java, so that it runs on any Scala.
 *
 * <p>Spark finds it as a service, even if delta-spark's classes hide the others in this jar.
 */
public final class ClassPathCheck implements SparkSessionExtensionsProvider {
  /** Only delta-spark has this class. */
  private static final String PEER_CLASS = "org/apache/spark/sql/delta/OptimisticTransaction.class";

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    fault().ifPresent(fault -> {
      // Spark only logs what a service throws, so the session's first statement fails as well.
      extensions.injectParser((session, parser) -> {
        throw fault;
      });
      throw fault;
    });
    return BoxedUnit.UNIT;
  }

  public static void run() {
    fault().ifPresent(fault -> {
      throw fault;
    });
  }

  private static Optional<IllegalStateException> fault() {
    String spark = org.apache.spark.package$.MODULE$.SPARK_VERSION();
    URL peer = ClassPathCheck.class.getClassLoader().getResource(PEER_CLASS);
    return describe(spark, scala.util.Properties.versionNumberString(), peer)
        .map(text -> new IllegalStateException("[FERROLAKE_CLASS_PATH] " + text));
  }

  static Optional<String> describe(String spark, String scala, URL peer) {
    ResourceBundle build = ResourceBundle.getBundle("io.ferrolake.build");
    String ourSpark = build.getString("spark");
    String ourScala = build.getString("scala");
    if (!spark.startsWith(ourSpark + ".") || !scala.startsWith(ourScala + ".")) {
      return Optional.of(String.format(
          "Ferrolake needs Spark %s with Scala %s, but this is Spark %s with Scala %s.",
          ourSpark, ourScala, spark, scala));
    }
    return Optional.ofNullable(peer).map(found ->
        "delta-spark is on the class path beside Ferrolake, and their classes have the same names. Remove "
            + found.getPath().split("!")[0] + ", or the package or setting that brings it.");
  }
}
