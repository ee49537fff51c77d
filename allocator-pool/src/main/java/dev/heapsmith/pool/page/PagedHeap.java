package dev.heapsmith.pool.page;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.SizeClassUsage;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.Placement;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.front.BlockHeap;
import dev.heapsmith.core.monitor.Profiler;
import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.source.Tables;
import dev.heapsmith.core.sync.OutOfLine;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A heap of slots, with the fast paths. Whatever they do not finish goes the way of any other
 * heap's call.
 */
public final class PagedHeap extends BlockHeap {
  // What the fast paths read, one load from here.
  private final @Nullable ThreadCache[] caches;
  private final byte[] classes;
  private final long largestInTable;
  private final long alignment;
  private final int id;
  private final MemorySegment ownMemory;

  private final Memory memory;
  private final Slots slots;

  // Out of line, so that the fast paths stay small enough to be inlined.
  private final OutOfLine slowMalloc = new OutOfLine(size -> super.malloc(size));
  private final OutOfLine slowTake =
      new OutOfLine((size, alignment) -> super.take(size, alignment));

  private final OutOfLine resize = new OutOfLine(this::resizeOutOfLine);
  private final OutOfLine slowFree =
      new OutOfLine(
          address -> {
            super.free(address);
            return 0;
          });

  /** Creates a heap whose pages, and other blocks if it has any, a placement positions. */
  public PagedHeap(HeapConfig config, Placement.Factory strategy, SizeClasses sizes) {
    Memory chunks =
        new Memory(config, sizes.offersRanges() ? Alignments.GRANULE : sizes.stride(1), true);
    Profiler profiler = new Profiler();
    Slots blocks = new Slots(chunks, strategy, sizes, profiler);
    memory = chunks;
    slots = blocks;
    caches = blocks.cacheTable();
    classes = sizes.table();
    largestInTable = Math.min(SizeClasses.TABLE_LIMIT, blocks.blockLimit());
    alignment = sizes.alignment();
    id = blocks.heapId;

    ownMemory = chunks.scoped();
    super(chunks, blocks, profiler);
  }

  @Override
  public long malloc(long size) {
    long address = takeFast(size);
    return address != 0 ? address : slowMalloc.apply(size);
  }

  @Override
  protected long take(long size, long alignment) {
    long address = alignment <= this.alignment ? takeFast(size) : 0;
    if (address != 0) {
      return address;
    }

    // When refusals are likely, stay inline: an exception is slow to unwind each real frame.
    return slots.isShort() ? super.take(size, alignment) : slowTake.apply(size, alignment);
  }

  private long takeFast(long size) {
    ThreadCache cache = ThreadCaches.own(caches);
    return cache != null && Long.compareUnsigned(size, largestInTable) <= 0
        ? cache.tryAllocate(classOf(size))
        : 0;
  }

  private int classOf(long size) {
    return classes[SizeClasses.indexOf(size)];
  }

  @Override
  public void free(long address) {
    if (!freeFast(address)) {
      slowFree.apply(address);
    }
  }

  private boolean freeFast(long address) {
    ThreadCache cache = ThreadCaches.own(caches);
    return cache != null && cache.tryFree(address);
  }

  @Override
  protected long resize(long address, long size) {
    return resize.apply(address, size);
  }

  // Inlined, a move would use up half of what the compiler inlines into one caller.
  private long resizeOutOfLine(long address, long size) {
    // The slot of an arena or of Epochs is marked TRACKED, so it is left to the superclass.
    long oldSize = flatSizeOf(address);
    SlotPage page = oldSize == 0 ? SlotPage.findLiveNotFlat(memory, address) : null;
    oldSize = page != null ? page.usable : oldSize;
    if (size <= oldSize && Slots.isGoodFit(size, oldSize)) {
      return address;
    }
    boolean changesClass =
        size > oldSize || (oldSize <= largestInTable && classOf(size) != classOf(oldSize));
    long target =
        oldSize != 0 && changesClass && !slots.hasAlignedBlocks()
            ? takeFast(Slots.slotSizeFor(oldSize, size))
            : 0;
    return target != 0
        ? move(address, target, Math.min(size, oldSize))
        : super.resize(address, size);
  }

  /** Returns the size of a live slot of a flat page, or else 0. */
  private long flatSizeOf(long address) {
    if (Tables.covers(address) && Tables.cell(address, Marks.HEAP) == id) {
      int detail = Tables.cell(address, Marks.HEAP + 1);
      if (Tables.mark(address, detail) == Marks.live(address)) {
        return Marks.valueIn(detail);
      }
    }
    return 0;
  }

  @Override
  public long sizeOf(long address) {
    long size = flatSizeOf(address);
    return size != 0 ? size : super.sizeOf(address);
  }

  @Override
  public MemorySegment segment(long address) {
    long size = flatSizeOf(address);
    MemorySegment around = ownMemory;
    if (size == 0) {
      SlotPage page = SlotPage.findLiveNotFlat(memory, address);
      size = page != null ? page.usable : super.sizeOf(address);
      if (!memory.hasOnlyOwnMemory()) {
        around = page != null ? page.memory : memoryAround(address);
      }
    }
    // One slice for all branches, or escape analysis could remove none.
    return around.asSlice(address - around.address(), size);
  }

  @Override
  protected MemorySegment reach(long address, long offset, long bytes) {
    MemorySegment around =
        offset >= 0 && offset <= flatSizeOf(address) - bytes && bytes > 0
            ? Posix.EVERYTHING
            : reachNotFlat(address, offset, bytes);
    return Posix.folded(around);
  }

  private MemorySegment reachNotFlat(long address, long offset, long bytes) {
    if (Tables.AVAILABLE && memory.hasOnlyOwnMemory()) {
      Objects.checkFromIndexSize(offset, bytes, super.sizeOf(address));
      return Tables.covers(address) ? Posix.EVERYTHING : ownMemory;
    }
    SlotPage page = SlotPage.findLiveNotFlat(memory, address);
    if (page == null) {
      return super.reach(address, offset, bytes);
    }
    Objects.checkFromIndexSize(offset, bytes, page.usable);
    return page.memory;
  }

  @Override
  public List<SizeClassUsage> sizeClasses() {
    checkCallable();
    return slots.sizeClasses();
  }
}
