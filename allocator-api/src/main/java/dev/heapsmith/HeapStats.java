package dev.heapsmith;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** A heap's counters at one moment. */
public final class HeapStats {
  private enum Counter {
    USED,
    PEAK_USED,
    RESERVED,
    PEAK_RESERVED,
    ALLOCATIONS,
    FREES,
    FAILURES,
    HANDLER_CALLS,
    PURGED,
    FREE_BLOCKS,
    FREE_BYTES,
    LARGEST_FREE,
    MOVED,
    COMPACTION_NANOS,
    OPEN_PINS
  }

  private final Map<Counter, Long> values;

  private final LongSupplier resident;

  private HeapStats(Builder builder) {
    values = new EnumMap<>(builder.values);
    resident = builder.resident;
  }

  private long get(Counter counter) {
    return requireNonNull(values.get(counter));
  }

  /** Starts from zeroes; for heaps and decorators. */
  public static Builder builder() {
    return new Builder();
  }

  /** Starts from these counters. */
  public Builder toBuilder() {
    Builder builder = new Builder();
    builder.values.putAll(values);
    return builder.resident(resident);
  }

  /** Returns the usable bytes of all live blocks. */
  public long usedBytes() {
    return get(Counter.USED);
  }

  /** Returns the highest {@link #usedBytes} so far. A thread-caching heap samples it. */
  public long peakUsedBytes() {
    return get(Counter.PEAK_USED);
  }

  /** Returns the bytes held from the source, which {@code max-size} limits. */
  public long reservedBytes() {
    return get(Counter.RESERVED);
  }

  /** Returns the highest {@link #reservedBytes} so far. */
  public long peakReservedBytes() {
    return get(Counter.PEAK_RESERVED);
  }

  /**
   * Returns how much of the heap's memory is resident, with its tables. Unlike the rest this is not
   * recorded: each call asks the system, which takes about a millisecond for each GiB. Without
   * native access it is the reserved bytes.
   */
  public long residentBytes() {
    return resident.getAsLong();
  }

  /** Returns how many blocks are allocated. After {@code close}: how many were never freed. */
  public long liveBlocks() {
    return get(Counter.ALLOCATIONS) - get(Counter.FREES);
  }

  /** Returns how many blocks were handed out. A reallocation that moves counts as one. */
  public long allocations() {
    return get(Counter.ALLOCATIONS);
  }

  /** Returns how many blocks were freed. A reallocation that moves counts as one. */
  public long frees() {
    return get(Counter.FREES);
  }

  /** Returns how many calls ended without a block. One that a handler saved is not among them. */
  public long failures() {
    return get(Counter.FAILURES);
  }

  /** Returns how often the error handler was called. */
  public long handlerCalls() {
    return get(Counter.HANDLER_CALLS);
  }

  /** Returns the bytes of all holes whose pages were ever dropped. */
  public long purgedBytes() {
    return get(Counter.PURGED);
  }

  /** Returns how many free blocks there are. A slab heap's unused slots are not among them. */
  public long freeBlocks() {
    return get(Counter.FREE_BLOCKS);
  }

  /** Returns the bytes of the {@link #freeBlocks}. */
  public long freeBytes() {
    return get(Counter.FREE_BYTES);
  }

  /** Returns the largest size known to fit without more memory from the source. */
  public long largestFreeBlock() {
    return get(Counter.LARGEST_FREE);
  }

  /** Returns the bytes that compaction has moved, in a heap of handles or a cache. */
  public long movedBytes() {
    return get(Counter.MOVED);
  }

  /** Returns the time that threads have spent compacting, in a heap of handles or a cache. */
  public Duration compactionTime() {
    return Duration.ofNanos(get(Counter.COMPACTION_NANOS));
  }

  /** Returns how many pins are open, in a heap of handles or a cache. */
  public long openPins() {
    return get(Counter.OPEN_PINS);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof HeapStats stats && values.equals(stats.values);
  }

  @Override
  public int hashCode() {
    return values.hashCode();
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
    private final Map<Counter, Long> values = new EnumMap<>(Counter.class);

    private LongSupplier resident = () -> requireNonNull(values.get(Counter.RESERVED));

    private Builder() {
      EnumSet.allOf(Counter.class).forEach(counter -> set(counter, 0));
    }

    private Builder set(Counter counter, long value) {
      values.put(counter, value);
      return this;
    }

    /** Sets the used bytes and their peak. */
    public Builder used(long bytes, long peak) {
      return set(Counter.USED, bytes).set(Counter.PEAK_USED, peak);
    }

    /** Sets the reserved bytes and their peak. */
    public Builder reserved(long bytes, long peak) {
      return set(Counter.RESERVED, bytes).set(Counter.PEAK_RESERVED, peak);
    }

    /** Sets what measures the resident bytes. They are the reserved bytes otherwise. */
    public Builder resident(LongSupplier measure) {
      resident = measure;
      return this;
    }

    /** Sets how many blocks were handed out and freed. */
    public Builder calls(long allocations, long frees) {
      return set(Counter.ALLOCATIONS, allocations).set(Counter.FREES, frees);
    }

    /** Sets how many calls failed. */
    public Builder failures(long count) {
      return set(Counter.FAILURES, count);
    }

    /** Sets how often the handler was called. */
    public Builder handlerCalls(long count) {
      return set(Counter.HANDLER_CALLS, count);
    }

    /** Sets the bytes of purged holes. */
    public Builder purged(long bytes) {
      return set(Counter.PURGED, bytes);
    }

    /** Sets the count and bytes of the free blocks, and the largest size that fits. */
    public Builder free(long blocks, long bytes, long largest) {
      return set(Counter.FREE_BLOCKS, blocks)
          .set(Counter.FREE_BYTES, bytes)
          .set(Counter.LARGEST_FREE, largest);
    }

    /** Sets the bytes that compaction has moved, the time that it took, and the open pins. */
    public Builder compaction(long movedBytes, Duration time, long openPins) {
      return set(Counter.MOVED, movedBytes)
          .set(Counter.COMPACTION_NANOS, time.toNanos())
          .set(Counter.OPEN_PINS, openPins);
    }

    /** Returns the counters as they are now. */
    public HeapStats build() {
      return new HeapStats(this);
    }
  }
}
