package dev.heapsmith.netty;

/**
 * Measures for how long a heap's usage has not fallen. Only a new low counts as a fall: short
 * requests that come and go make no room for those who wait.
 */
final class Stagnation {
  private long lowest;
  private long since;

  void restart(long usedBytes) {
    lowest = usedBytes;
    since = System.nanoTime();
  }

  /** Takes a sample of the usage, and returns the nanoseconds since the last fall or restart. */
  long nanos(long usedBytes) {
    if (usedBytes < lowest) {
      restart(usedBytes);
    }
    return System.nanoTime() - since;
  }
}
