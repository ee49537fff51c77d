package dev.heapsmith.core;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.MemorySource;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Calls a source for one heap, and believes nothing that it says. */
final class SourceCalls {
  private static final Logger log = LoggerFactory.getLogger(SourceCalls.class);
  private static final int SHRINK_FACTOR = 8;
  private static final long SMALLEST_STEP = 4096;

  private final String heapName;
  private final ScopedValue<Boolean> insideSource = ScopedValue.newInstance();

  SourceCalls(String heapName) {
    this.heapName = heapName;
  }

  /** Refuses a request that only reached this heap because the heap called its source. */
  void checkNotInsideSource() {
    if (insideSource.isBound()) {
      throw new HeapConfigException(
          "heap '" + heapName + "' is asked for memory by its own source: the heaps form a cycle");
    }
  }

  long capacity(MemorySource source, long alignment) throws Refusal {
    return Math.min(Alignments.MAX_SIZE, call(alignment, source::capacity));
  }

  long capacityOrUnknown(MemorySource source) {
    try {
      return insideSource.isBound() ? Alignments.MAX_SIZE : capacity(source, 1);
    } catch (Refusal refusal) {
      return Alignments.MAX_SIZE;
    }
  }

  /** Asks for {@code size} bytes, then for fewer: a shared source may have only a little left. */
  Chunk acquire(MemorySource source, ChunkRequest request, long size) throws Refusal {
    for (long asked = size; ; ) {
      Chunk chunk = acquireExactly(source, asked, request.alignment());
      if (chunk != null) {
        HeapEvents.chunkAcquired(heapName, chunk);
        return chunk;
      } else if (asked == request.minimum()) {
        throw new Refusal(
            AllocationFailure.Reason.SOURCE,
            request.alignment(),
            "the source has no " + asked + " bytes to give");
      }
      asked = request.cutTo(asked > SMALLEST_STEP ? asked / SHRINK_FACTOR : 0);
    }
  }

  private @Nullable Chunk acquireExactly(MemorySource source, long size, long alignment)
      throws Refusal {
    MemorySegment memory =
        call(alignment, () -> Optional.ofNullable(source.acquire(size, alignment))).orElse(null);
    if (memory == null) {
      return null;
    }
    Chunk chunk = null;
    try {
      String fault = faultOf(memory, size, alignment);
      if (fault != null) {
        String detail = "the source gave a chunk that is " + fault;
        log.warn("Heap '{}': {}", heapName, detail);
        throw new Refusal(AllocationFailure.Reason.SOURCE, alignment, detail);
      }
      chunk = new Chunk(source, memory, size);
      return chunk;
    } finally {
      if (chunk == null) {
        giveBackUnused(source, memory);
      }
    }
  }

  private static @Nullable String faultOf(MemorySegment memory, long size, long alignment) {
    if (!memory.isNative()) {
      return "on-heap, not native";
    } else if (memory.isReadOnly()) {
      return "read-only";
    } else if (memory.byteSize() < size) {
      return "short: " + memory.byteSize() + " bytes for " + size;
    } else if (memory.address() <= 0 || memory.address() % alignment != 0) {
      return "misaligned: at 0x%x for an alignment of %s".formatted(memory.address(), alignment);
    } else if (!memory.scope().isAlive()) {
      return "already closed";
    } else if (!memory.isAccessibleBy(Thread.currentThread())) {
      return "confined to another thread";
    }
    return null;
  }

  private void giveBackUnused(MemorySource source, MemorySegment memory) {
    try {
      source.release(memory);
    } catch (RuntimeException e) {
      log.warn("Heap '{}': the source would not take back an unusable chunk", heapName, e);
    }
  }

  private <T> T call(long alignment, Supplier<T> call) throws Refusal {
    try {
      return ScopedValue.where(insideSource, true).call(call::get);
    } catch (HeapConfigException e) {
      throw e;
    } catch (RuntimeException | OutOfMemoryError e) {
      throw new Refusal(AllocationFailure.Reason.SOURCE, alignment, "the source threw " + e, e);
    }
  }

  /** Returns whether the source took the chunk. */
  boolean release(Chunk chunk) {
    try {
      chunk.source.release(chunk.original);
      HeapEvents.chunkReleased(heapName, chunk);
      return true;
    } catch (RuntimeException | OutOfMemoryError e) {
      if (chunk.failedReleases++ == 0) {
        log.warn(
            "Heap '{}': releasing {} bytes failed, as it does while I/O holds them; they stay"
                + " counted, and are released later",
            heapName,
            chunk.size(),
            e);
      }
      return false;
    }
  }

  void purge(Chunk chunk, long address, long size) {
    try {
      chunk.source.purge(chunk.slice(address, size));
    } catch (RuntimeException e) {
      log.warn("Heap '{}': the source failed to purge {} bytes", heapName, size, e);
    }
  }
}
