package dev.heapsmith.cache;

/**
 * What the cache knows of an entry's use, in six bits.
 *
 * <pre>
 * frequency: 2   in how many rounds of the eviction hand it has been read, up to three
 * age: 4         the rounds since it was last read or written, on a logarithmic scale
 * </pre>
 */
final class History {
  static final int AGES = 16;
  static final int OLDEST = AGES - 1;
  static final int FREQUENCIES = 4;
  static final int COUNT = FREQUENCIES * AGES;

  /** That of an entry which has just been put. */
  static final int NEW = 0;

  /** That of an entry from a file. Having outlasted others, it ranks high until it has aged. */
  static final int RESTORED = (FREQUENCIES - 1) * AGES;

  private History() {}

  static int age(int history) {
    return history & OLDEST;
  }

  static int frequency(int history) {
    return history / AGES;
  }

  /** Returns how many rounds an entry keeps an age: 1, 1, 1, 1, 2, 2, 4, 4 and so on. */
  static int roundsAt(int age) {
    return 1 << Math.max(0, age / 2 - 1);
  }

  /**
   * Returns the lowest age that a round leaves as it is. Each lower one advances by a step. So ages
   * 0 to 3 advance in every round, 4 and 5 in every second, and so on, as {@link #roundsAt} says.
   */
  static int firstAgeKeptIn(long round) {
    return Math.min(OLDEST, 4 + 2 * Long.numberOfTrailingZeros(round));
  }

  /** Returns a history one round later. It has no branch, as the ages of neighbours are random. */
  static int aged(int history, int firstAgeKept) {
    return history + ((age(history) - firstAgeKept) >>> 31);
  }

  /** Reads within one round count once, as a burst says little about later use. */
  static int afterRead(int history) {
    int frequency = frequency(history) + (age(history) == 0 ? 0 : 1);
    return Math.clamp(frequency, 1, FREQUENCIES - 1) * AGES;
  }

  static int afterWrite(int history) {
    return history - age(history);
  }
}
