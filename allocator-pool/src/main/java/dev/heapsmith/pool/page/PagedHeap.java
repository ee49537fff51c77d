package dev.heapsmith.pool.page;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.Placement;
import dev.heapsmith.core.chunk.Family;
import dev.heapsmith.core.front.ChunkStore;
import dev.heapsmith.core.front.Front;
import dev.heapsmith.core.front.Store;
import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.source.Tables;
import dev.heapsmith.core.sync.OutOfLine;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A heap of slots, with the fast paths. Whatever they do not finish goes the way of any other
 * heap's call.
 */
public final class PagedHeap extends Front {
  // What the fast paths read, one load from here.
  private final @Nullable Cache[] caches;
  private final byte[] classes;
  private final long largestInTable;
  private final long alignment;
  private final int id;
  private final MemorySegment ownMemory;
  private final Pages pages;
  private final PageMap map;
  private final Family family;

  /**
   * The cache of one platform thread, which is spared even the table. Races do no harm, as every
   * reader checks the owner.
   */
  private @Nullable Cache favourite;

  // Out of line, so that the fast paths stay small enough to be inlined.
  private final OutOfLine slowMalloc = new OutOfLine(size -> super.malloc(size));
  private final OutOfLine slowSizeOf = new OutOfLine(address -> super.sizeOf(address));
  private final OutOfLine slowResize =
      new OutOfLine((address, size) -> super.resize(address, size));
  private final OutOfLine slowTake = new OutOfLine(this::takeSlowly);
  private final OutOfLine slowFree =
      new OutOfLine(
          address -> {
            super.free(address);
            return 0;
          });

  private final Store store;

  /** Creates a heap whose pages, and other blocks if it has any, a placement positions. */
  public PagedHeap(HeapConfig config, Placement.Factory strategy, SizeClasses sizes) {
    Pages pages = Pages.create(config, strategy, sizes);
    Store store = new ChunkStore(pages.ranges, pages).open();
    super(config, store);
    this.store = store;
    this.pages = pages;
    map = pages.map;
    family = pages.ranges.space.chunks.family;
    caches = pages.caches.guesses;
    classes = sizes.table();
    largestInTable = Math.min(SizeClasses.TABLE_LIMIT, pages.blockLimit());
    alignment = sizes.alignment();
    id = pages.heapId;
    ownMemory = pages.ranges.space.chunks.calls.ownMemory();
  }

  @Override
  public long malloc(long size) {
    long address = takeFast(size);
    return address != 0 ? address : slowMalloc.apply(size);
  }

  private long takeSlowly(long size, long alignment) {
    long address = super.take(size, alignment);
    Cache own = Caches.guess(caches);
    Cache former = favourite;
    if (own != null
        && own != former
        && !Thread.currentThread().isVirtual()
        && (former == null
            || former.askedToTidy
            || !former.pages.ownsPages()
            || Caches.isAbandoned(former))) {
      favourite = own;
    }
    return address;
  }

  private @Nullable Cache ownCache() {
    Cache cache = favourite;
    return cache != null && cache.owner == Thread.currentThread() ? cache : Caches.guess(caches);
  }

  @Override
  protected long take(long size, long alignment) {
    long address = alignment <= this.alignment ? takeFast(size) : 0;
    if (address != 0) {
      return address;
    }
    // A refusal takes long to leave each frame that is not inlined.
    return pages.isShort() ? super.take(size, alignment) : slowTake.apply(size, alignment);
  }

  private long takeFast(long size) {
    Cache cache = ownCache();
    return cache != null && Long.compareUnsigned(size, largestInTable) <= 0
        ? cache.tryAllocate(classes[SizeClasses.indexOf(size)])
        : 0;
  }

  @Override
  public void free(long address) {
    Cache cache = ownCache();
    if (cache == null || !cache.tryFree(address)) {
      slowFree.apply(address);
    }
  }

  @Override
  protected long resize(long address, long size) {
    long oldSize = flatSizeOf(address);
    SlotPage page = oldSize == 0 ? map.guessLiveNotFlat(address) : null;
    oldSize = page != null ? page.usable : oldSize;
    if (size <= oldSize && Pages.isGoodFit(size, oldSize)) {
      return address;
    }
    long target =
        oldSize != 0 && size > oldSize && !pages.hasAlignedBlocks
            ? takeFast(Math.min(size + size / 2, Math.max(size, largestInTable)))
            : 0;
    if (target == 0) {
      return slowResize.apply(address, size);
    }
    try {
      MemorySegment from = page != null ? page.memory : Posix.EVERYTHING;
      MemorySegment to = reach(target, 0, oldSize);
      MemorySegment.copy(from, address - from.address(), to, target - to.address(), oldSize);
    } catch (RuntimeException outOfScope) {
      free(target);
      throw outOfScope;
    }
    try {
      free(address);
    } catch (Error mayHaveFreedIt) {
      return target;
    }
    return target;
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
    return size != 0 ? size : slowSizeOf.apply(address);
  }

  @Override
  public MemorySegment segment(long address) {
    long size = flatSizeOf(address);
    MemorySegment memory = ownMemory;
    if (size == 0) {
      SlotPage page = map.guessLiveNotFlat(address);
      size = page != null ? page.usable : slowSizeOf.apply(address);
      if (!family.staysMapped()) {
        memory = page != null ? page.memory : store.memoryAround(address);
      }
    }
    // One slice for all branches, or escape analysis could remove none.
    return memory.asSlice(address - memory.address(), size);
  }

  @Override
  protected MemorySegment reach(long address, long offset, long bytes) {
    MemorySegment memory =
        offset >= 0 && offset <= flatSizeOf(address) - bytes && bytes > 0
            ? Posix.EVERYTHING
            : reachNotFlat(address, offset, bytes);
    return Posix.folded(memory);
  }

  private MemorySegment reachNotFlat(long address, long offset, long bytes) {
    SlotPage page = map.guessLiveNotFlat(address);
    if (page == null) {
      return super.reach(address, offset, bytes);
    }
    Objects.checkFromIndexSize(offset, bytes, page.usable);
    return page.memory;
  }
}
