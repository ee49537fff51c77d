package dev.heapsmith.bench.pauses;

import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.ThreadLocalRandom;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/**
 * Handles that are taken out at random. It makes no garbage and has many locks, so that the pauses
 * measured are not its own.
 */
final class RandomBag {
  static final long NONE = 0;

  private static final int STRIPES = 256;

  private final Stripe[] stripes =
      IntStream.range(0, STRIPES).mapToObj(Stripe::new).toArray(Stripe[]::new);

  void add(long handle) {
    stripes[ThreadLocalRandom.current().nextInt(STRIPES)].add(handle);
  }

  /** Removes and returns a handle, or returns {@link #NONE} if there is none. */
  long take() {
    int first = ThreadLocalRandom.current().nextInt(STRIPES);
    long handle = NONE;
    for (int i = 0; i < STRIPES && handle == NONE; i++) {
      handle = stripes[(first + i) % STRIPES].take();
    }
    return handle;
  }

  private static final class Stripe {
    private final RandomGenerator random;
    private long[] handles = new long[1024];
    private int count;

    Stripe(int seed) {
      random = new SplittableRandom(seed);
    }

    synchronized void add(long handle) {
      if (count == handles.length) {
        handles = Arrays.copyOf(handles, 2 * count);
      }
      handles[count++] = handle;
    }

    synchronized long take() {
      if (count == 0) {
        return NONE;
      }
      int index = random.nextInt(count);
      long handle = handles[index];
      handles[index] = handles[--count];
      return handle;
    }
  }
}
