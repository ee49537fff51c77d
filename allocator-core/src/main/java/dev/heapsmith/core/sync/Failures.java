package dev.heapsmith.core.sync;

/** Throws what a method does not declare. */
public final class Failures {
  private Failures() {}

  /** Throws its argument, checked or not. */
  @SuppressWarnings("unchecked")
  public static <T extends Throwable> AssertionError rethrow(Throwable failure) throws T {
    throw (T) failure;
  }
}
