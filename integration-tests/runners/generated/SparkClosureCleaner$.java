package org.apache.spark.util;

/**
 * Hides Spark's class of this name, which parses class files for every job and takes a third of the
 * time of a tiny query. Only the closures of a Scala shell need cleaning.
 */
public final class SparkClosureCleaner$ {
  public static final SparkClosureCleaner$ MODULE$ = new SparkClosureCleaner$();

  public void clean(Object closure, boolean checkSerializable, boolean cleanTransitively) {}

  public boolean clean$default$2() { return true; }

  public boolean clean$default$3() { return true; }
}
