package dev.heapsmith.core;

import static com.google.common.base.Preconditions.checkState;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapStats;
import dev.heapsmith.MemorySource;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A heap's account with its sources: the limit, freezing, and the empty chunks kept as spares.
 *
 * <pre>
 * reserved = bytes of attached chunks + spares + chunks being released
 * reserved + promised &lt;= max-size, whenever either grows
 * </pre>
 *
 * <p>This object's monitor guards all of it, whatever {@code thread-safe} says. It may be taken
 * under the heap's lock, and is never held while a source is called. Memory that is away at a
 * source is "in transit"; a request waits for that before it fails.
 */
final class ChunkSupply {
  /** Long enough for any source that works; a bound, so that a stuck one hangs nobody else. */
  private static final Duration PATIENCE = Duration.ofSeconds(5);

  private final SourceCalls calls;
  private final List<Chunk> spares = new ArrayList<>();
  private final Queue<Thread> waitingForBudget = new ArrayDeque<>();
  private HeapConfig config;
  private MemorySource source;
  private long reserved;
  private long peakReserved;
  private long promised;
  private long releasedBytes;
  private long spareBytes;
  private int inTransit;
  private int leases;
  private boolean frozen;
  private boolean closed;

  /** Rises whenever a request that just failed might now succeed. */
  private long version;

  ChunkSupply(HeapConfig config) {
    this.calls = new SourceCalls(config.name());
    this.config = config;
    this.source = MemorySources.configuredIn(config);
  }

  synchronized void configure(HeapConfig next) {
    config = next;
    source = MemorySources.configuredIn(next);
  }

  synchronized MemorySource source() {
    return source;
  }

  synchronized void setFrozen(boolean frozen) {
    this.frozen = frozen;
  }

  synchronized boolean isFrozen() {
    return frozen;
  }

  /** Gets a new chunk, which is in transit until the caller calls {@link #arrived}. */
  Chunk acquire(ChunkRequest request) throws Refusal {
    calls.checkNotInsideSource();
    MemorySource from = sourceUnlessFrozen(request);
    long capacity = calls.capacity(from, request.alignment());
    checkPossible(request, capacity);
    // Keeping the spares that are too small would let growing requests pile them up.
    release(chunk -> !chunk.couldHold(request.minimum(), request.alignment()), request.wanted());
    long size = promise(request, capacity);
    Chunk chunk = null;
    try {
      chunk = calls.acquire(from, request, size);
      return chunk;
    } catch (Refusal refusal) {
      throw request.alignment() > capacity
          ? tooLarge(request, "the alignment is beyond the source's " + capacity + " bytes")
          : refusal;
    } finally {
      settle(size, chunk);
    }
  }

  private synchronized MemorySource sourceUnlessFrozen(ChunkRequest request) throws Refusal {
    if (frozen) {
      throw new Refusal(
          AllocationFailure.Reason.FROZEN,
          request.alignment(),
          "it is frozen at " + reserved + " bytes");
    }
    return source;
  }

  private synchronized void checkPossible(ChunkRequest request, long capacity) throws Refusal {
    if (request.minimum() > config.maxSize()) {
      throw tooLarge(request, "max-size is " + config.maxSize() + " bytes");
    } else if (request.minimum() > capacity) {
      throw tooLarge(request, "the source can give " + capacity + " bytes at most");
    }
  }

  private static Refusal tooLarge(ChunkRequest request, String detail) {
    return new Refusal(AllocationFailure.Reason.TOO_LARGE, request.alignment(), detail);
  }

  private synchronized long promise(ChunkRequest request, long capacity) throws Refusal {
    // Another's promise may yet be rolled back. Waiters go in turn, so that one who keeps asking
    // for what the source will not give cannot starve the rest.
    Thread me = Thread.currentThread();
    waitingForBudget.add(me);
    await(() -> waitingForBudget.peek() == me && (room() >= request.minimum() || inTransit == 0));
    waitingForBudget.remove(me);
    notifyAll();
    checkOpen();
    sourceUnlessFrozen(request);
    if (room() < request.minimum()) {
      throw new Refusal(
          AllocationFailure.Reason.LIMIT,
          request.alignment(),
          reserved + " bytes are reserved, and max-size is " + config.maxSize());
    }
    long leftAtSource = capacity - reserved - promised;
    long size =
        request.cutTo(
            Math.min(room(), leftAtSource >= request.minimum() ? leftAtSource : capacity));
    promised += size;
    inTransit++;
    return size;
  }

  private long room() {
    return config.maxSize() - reserved - promised;
  }

  private synchronized void settle(long promise, @Nullable Chunk chunk) {
    promised -= promise;
    if (chunk == null) {
      inTransit--;
      notifyAll();
    } else {
      reserved += chunk.size();
      peakReserved = Math.max(peakReserved, reserved);
    }
  }

  /** Ends a transit whose memory can now be used. */
  synchronized void arrived() {
    inTransit--;
    version++;
    notifyAll();
  }

  /** Stops counting a chunk that can be neither used nor safely released. */
  synchronized void disown(Chunk chunk) {
    reserved -= chunk.size();
  }

  synchronized long releasedBytes() {
    return releasedBytes;
  }

  long sourceCapacity() {
    return calls.capacityOrUnknown(source());
  }

  synchronized long version() {
    return version;
  }

