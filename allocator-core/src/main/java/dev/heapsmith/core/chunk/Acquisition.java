package dev.heapsmith.core.chunk;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.monitor.HeapEvents;
import dev.heapsmith.core.source.AddressSpace;
import dev.heapsmith.core.source.Bulk;
import dev.heapsmith.core.source.Lifetime;
import dev.heapsmith.core.sync.PurgeTimer;
import java.lang.foreign.MemorySegment;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Gets a chunk from the source, within the budget. */
final class Acquisition extends Errand {
  private static final Thread ANY_OTHER_THREAD = PurgeTimer.newThread(() -> {});
  private static final int SHRINK_FACTOR = 8;
  private static final long SMALLEST_STEP = 4096;

  /** Below this, a huge page that is half used would be a large part of the heap. */
  private static final long BIG_HEAP = 32L << 20;

  private final ChunkRequest request;
  private final long sourceCapacity;
  private final boolean permanent;
  private final ToLongFunction<HeldChunk> use;
  private final MemorySource source;
  private @Nullable MemorySegment memory;
  private @Nullable Lifetime lifetime;
  private long size;
  private @Nullable HeldChunk chunk;
  private boolean overlaps;

  /** Why there is no chunk, if there is none. */
  @Nullable Refusal refusal;

  /** What {@code use} returned. */
  long result;

  /** Prepares to get a chunk, which {@code use} is given under the lock. */
  Acquisition(
      Chunks chunks,
      ChunkRequest request,
      long sourceCapacity,
      boolean permanent,
      ToLongFunction<HeldChunk> use) {
    super(chunks);
    this.request = request;
    this.sourceCapacity = sourceCapacity;
    this.permanent = permanent;
    this.use = use;
    source = chunks.calls.source();
  }

  @Override
  @GuardedBy("chunks")
  boolean depart() {
    refusal = chunks.budget.obstacleTo(request, chunks.promised(), sourceCapacity);
    if (refusal == null && !chunks.closed) {
      promised = chunks.budget.sizeFor(request, chunks.promised(), sourceCapacity);
    }
    return promised > 0;
  }

  // A shared source may have only a little left, so this asks for less and less.
  @Override
  void travel() {
    try {
      size = promised;
      while ((memory = chunks.calls.acquire(source, size, request.alignment())) == null) {
        if (size == request.minimum()) {
          throw request.alignment() > sourceCapacity
              ? new Refusal(
                  AllocationFailure.Reason.TOO_LARGE,
                  request.alignment(),
                  "the alignment is beyond the source's " + sourceCapacity + " bytes")
              : new Refusal(
                  AllocationFailure.Reason.SOURCE,
                  request.alignment(),
                  "the source has no " + size + " bytes to give");
        }
        size = request.cutTo(size > SMALLEST_STEP ? size / SHRINK_FACTOR : 0);
      }
      lifetime = chunks.calls.lifetimeOf(memory);
      HeldChunk made = made(memory);
      if (made.huge) {
        chunks.calls.setHuge(made, true);
      }
      if (permanent) {
        Bulk.clear(made.memory(), 0, size);
      }
      HeapEvents.chunkAcquired(chunks.config().name(), size);
    } catch (Refusal refused) {
      refusal = refused;
    }
  }

  private HeldChunk made(MemorySegment acquired) {
    if (chunk == null) {
      HeldChunk fresh =
          new HeldChunk(
              source, acquired, size, request.large(), chunks.calls.isOwn(acquired), lifetime);
      fresh.permanent = permanent;
      fresh.huge = fresh.ownMemory && size >= AddressSpace.HUGE_PAGE && wantsHugePages();
      chunk = fresh;
    }
    return chunk;
  }

  private boolean wantsHugePages() {
    synchronized (chunks) {
      return switch (chunks.config().hugePages()) {
        case AUTO -> (request.dense() || permanent) && chunks.budget.reserved + size >= BIG_HEAP;
        case ALWAYS -> true;
        case NEVER -> false;
      };
    }
  }

  @Override
  @GuardedBy("chunks")
  void settle() {
    if (memory != null) {
      HeldChunk fresh = made(memory);
      // Such a chunk can be neither used nor safely released.
      overlaps =
          !chunks.held.contains(fresh)
              && (chunks.find(fresh.start()) != null || chunks.find(fresh.end() - 1) != null);
      if (!overlaps) {
        chunks.add(fresh);
        chunks.purger.watch(fresh, !fresh.memory().isAccessibleBy(ANY_OTHER_THREAD));
        chunks.family.noteChunk(fresh);
        chunks.noteNews();
      }
    }
  }

  @Override
  @GuardedBy("chunks")
  void arrive() {
    if (overlaps) {
      throw new HeapCorruptedException(
          chunks + ": the source gave a chunk that overlaps one in use");
    } else if (chunk != null && !chunks.closed) {
      chunks.begin();
      result = use.applyAsLong(chunk);
      chunks.end();
    }
  }
}
