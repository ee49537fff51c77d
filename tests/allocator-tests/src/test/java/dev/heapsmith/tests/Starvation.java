package dev.heapsmith.tests;

import java.util.function.IntConsumer;
import java.util.function.LongSupplier;

/**
 * Makes a call with too little of something, and again with a little more each time, until it
 * returns. So an {@link Error} cuts it short at one point after another.
 */
public enum Starvation {
  /** Of stack. It is quick on a thread with a small one. */
  STACK {
    @Override
    void sweep(Attempts attempts) {
      callOnTheWayUp(attempts);
    }
  },

  /** Of Java heap. It is for a JVM of its own, with a small heap and the serial collector. */
  JAVA_HEAP {
    @Override
    void sweep(Attempts attempts) {
      try {
        fill(64 * 1024);
        fill(1024);
        fill(0);
        for (int links = 1; ballast != null && !attempts.ended; links += 1 + links / 3) {
          attempts.makeOne();
          for (int link = 0; link < links && ballast != null; link++) {
            ballast = (Object[]) ballast[0];
          }
        }
      } finally {
        ballast = null;
      }
    }
  };

  private static Object[] ballast;

  abstract void sweep(Attempts attempts);

  /**
   * Returns what the call returned at last, or throws the first exception that is no {@code Error}.
   *
   * @param onErrors is told how many attempts were cut short
   */
  public long call(LongSupplier call, IntConsumer onErrors) {
    Attempts attempts = new Attempts(call);
    sweep(attempts);
    onErrors.accept(attempts.errors);
    if (attempts.thrown != null) {
      throw attempts.thrown;
    }
    return attempts.ended ? attempts.result : call.getAsLong();
  }

  /** Keeps each outcome by plain stores, which need neither stack nor Java heap. */
  static final class Attempts {
    final LongSupplier call;
    boolean ended;
    long result;
    RuntimeException thrown;
    int errors;

    Attempts(LongSupplier call) {
      this.call = call;
    }

    void makeOne() {
      try {
        result = call.getAsLong();
        ended = true;
      } catch (VirtualMachineError cutShort) {
        errors++;
      } catch (RuntimeException e) {
        thrown = e;
        ended = true;
      }
    }
  }

  @SuppressWarnings({"InfiniteRecursion", "EmptyCatch"})
  private static void callOnTheWayUp(Attempts attempts) {
    try {
      callOnTheWayUp(attempts);
    } catch (StackOverflowError bottom) {
      // The frames from here outwards each have a little more room.
    }
    if (!attempts.ended) {
      attempts.makeOne();
    }
  }

  @SuppressWarnings("EmptyCatch")
  private static void fill(int bytesPerLink) {
    try {
      while (true) {
        ballast = new Object[] {ballast, bytesPerLink == 0 ? null : new byte[bytesPerLink]};
      }
    } catch (OutOfMemoryError full) {
      // As wanted.
    }
  }
}
