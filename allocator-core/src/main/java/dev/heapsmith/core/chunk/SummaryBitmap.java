package dev.heapsmith.core.chunk;

import org.jspecify.annotations.Nullable;

/** A set of small integers whose next member is found in a step per 64-fold of its range. */
final class SummaryBitmap {
  private final long[] words;

  /** Has bit i set where words[i] is not zero. */
  private final @Nullable SummaryBitmap summary;

  SummaryBitmap(int range) {
    words = new long[Math.ceilDiv(range, Long.SIZE)];
    summary = words.length > 1 ? new SummaryBitmap(words.length) : null;
  }

  void add(int member) {
    words[member >> 6] |= 1L << member;
    if (summary != null) {
      summary.add(member >> 6);
    }
  }

  void remove(int member) {
    words[member >> 6] &= ~(1L << member);
    if (summary != null && words[member >> 6] == 0) {
      summary.remove(member >> 6);
    }
  }

  /** Returns the least member from {@code from} up, or -1. */
  int next(int from) {
    int word = from >> 6;
    long bits = word < words.length ? words[word] & (-1L << from) : 0;
    if (bits == 0) {
      word = summary == null ? -1 : summary.next(word + 1);
      // With no lock, a word may have emptied since the summary was read.
      if (word < 0 || words[word] == 0) {
        return -1;
      }
      bits = words[word];
    }
    return (word << 6) + (Long.numberOfTrailingZeros(bits) & 63);
  }
}