  /** Waits for memory in transit, and tells whether anything changed since {@code seen}. */
  synchronized boolean awaitChange(long seen) {
    await(() -> version != seen || inTransit == 0);
    return version != seen;
  }

  /** Keeps an empty chunk, and tells whether {@link #releaseUnwanted} should follow. */
  synchronized boolean putSpare(Chunk chunk) {
    spares.add(chunk);
    spareBytes += chunk.size();
    version++;
    return isUnwanted(chunk);
  }

  /** Takes the smallest spare that could hold a block, or any that is of ordinary size. */
  synchronized @Nullable Chunk takeSpare(long size, long alignment) {
    int best = -1;
    for (int i = spares.size() - 1; i >= 0; i--) {
      Chunk chunk = spares.get(i);
      if (chunk.couldHold(size, alignment)
          && (best < 0 || chunk.size() < spares.get(best).size())) {
        best = i;
        if (chunk.size() <= config.chunkSize()) {
          break;
        }
      }
    }
    return best < 0 ? null : removeSpare(best);
  }

  private Chunk removeSpare(int index) {
    Chunk chunk = spares.remove(index);
    spareBytes -= chunk.size();
    return chunk;
  }

  synchronized List<Chunk> spares() {
    return List.copyOf(spares);
  }

  /** Tells whether an empty chunk should go back without waiting for the purge delay. */
  synchronized boolean isUnwanted(Chunk chunk) {
    return closed
        || (!frozen
            && (config.purgeDelay().isZero()
                || reserved > config.maxSize()
                || !chunk.source.equals(source)
                || (config.largeBlocks() == HeapConfig.LargeBlocks.DIRECT
                    && chunk.size() > config.chunkSize())));
  }

  void releaseUnwanted() {
    release(this::isUnwanted, Long.MAX_VALUE);
  }

  void releaseSpares() {
    release(chunk -> true, Long.MAX_VALUE);
  }

  /** Releases the spares that match, oldest first, until they add up to {@code enough}. */
  void release(Predicate<Chunk> which, long enough) {
    for (Chunk chunk : checkOut(which, enough)) {
      checkIn(chunk, calls.release(chunk));
    }
  }

  private synchronized List<Chunk> checkOut(Predicate<Chunk> which, long enough) {
    if (spares.isEmpty() || (frozen && !closed)) {
      return List.of();
    }
    List<Chunk> leaving = new ArrayList<>();
    long bytes = 0;
    for (int i = 0; i < spares.size() && bytes < enough; i++) {
      if (spares.get(i).pins == 0 && which.test(spares.get(i))) {
        leaving.add(removeSpare(i--));
        bytes += leaving.getLast().size();
      }
    }
    inTransit += leaving.size();
    return leaving;
  }

  private synchronized void checkIn(Chunk chunk, boolean gone) {
    if (gone) {
      reserved -= chunk.size();
      releasedBytes += chunk.size();
      arrived();
    } else {
      spares.add(chunk);
      spareBytes += chunk.size();
      inTransit--;
      notifyAll();
    }
  }

  /** Puts part of a chunk in transit for {@link #purge}, unless the heap must keep its memory. */
  synchronized boolean beginPurge(Chunk chunk) {
    if (frozen || closed) {
      return false;
    }
    chunk.pins++;
    inTransit++;
    return true;
  }

  void purge(Chunk chunk, long address, long size) {
    calls.purge(chunk, address, size);
  }

  synchronized void endPurge(Chunk chunk) {
    chunk.pins--;
    arrived();
  }

  /** Counts a lease in with 1, or out with -1. */
  synchronized void lease(@Nullable Chunk chunk, int change) {
    checkOpen();
    leases += change;
    if (chunk != null) {
      chunk.pins += change;
    }
  }

  synchronized void close() {
    checkState(
        leases == 0,
        "heap '%s' cannot close while an arena is open on it, or on a heap nested in it",
        config.name());
    closed = true;
  }

  /** Releases all spares of a closed heap. What a source refuses now is offered again later. */
  void releaseAll() {
    synchronized (this) {
      await(() -> inTransit == 0);
    }
    releaseOrRetry();
  }

  private void releaseOrRetry() {
    releaseUnwanted();
    int failures = spares().stream().mapToInt(chunk -> chunk.failedReleases).min().orElse(-1);
    if (failures >= 0) {
      PurgeTimer.once(
          Duration.ofMillis(Math.clamp(50L * failures, 50, 5000)), this::releaseOrRetry);
    }
  }

  /** Fills in the reserved bytes, and adds the spares to the free blocks of attached chunks. */
  synchronized void describe(HeapStats.Builder stats, FreeSpace attached, long blockLimit) {
    long largest = attached.largest();
    long blocks = attached.blocks();
    for (Chunk chunk : spares) {
      largest = Math.max(largest, Math.min(chunk.size(), blockLimit));
      blocks++;
    }
    stats.reserved(reserved, peakReserved);
    if (!closed) {
      stats.free(
          blocks, attached.bytes() + spareBytes, largest < config.minAllocSize() ? 0 : largest);
    }
  }

  private void checkOpen() {
    checkState(!closed, "heap '%s' is closed", config.name());
  }

  private void await(BooleanSupplier condition) {
    boolean interrupted = false;
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!condition.getAsBoolean() && deadline - System.nanoTime() > 0) {
      try {
        TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
