package dev.heapsmith.cache;

/**
 * A cache's counters at one moment. {@link OffHeapCache#heap} has those of its memory.
 *
 * @param hits calls of {@code get} and {@code pin} that found a value
 * @param misses those that found none, whether or not a loader then made one
 * @param evictions entries that went to make room
 * @param expiries entries that went at the end of their lifetimes
 * @param evictedBytes the memory that the evictions freed
 */
public record CacheStats(
    long hits, long misses, long puts, long evictions, long expiries, long evictedBytes) {}
