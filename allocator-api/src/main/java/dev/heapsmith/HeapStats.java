package dev.heapsmith;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A heap's counters at one moment. */
public final class HeapStats {
  private final Builder values;

  private HeapStats(Builder values) {
    this.values = values;
  }

  /** Starts from zeroes; for heaps and decorators. */
  public static Builder builder() {
    return new Builder();
  }

  /** Starts from these counters. */
  public Builder toBuilder() {
    return values.copy();
  }

  /** Returns the usable bytes of all live blocks. */
  public long usedBytes() {
    return values.used;
  }

  /** Returns the highest {@link #usedBytes} so far. A thread-caching heap samples it. */
  public long peakUsedBytes() {
    return values.peakUsed;
  }

  /** Returns the bytes held from the source, which {@code max-size} limits. */
  public long reservedBytes() {
    return values.reserved;
  }

  /** Returns the highest {@link #reservedBytes} so far. */
  public long peakReservedBytes() {
    return values.peakReserved;
  }

  /** Returns how many blocks are allocated. After {@code close}: how many were never freed. */
  public long liveBlocks() {
    return values.allocations - values.frees;
  }

  /** Returns how many blocks were handed out. A reallocation that moves counts as one. */
  public long allocations() {
    return values.allocations;
  }

  /** Returns how many blocks were freed. A reallocation that moves counts as one. */
  public long frees() {
    return values.frees;
  }

  /** Returns how many calls ended without a block. One that a handler saved is not among them. */
  public long failures() {
    return values.failures;
  }

  /** Returns how often the error handler was called. */
  public long handlerCalls() {
    return values.handlerCalls;
  }

  /** Returns the bytes of all holes whose pages were ever dropped. */
  public long purgedBytes() {
    return values.purged;
  }

  /** Returns how many free blocks there are. A slab heap's unused slots are not among them. */
  public long freeBlocks() {
    return values.freeBlocks;
  }

  /** Returns the bytes of the {@link #freeBlocks}. */
  public long freeBytes() {
    return values.freeBytes;
  }

  /** Returns the largest size known to fit without more memory from the source. */
  public long largestFreeBlock() {
    return values.largestFree;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof HeapStats stats && Arrays.equals(counters(), stats.counters());
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(counters());
  }

  private long[] counters() {
    return new long[] {
      usedBytes(),
      peakUsedBytes(),
      reservedBytes(),
      peakReservedBytes(),
      allocations(),
      frees(),
      failures(),
      handlerCalls(),
      purgedBytes(),
      freeBlocks(),
      freeBytes(),
      largestFreeBlock()
    };
  }

  @Override
  public String toString() {
    return ("used %s B in %s blocks (peak %s), free %s B in %s blocks (largest %s), "
            + "reserved %s B (peak %s), %s allocations, %s frees, %s failures")
        .formatted(
            usedBytes(),
            liveBlocks(),
            peakUsedBytes(),
            freeBytes(),
            freeBlocks(),
            largestFreeBlock(),
            reservedBytes(),
            peakReservedBytes(),
            allocations(),
            frees(),
            failures());
  }

  /** Collects the counters of a {@link HeapStats}. */
  public static final class Builder {
    private long used;
    private long peakUsed;
    private long reserved;
    private long peakReserved;
    private long allocations;
    private long frees;
    private long failures;
    private long handlerCalls;
    private long purged;
    private long freeBlocks;
    private long freeBytes;
    private long largestFree;

    private Builder() {}

    /** Sets the used bytes and their peak. */
    public Builder used(long bytes, long peak) {
      used = bytes;
      peakUsed = peak;
      return this;
    }

    /** Sets the reserved bytes and their peak. */
    public Builder reserved(long bytes, long peak) {
      reserved = bytes;
      peakReserved = peak;
      return this;
    }

    /** Sets how many blocks were handed out and freed. */
    public Builder calls(long allocations, long frees) {
      this.allocations = allocations;
      this.frees = frees;
      return this;
    }

    /** Sets how many calls failed. */
    public Builder failures(long count) {
      failures = count;
      return this;
    }

    /** Sets how often the handler was called. */
    public Builder handlerCalls(long count) {
      handlerCalls = count;
      return this;
    }

    /** Sets the bytes of purged holes. */
    public Builder purged(long bytes) {
      purged = bytes;
      return this;
    }

    /** Sets the count and bytes of the free blocks, and the largest size that fits. */
    public Builder free(long blocks, long bytes, long largest) {
      freeBlocks = blocks;
      freeBytes = bytes;
      largestFree = largest;
      return this;
    }

    /** Returns the counters as they are now. */
    public HeapStats build() {
      return new HeapStats(copy());
    }

    private Builder copy() {
      return new Builder()
          .used(used, peakUsed)
          .reserved(reserved, peakReserved)
          .calls(allocations, frees)
          .failures(failures)
          .handlerCalls(handlerCalls)
          .purged(purged)
          .free(freeBlocks, freeBytes, largestFree);
    }
  }
}
