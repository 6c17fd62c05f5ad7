package io.ferrolake.bridge;

/** An error of the Rust core, before it gets the class that programs expect. */
final class NativeException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  final String condition;
  /** The data file that could not be read, or null. */
  final String path;

  NativeException(String condition, String message, String path) {
    super(message);
    this.condition = condition;
    this.path = path;
  }
}
