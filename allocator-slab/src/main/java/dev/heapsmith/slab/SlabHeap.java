package dev.heapsmith.slab;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.Hole;
import dev.heapsmith.core.OutOfLine;
import dev.heapsmith.core.PlacedHeap;
import dev.heapsmith.core.Refusal;
import dev.heapsmith.core.Usage;
import dev.heapsmith.pool.page.PageMap;
import dev.heapsmith.tlsf.TlsfProvider;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Routes each call: to the thread's cache, to a page's inbox, or to the TLSF heap that this
 * extends.
 *
 * <p>The slow path keeps its lock even with {@code thread-safe=false}. The fast path has none to
 * drop, and the lock is what lets the timer take memory back from an idle cache.
 */
final class SlabHeap extends PlacedHeap {
  // What the fast paths read, one load from here. A stale value only sends a call the slow way.
  private @Nullable SlabPage[] pageGuesses = new SlabPage[1];
  private @Nullable Cache[] cacheGuesses = new Cache[1];

  private final PageMap<SlabPage> pages =
      new PageMap<>(SlabPage[]::new, entries -> pageGuesses = entries);
  final Ground ground = new TlsfGround();
  private final Depot depot = new Depot(ground, pages);
  private final Caches caches =
      new Caches(() -> new Cache(ground, depot, pages), entries -> cacheGuesses = entries);
  private final Reclaimer reclaimer = new Reclaimer(caches, depot);
  // Out of line, so that malloc and free stay small enough to be inlined.
  private final OutOfLine slowMalloc = new OutOfLine(super::malloc);
  private final OutOfLine slowFree =
      new OutOfLine(
          address -> {
            freeSlowly(address);
            return 0;
          });
  private volatile byte[] classes;

  SlabHeap(HeapConfig config) {
    super(config, TlsfProvider::placement, true);
    classes = configurePages(config);
  }

  @Override
  public long malloc(long size) {
    long address = takeFast(size);
    return address != 0 ? address : slowMalloc.apply(size);
  }

  private long takeFast(long size) {
    Cache cache = Caches.guess(cacheGuesses);
    return cache != null && Long.compareUnsigned(size, SizeClasses.MAX_SIZE) <= 0
        ? cache.tryAllocate(classes[SizeClasses.indexOf(size)], pageGuesses)
        : 0;
  }

  @Override
  public void free(long address) {
    SlabPage page = PageMap.guess(pageGuesses, address);
    Cache cache = page == null ? null : page.cache;
    if (page == null
        || cache == null
        || cache.owner != Thread.currentThread()
        || !cache.tryFree(page, address)) {
      slowFree.apply(address);
    }
  }

  @Override
  public MemorySegment segment(long address) {
    SlabPage page = PageMap.guess(pageGuesses, address);
    MemorySegment memory;
    long size;
    if (page != null && page.isLive(address)) {
      memory = page.memory();
      size = page.slotSize();
    } else {
      size = sizeOfLive.apply(address);
      memory = memoryAround(address);
    }
    // One slice for both branches, or escape analysis could remove neither.
    return memory.asSlice(address - memory.address(), size);
  }

  @Override
  protected long usableSize(long address) {
    SlabPage page = pages.find(address);
    return page != null && page.isLive(address) ? page.slotSize() : super.usableSize(address);
  }

  private int classOf(long size, long alignment) {
    if (size > SizeClasses.MAX_SIZE || alignment > PageMap.CELL) {
      return SizeClasses.NONE;
    }
    int sizeClass = classes[SizeClasses.indexOf(Alignments.up(Math.max(size, 1), alignment))];
    return (SizeClasses.size(sizeClass) & (alignment - 1)) == 0 ? sizeClass : SizeClasses.NONE;
  }

  @Override
  protected long take(long size, long alignment) throws Refusal {
    long address = alignment <= Alignments.GRANULE ? takeFast(size) : 0;
    return address != 0 ? address : takeSlowly(size, alignment);
  }

  private long takeSlowly(long size, long alignment) throws Refusal {
    int sizeClass = classOf(size, alignment);
    long address =
        sizeClass == SizeClasses.NONE ? 0 : takeCached(sizeClass, SlabPage.liveState(alignment));
    return address != 0 ? address : super.take(size, alignment);
  }

  private long takeCached(int sizeClass, byte state) {
    Cache cache;
    boolean byBias = false;
    if (Thread.currentThread().isVirtual()) {
      checkNotWalking();
      cache = caches.lockStripe();
    } else {
      Cache own = caches.find();
      cache = own != null ? own : register();
      byBias = cache.enter();
    }
    try {
      if (!byBias) {
        cache.arrive();
      }
      return cache.allocate(sizeClass, state);
    } finally {
      cache.exit(byBias);
    }
  }

  private Cache register() {
    checkNotWalking();
    checkOpen();
    return caches.register();
  }

  private void freeSlowly(long address) {
    SlabPage page = pages.find(address);
    if (page != null && page.isLive(address)) {
      checkNotWalking();
      if (!freeCached(page, address) && !page.freeRemotely(page.slotAt(address))) {
        throw notABlock(address, "another thread has just freed it");
      }
    } else {
      super.free(address);
    }
  }

