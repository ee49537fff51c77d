package dev.heapsmith.cli.trace;

/** A hash map from long to long that makes no object per entry. Not thread-safe. */
public final class LongMap {
  /** What stands for no value. It cannot be stored. */
  public static final long ABSENT = -1;

  // Pairs of (key, value + 1), so that a fresh array is empty.
  private long[] pairs = new long[16];
  private int size;

  /** Creates an empty map. */
  public LongMap() {}

  /** Returns the number of keys. */
  public int size() {
    return size;
  }

  /** Returns a key's value, or {@link #ABSENT}. */
  public long get(long key) {
    return pairs[indexOf(key) + 1] - 1;
  }

  /** Sets a key's value. */
  public void put(long key, long value) {
    if (4L * size >= pairs.length) {
      grow();
    }
    int i = indexOf(key);
    size += pairs[i + 1] == 0 ? 1 : 0;
    pairs[i] = key;
    pairs[i + 1] = value + 1;
  }

  /** Removes a key, and returns its value or {@link #ABSENT}. */
  public long remove(long key) {
    int i = indexOf(key);
    long value = pairs[i + 1] - 1;
    if (value != ABSENT) {
      pairs[i + 1] = 0;
      size--;
      // The rest of the run may have been placed past the pair that is now empty.
      for (i = next(i); pairs[i + 1] != 0; i = next(i)) {
        long stored = pairs[i + 1];
        pairs[i + 1] = 0;
        store(pairs[i], stored);
      }
    }
    return value;
  }

  private int indexOf(long key) {
    long mixed = key * 0x9E3779B97F4A7C15L;
    int i = (int) (((mixed ^ (mixed >>> 32)) * 0xD6E8FEB86659FD93L) >>> 32) & (pairs.length - 2);
    while (pairs[i + 1] != 0 && pairs[i] != key) {
      i = next(i);
    }
    return i;
  }

  private int next(int i) {
    return (i + 2) & (pairs.length - 1);
  }

  private void store(long key, long stored) {
    int i = indexOf(key);
    pairs[i] = key;
    pairs[i + 1] = stored;
  }

  private void grow() {
    long[] old = pairs;
    pairs = new long[2 * old.length];
    for (int i = 0; i < old.length; i += 2) {
      if (old[i + 1] != 0) {
        store(old[i], old[i + 1]);
      }
    }
  }
}
