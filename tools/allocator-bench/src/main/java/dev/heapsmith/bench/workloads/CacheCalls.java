package dev.heapsmith.bench.workloads;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.bench.caches.CachePeer;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;

/** Calls on a cache of bytes by key. */
final class CacheCalls {
  private static final int MILLION = 1_000_000;
  private static final int BATCH = 8192;
  private static final long FULL_LIMIT = 256 << 20;

  private CacheCalls() {}

  /** Nine gets to a put, at random among a million entries of about 100 bytes that all fit. */
  static Workload mostlyGets(String peer, int threads) {
    CachePeer cache = filled(peer);
    return threads == 1
        ? mostlyGets(cache, 1)
        : new TwoThreads(() -> mostlyGets(cache, 1), () -> mostlyGets(cache, 2));
  }

  private static Workload mostlyGets(CachePeer cache, long seed) {
    RandomGenerator random = new SplittableRandom(seed);
    return () -> {
      for (int i = 0; i < BATCH; i++) {
        byte[] key = CachePeer.key(random.nextInt(MILLION));
        if (i % 10 == 0) {
          cache.put().accept(key, new byte[80 + random.nextInt(41)]);
        } else {
          requireNonNull(cache.get().apply(key), "an entry is missing");
        }
      }
      return BATCH;
    };
  }

  private static CachePeer filled(String peer) {
    CachePeer cache = CachePeer.open(peer, 512 << 20, MILLION);
    for (int number = 0; number < MILLION; number++) {
      cache.put().accept(CachePeer.key(number), new byte[80 + number % 41]);
    }
    return cache;
  }

  /** Gets of 32 keys at a time, among the same million. Each key counts as a call. */
  static Workload bulkGets(String peer) {
    CachePeer cache = filled(peer);
    RandomGenerator random = new SplittableRandom(1);
    byte[][] keys = new byte[32][];
    return () -> {
      for (int i = 0; i < BATCH; i += keys.length) {
        Arrays.setAll(keys, _ -> CachePeer.key(random.nextInt(MILLION)));
        checkState(
            !cache.getAll().apply(Arrays.asList(keys)).contains(null), "an entry is missing");
      }
      return BATCH;
    };
  }

  /** Puts of new keys into a full cache, with values of 16 bytes to 4 KiB. */
  static Workload fullPuts(String peer) {
    CachePeer cache = CachePeer.open(peer, FULL_LIMIT, MILLION / 2);
    RandomGenerator random = new SplittableRandom(1);
    byte[][] values =
        Stream.generate(() -> new byte[Script.logUniform(random, 16, 4096)])
            .limit(1024)
            .toArray(byte[][]::new);
    Workload puts =
        () -> {
          for (int i = 0; i < BATCH; i++) {
            cache
                .put()
                .accept(CachePeer.key(random.nextLong()), values[random.nextInt(values.length)]);
          }
          return BATCH;
        };
    for (int done = 0; done < MILLION; ) {
      done += puts.run();
    }
    return puts;
  }
}
