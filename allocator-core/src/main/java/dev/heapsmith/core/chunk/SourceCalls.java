package dev.heapsmith.core.chunk;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.source.AddressSpace;
import dev.heapsmith.core.source.Lifetime;
import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.source.SystemBacked;
import dev.heapsmith.core.source.SystemSource;
import dev.heapsmith.core.sync.Failures;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Calls a source for one heap, and believes nothing that it says. No lock is held. */
public final class SourceCalls {
  private static final Logger log = LoggerFactory.getLogger(SourceCalls.class);

  private final String heapName;
  private final ScopedValue<Boolean> insideSource = ScopedValue.newInstance();
  private final @Nullable AddressSpace space = Posix.AVAILABLE ? new AddressSpace() : null;

  /** For each lifetime of a parent's memory, that of our chunks inside it. */
  private final Map<Lifetime, Lifetime> withinParents = new ConcurrentHashMap<>();

  private MemorySource configured;
  private volatile MemorySource source;

  SourceCalls(HeapConfig config) {
    heapName = config.name();
    configured = configuredIn(config);
    source = viewOf(configured);
  }

  public static MemorySource configuredIn(HeapConfig config) {
    return config.source().orElse(SystemSource.INSTANCE);
  }

  void configure(HeapConfig config) {
    if (!configuredIn(config).equals(configured)) {
      source = viewOf(configuredIn(config));
      configured = configuredIn(config);
    }
  }

  private MemorySource viewOf(MemorySource any) {
    return space == null ? any : SystemBacked.over(any, space);
  }

  /** Returns where new chunks come from. */
  MemorySource source() {
    return source;
  }

  /** Returns every address, in the scope of the heap's own memory. */
  public MemorySegment ownMemory() {
    return space == null ? MemorySegment.NULL : space.lifetime().everything();
  }

  boolean isOwn(MemorySegment memory) {
    return space != null && space.owns(memory);
  }

  /** Zeroes part of the heap's own memory without making it resident. */
  public void clearLazily(long address, long size) {
    requireNonNull(space).clearLazily(address, size);
  }

  void setHuge(HeldChunk own, boolean huge) {
    requireNonNull(space).setHuge(own.memory(), huge);
  }

  /**
   * Returns the lifetime that a chunk's segments get, or null if they must keep the scope of a
   * user's source, which only that source can end.
   */
  @Nullable Lifetime lifetimeOf(MemorySegment chunk) {
    if (space != null && space.owns(chunk)) {
      return space.lifetime();
    }
    NestedSource lender = NestedSource.lenderOf(chunk.address());
    Chunks parent = lender == null ? null : lender.chunks();
    HeldChunk around = parent == null ? null : parent.findSurely(chunk.address());
    Lifetime outer = around == null ? null : around.lifetime;
    return outer != null && outer.governs(chunk)
        ? withinParents.computeIfAbsent(outer, Lifetime::newDependent)
        : null;
  }

  /** Ends the scopes that the heap has given its segments. Returns false while I/O holds one. */
  boolean endScope() {
    return withinParents.values().stream().allMatch(Lifetime::tryToEnd)
        && (space == null || space.lifetime().tryToEnd());
  }

  void unmap() {
    if (space != null) {
      space.unmap();
    }
  }

  /** Refuses a request that only reached this heap because the heap called its source. */
  void checkNotInsideSource() {
    if (insideSource.isBound()) {
      throw new HeapConfigException(
          "heap '" + heapName + "' is asked for memory by its own source: the heaps form a cycle");
    }
  }

  /** Returns the most that the source could give. One that will not say is found out by asking. */
  public long capacity() {
    try {
      MemorySource asked = source;
      return asked == space || insideSource.isBound()
          ? Alignments.MAX_SIZE
          : Math.min(Alignments.MAX_SIZE, call(1, asked::capacity));
    } catch (Refusal unknown) {
      return Alignments.MAX_SIZE;
    }
  }

  /** Returns a usable chunk or null, or throws a {@link Refusal} that names the source's fault. */
  @Nullable MemorySegment acquire(MemorySource from, long size, long alignment) {
    MemorySegment memory =
        this.<@Nullable MemorySegment>call(alignment, () -> from.acquire(size, alignment));
    String fault = memory == null ? null : faultOf(memory, size, alignment);
    if (memory == null || fault == null) {
      return memory;
    }
    Refusal refusal =
        new Refusal(
            AllocationFailure.Reason.SOURCE, alignment, "the source gave a chunk that is " + fault);
    log.warn("Heap '{}': {}", heapName, refusal.getMessage());
    try {
      from.release(memory);
    } catch (RuntimeException e) {
      log.warn("Heap '{}': the source would not take back an unusable chunk", heapName, e);
    }
    throw refusal;
  }

  /** Returns the chunk's new memory, or null if the source has left it as it was. */
  @Nullable MemorySegment resize(HeldChunk chunk, long size, long alignment) {
    MemorySegment memory;
    try {
      memory =
          this.<@Nullable MemorySegment>call(
              alignment, () -> chunk.source.resize(chunk.original, size, alignment));
    } catch (Refusal threw) {
      log.warn("Heap '{}': the source failed to resize a chunk", heapName, threw.getCause());
      return null;
    }
    String fault = memory == null ? null : faultOf(memory, size, alignment);
    if (fault != null) {
      throw new HeapCorruptedException(
          "heap '" + heapName + "': the source resized a chunk to one that is " + fault);
    }
    return memory;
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

  private <T extends @Nullable Object> T call(
      long alignment, ScopedValue.CallableOp<T, RuntimeException> call) {
    try {
      return ScopedValue.where(insideSource, true).call(call);
    } catch (MemorySource.Abort abort) {
      throw Failures.rethrow(requireNonNull(abort.getCause()));
    } catch (HeapConfigException e) {
      throw e;
    } catch (RuntimeException | OutOfMemoryError e) {
      throw new Refusal(AllocationFailure.Reason.SOURCE, alignment, "the source threw " + e, e);
    }
  }
}