  private boolean freeCached(SlabPage page, long address) {
    boolean virtual = Thread.currentThread().isVirtual();
    Cache cache = page.cache;
    if (cache == null
        || (virtual ? !cache.tryLockStripe() : cache.owner != Thread.currentThread())) {
      return false;
    }
    boolean byBias = !virtual && cache.enter();
    try {
      if (!byBias) {
        cache.arrive();
      }
      return cache.free(page, address);
    } finally {
      cache.exit(byBias);
    }
  }

  @Override
  protected long resize(long address, long size) throws Refusal {
    SlabPage page = pages.find(address);
    if (page == null || !page.isLive(address)) {
      return super.resize(address, size);
    }
    long slotSize = page.slotSize();
    long alignment = page.alignmentOf(page.slotAt(address));
    if (size <= slotSize && (size > slotSize / 2 || classOf(size, alignment) == page.sizeClass)) {
      return address;
    }
    try {
      return move(address, slotSize, size, alignment);
    } catch (Refusal refusal) {
      if (size > slotSize) {
        throw refusal;
      }
      return address;
    }
  }

  @Override
  protected MemorySegment memoryAround(long address) {
    SlabPage page = pages.find(address);
    return page != null ? page.memory() : super.memoryAround(address);
  }

  @Override
  protected long place(long size, long alignment, boolean lastResort) {
    int sizeClass = classOf(size, alignment);
    long address =
        sizeClass == SizeClasses.NONE
            ? 0
            : depot.takeSlot(sizeClass, SlabPage.liveState(alignment), lastResort);
    return address == 0 && (sizeClass == SizeClasses.NONE || lastResort)
        ? super.place(size, alignment, lastResort)
        : address;
  }

  @Override
  protected void shedCaches() {
    reclaimer.shed();
  }

  @Override
  protected void drainCaches() {
    checkNotWalking();
    reclaimer.drain();
  }

  @Override
  protected void ageCaches() {
    reclaimer.age(tick());
  }

  @Override
  protected void withCachesStopped(Runnable action) {
    caches.seize(cache -> true, seized -> action.run());
  }

  @Override
  protected void apply(HeapConfig next) {
    super.apply(next);
    classes = configurePages(next);
  }

  private byte[] configurePages(HeapConfig config) {
    depot.configure(config, capacity());
    return SizeClasses.table(config.minAllocSize(), depot.maxPageBytes());
  }

  @Override
  protected Usage totalUsage() {
    Usage total = depot.slotUsage(caches.all(), true);
    total.add(usage.allocations(), usage.frees(), usage.bytes());
    usage.sample(total.bytes());
    total.sample(usage.peakBytes());
    return total;
  }

  @Override
  protected boolean isInternal(long address) {
    return pages.find(address) != null || super.isInternal(address);
  }

  @Override
  protected void walkInternal(long address, long size, BlockVisitor visitor) {
    SlabPage page = pages.find(address);
    long tail = page == null ? size : size % page.slotSize();
    if (page != null) {
      page.walk(visitor, page.slotSize());
    }
    if (tail > 0) {
      visitor.block(address + size - tail, tail, false);
    }
  }

  @Override
  protected void verifyRecords() {
    super.verifyRecords();
    Usage found = new Usage();
    for (SlabPage page : pages.pages()) {
      int inUse = page.verify();
      found.add(inUse, 0, inUse * page.slotSize());
    }
    require(
        found.hasSameLiveBlocks(depot.slotUsage(caches.all(), false)),
        "its counters disagree with its slots");
  }

  @Override
  protected @Nullable Hole claimHoleInside(long from) {
    SlabPage page = pages.find(from);
    return page == null ? null : depot.claimHole(page, from);
  }

  @Override
  protected void forgetAll() {
    super.forgetAll();
    pages.clear();
  }

  private final class TlsfGround implements Ground {
    @Override
    public void lock() {
      SlabHeap.this.lock();
    }

    @Override
    public void unlock() {
      SlabHeap.this.unlock();
    }

    @Override
    public void checkOpen() {
      SlabHeap.this.checkOpen();
    }

    @Override
    public void checkNotWalking() {
      SlabHeap.this.checkNotWalking();
    }

    @Override
    public long occupy(long bytes, boolean thoroughly) {
      return occupyRange(bytes, PageMap.CELL, thoroughly);
    }

    @Override
    public Chunk chunkOf(long address) {
      return SlabHeap.this.chunkOf(address);
    }

    @Override
    public void vacate(long start, long bytes, boolean overdue) {
      vacateRange(chunkOf(start), start, bytes, overdue);
    }

    @Override
    public long noteFreed(Chunk chunk, boolean overdue) {
      SlabHeap.this.noteFreed(chunk, overdue);
      return overdue ? Integer.MIN_VALUE : tick();
    }

    @Override
    public boolean isOverdue(long since) {
      return SlabHeap.this.isOverdue(since);
    }

    @Override
    public void samplePeak() {
      long bytes = usage.bytes() + depot.uncachedBytes();
      List<Cache> all = caches.all();
      for (int i = 0; i < all.size(); i++) {
        if (all.get(i).pages.hasPost()) {
          return; // Counting the post would take too long here.
        }
        bytes += all.get(i).usedBytes();
      }
      usage.sample(bytes);
    }
  }
}
