package dev.heapsmith.cache;

/**
 * Hears once of each entry that leaves a cache, except at its close. It runs with no lock held, on
 * a thread that has called the cache or on a timer's, and may call the cache. Several threads may
 * run it at once. What it throws is logged.
 */
@FunctionalInterface
public interface RemovalListener {
  /** Is given copies. The key of a named view's entry is what that view's codec has made. */
  void onRemoval(byte[] key, byte[] value, RemovalCause cause);
}
