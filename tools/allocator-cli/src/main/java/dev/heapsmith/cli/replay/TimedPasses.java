package dev.heapsmith.cli.replay;

import dev.heapsmith.cli.trace.Trace;
import java.time.Duration;

/** Replays a trace again and again, writing one byte of each block. */
final class TimedPasses {
  /** Short runs let the loop be compiled as a method, and not only while it runs. */
  private static final int RUN = 2048;

  private final Trace trace;
  private final Target target;
  private final long[] addresses;

  TimedPasses(Trace trace, Target target) {
    this.trace = trace;
    this.target = target;
    addresses = new long[trace.summary().slots()];
  }

  /** Makes whole passes for about the given time, and returns the nanoseconds per operation. */
  double measure(Duration time) {
    long nanos = 0;
    long operations = 0;
    for (long deadline = System.nanoTime() + time.toNanos();
        operations == 0 || System.nanoTime() - deadline < 0; ) {
      long start = System.nanoTime();
      for (int from = 0; from < trace.operations(); from += RUN) {
        run(from, Math.min(trace.operations(), from + RUN));
      }
      nanos += System.nanoTime() - start;
      operations += trace.operations();
      freeLeftovers();
    }
    return (double) nanos / operations;
  }

  private void run(int from, int to) {
    for (int i = from; i < to; i++) {
      int slot = trace.slot(i);
      byte kind = trace.kind(i);
      if (kind == Trace.FREE) {
        target.free(addresses[slot]);
        addresses[slot] = 0;
      } else {
        long size = trace.size(i);
        long address =
            kind == Trace.REALLOC
                ? target.realloc(addresses[slot], size)
                : target.malloc(size, 1L << kind);
        addresses[slot] = address;
        if (size > 0) {
          target.touch(address);
        }
      }
    }
  }

  private void freeLeftovers() {
    for (int slot = 0; slot < addresses.length; slot++) {
      if (addresses[slot] != 0) {
        target.free(addresses[slot]);
        addresses[slot] = 0;
      }
    }
  }
}
