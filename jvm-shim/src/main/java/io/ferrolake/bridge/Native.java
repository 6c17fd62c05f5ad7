package io.ferrolake.bridge;

import java.util.List;

/** The whole JNI surface. Every function reports failure as a {@link NativeException}. */
final class Native {
  private Native() {}

  /**
   * Answers a JSON request with JSON, and adds opaque results to {@code attachments}. The store may
   * be null if the request touches no file.
   */
  static native byte[] call(Object store, byte[] request, byte[] payload, List<byte[]> attachments);

  /** The address of an ArrowArray that Rust lends until the next batch, or 0 at the end. */
  static native long nextBatch(long sender);

  /** Changes whenever the sender moves on to another part of a file. */
  static native int currentUnit(long sender);

  /** Rust copies the ArrowArray at the address before it returns. */
  static native boolean writeBatch(long receiver, long address);

  static native void close(long handle);
}
