package dev.heapsmith.cache;

import com.google.common.base.Splitter;
import com.google.common.primitives.Longs;
import dev.heapsmith.HeapConfig;
import java.util.SplittableRandom;

/** What the tests' caches have in common. */
final class Caches {
  static final int KIB = 1024;
  static final int MIB = 1024 * KIB;

  private Caches() {}

  /** Starts a cache on a heap that is written as options between spaces. */
  static OffHeapCache.Builder of(String heap, long limit) {
    HeapConfig.Builder config = HeapConfig.builder("tested").maxSize(limit);
    Splitter.on(' ').withKeyValueSeparator('=').split("type=" + heap).forEach(config::option);
    return OffHeapCache.builder(config.build());
  }

  static byte[] key(long number) {
    return Longs.toByteArray(number);
  }

  /** Returns bytes that no other seed gives. */
  static byte[] value(long seed, int size) {
    byte[] bytes = new byte[size];
    new SplittableRandom(seed).nextBytes(bytes);
    return bytes;
  }
}
