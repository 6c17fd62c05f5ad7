package io.ferrolake.bridge;

import java.util.List;

/** The whole JNI surface. Every function reports failure as a {@link NativeException}. */
final class Native {
  private Native() {}

  /**
   * Answers a request with JSON, and adds packed results to {@code attachments}. The files may be
   * null if the request touches none.
   */
  static native byte[] call(
      Object files, String request, byte[] arguments, byte[][] payloads, List<byte[]> attachments);

  /** The address of an ArrowArray that Rust lends until the next batch, or 0 at the end. */
  static native long nextBatch(long sender);

  /** Changes whenever the sender moves on to another part of a file. */
  static native int currentUnit(long sender);

  /** Rust copies the ArrowArray at the address before it returns. */
  static native boolean writeBatch(long receiver, long address);

  static native void close(long handle);
}
