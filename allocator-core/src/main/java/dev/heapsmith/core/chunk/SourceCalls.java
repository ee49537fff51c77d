package dev.heapsmith.core.chunk;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.source.AddressSpace;
import dev.heapsmith.core.source.SystemBacked;
import dev.heapsmith.core.source.SystemSource;
import dev.heapsmith.core.sync.Failures;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Calls a source for one heap, and believes nothing that it says. No lock is held. */
final class SourceCalls {
  private static final Logger log = LoggerFactory.getLogger(SourceCalls.class);

  /** The innermost call to any source that this thread is in. */
  private static final ScopedValue<Frame> CURRENT = ScopedValue.newInstance();

  private static final class Frame {
    final SourceCalls caller;
    final @Nullable Frame outer = CURRENT.isBound() ? CURRENT.get() : null;
    @Nullable NestedSource parentSource;

    Frame(SourceCalls caller) {
      this.caller = caller;
    }
  }

  private final String heapName;
  private final Hierarchy hierarchy;
  private final @Nullable AddressSpace space;

  private volatile MemorySource source;

  SourceCalls(HeapConfig config, Hierarchy hierarchy, @Nullable AddressSpace space) {
    this.space = space;
    heapName = config.name();
    this.hierarchy = hierarchy;
    source = viewUnder(config);
  }

  /** Returns the source from which new chunks come. */
  MemorySource current() {
    return source;
  }

  void setCurrent(MemorySource view) {
    source = view;
  }

  /** Returns a configuration's source as this heap sees it. */
  MemorySource viewUnder(HeapConfig config) {
    MemorySource any = config.source().orElse(SystemSource.INSTANCE);
    return space == null ? any : SystemBacked.over(any, space);
  }

  /** Tells whether new chunks come from where one came from. */
  boolean isCurrent(Acquisition acquisition) {
    return acquisition.source().equals(source);
  }

  /**
   * Tells the heap that is calling its source, through whatever wraps it, which parent serves it.
   */
  static void noteParentSource(NestedSource parentSource) {
    if (CURRENT.isBound()) {
      CURRENT.get().parentSource = parentSource;
      CURRENT.get().caller.hierarchy.noteParent(parentSource);
    }
  }

  private boolean isInsideSource() {
    Frame frame = CURRENT.isBound() ? CURRENT.get() : null;
    while (frame != null && frame.caller != this) {
      frame = frame.outer;
    }
    return frame != null;
  }

  /** Refuses a request that only reached this heap because the heap called its source. */
  void checkNotInsideSource() {
    if (isInsideSource()) {
      throw new HeapConfigException(
          "heap '" + heapName + "' is asked for memory by its own source: the heaps form a cycle");
    }
  }

  /** Returns the most that the source could give. One that will not say is found out by asking. */
  long capacity(MemorySource asked) {
    try {
      return asked == space || isInsideSource()
          ? Alignments.MAX_SIZE
          : Math.min(Alignments.MAX_SIZE, call(new Frame(this), 1, asked::capacity));
    } catch (Refusal unknown) {
      return Alignments.MAX_SIZE;
    }
  }

  /** Returns usable memory or null, or throws a {@link Refusal} that names the source's fault. */
  @Nullable Acquisition acquire(
      MemorySource from, long size, long alignment, AddressSpace.Use use) {
    Frame frame = new Frame(this);
    MemorySegment memory =
        SourceCalls.<@Nullable MemorySegment>call(
            frame,
            alignment,
            () ->
                space == null
                    ? from.acquire(size, alignment)
                    : space.wanting(use).call(() -> from.acquire(size, alignment)));
    if (memory == null) {
      return null;
    }
    String fault = faultOf(memory, size, alignment);
    if (fault == null) {
      Acquisition acquisition = acquisitionOf(from, memory, size, frame.parentSource);
      if (frame.parentSource == null || hierarchy.tryToBorrowFrom(frame.parentSource)) {
        return acquisition;
      }
      fault = "in a heap that has closed";
    }
    log.warn("Heap '{}': the source gave a chunk that is {}", heapName, fault);
    try {
      from.release(memory);
    } catch (RuntimeException e) {
      log.warn("Heap '{}': the source would not take back an unusable chunk", heapName, e);
    }
    throw new Refusal(
        AllocationFailure.Reason.SOURCE, alignment, "the source gave a chunk that is " + fault);
  }

  /**
   * Memory of a parent's gets this heap's scope, so that its segments throw once this heap closes.
   * That is safe if the parent has given it its own scope, which it ends only after ours.
   */
  Acquisition acquisitionOf(
      MemorySource from, MemorySegment original, long size, @Nullable NestedSource parentSource) {
    MemorySegment memory = original.asSlice(0, size);
    AddressSpace parents = parentSource == null ? null : parentSource.spaceWithScopeOf(original);
    if (space != null && parents != null) {
      space.keepMapped(parents);
      memory = space.scoped().asSlice(original.address(), size);
    }
    return new Acquisition(
        from, original, memory, space != null && space.owns(original), parentSource);
  }

  /** Throws whatever the source throws. */
  void release(Acquisition acquisition) {
    acquisition.source().release(acquisition.original());
    if (acquisition.parentSource() != null) {
      hierarchy.noteReturnedTo(acquisition.parentSource());
    }
  }

  /** Returns the chunk's new memory, or null if the source has left it as it was. */
  @Nullable MemorySegment resize(Acquisition acquisition, long size, long alignment) {
    MemorySegment memory;
    try {
      memory =
          SourceCalls.<@Nullable MemorySegment>call(
              new Frame(this),
              alignment,
              () -> acquisition.source().resize(acquisition.original(), size, alignment));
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

  /** Returns whether the source has dropped pages. */
  boolean purge(Acquisition acquisition, long address, long size) {
    try {
      return acquisition
          .source()
          .purge(acquisition.original().asSlice(address - acquisition.original().address(), size));
    } catch (RuntimeException e) {
      log.warn("Heap '{}': the source failed to purge {} bytes", heapName, size, e);
      return false;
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

  private static <T extends @Nullable Object> T call(
      Frame frame, long alignment, ScopedValue.CallableOp<T, RuntimeException> method) {
    try {
      return ScopedValue.where(CURRENT, frame).call(method);
    } catch (MemorySource.Abort abort) {
      throw Failures.rethrow(requireNonNull(abort.getCause()));
    } catch (HeapConfigException e) {
      throw e;
    } catch (RuntimeException | OutOfMemoryError e) {
      throw new Refusal(AllocationFailure.Reason.SOURCE, alignment, "the source threw " + e, e);
    }
  }
}
