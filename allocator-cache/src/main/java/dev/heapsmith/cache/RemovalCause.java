package dev.heapsmith.cache;

/** Why an entry has left a cache. */
public enum RemovalCause {
  /** It was removed, or the cache was cleared. */
  EXPLICIT,
  /** Its key was given another value. */
  REPLACED,
  /** Its lifetime had ended. */
  EXPIRED,
  /** It was evicted to make room. */
  SIZE
}
