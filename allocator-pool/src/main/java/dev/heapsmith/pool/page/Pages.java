package dev.heapsmith.pool.page;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.Placement;
import dev.heapsmith.core.block.Blocks;
import dev.heapsmith.core.block.Ranges;
import dev.heapsmith.core.block.Usage;
import dev.heapsmith.core.chunk.Chunks;
import dev.heapsmith.core.chunk.Growth;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.chunk.Tenant;
import java.util.List;

/**
 * Routes each call that the fast paths leave: to a cache, to a page's inbox, to the depot, or to
 * the ranges.
 */
final class Pages implements Blocks, Tenant, Growth.Placer {
  final int heapId = Marks.newId();
  final PageMap map;
  final Caches caches;
  final SizeClasses classes;
  final Ranges ranges;

  /** Whether any block has asked for more than the natural alignment. Its asker has seen it set. */
  boolean hasAlignedBlocks;

  private final Chunks chunks;
  private final Depot depot;
  private final Recall recall;

  private Pages(Ranges ranges, SizeClasses classes) {
    this.ranges = ranges;
    this.classes = classes;
    chunks = ranges.space.chunks;
    map = new PageMap(chunks);
    depot = new Depot(heapId, ranges.space, classes, map, () -> ranges.usage().bytes());
    caches = new Caches(() -> new Cache(classes, map, depot, ranges.profiler));
    recall = new Recall(caches, depot);
  }

  static Pages create(HeapConfig config, Placement.Factory strategy, SizeClasses classes) {
    Pages pages =
        new Pages(
            Ranges.create(
                config,
                strategy,
                classes.offersRanges() ? Alignments.GRANULE : classes.stride(1),
                0),
            classes);
    pages.chunks.addTenant(pages);
    return pages;
  }

  @Override
  public long take(long size, long alignment) {
    int sizeClass = classes.classOf(size, alignment);
    if (sizeClass == SizeClasses.NONE) {
      return takeRange(size, alignment);
    }
    chunks.checkNotWalking();
    long address = depot.isLending() ? takeCached(sizeClass) : 0;
    if (address == 0) {
      address = takeUncached(sizeClass, size, Math.max(alignment, classes.alignment()));
      address = ranges.profiler.chooses(classes.usable(sizeClass)) ? -address : address;
    }
    if (address < 0) {
      address = -address;
      ranges.profiler.sample(address, sizeOf(address));
      noteSampled(address);
    }
    if (alignment > classes.alignment()) {
      noteAlignment(address, alignment);
    }
    return address;
  }

  private long takeUncached(int sizeClass, long size, long alignment) {
    return ranges.space.growth.obtain(
        this,
        classes.offersRanges() ? classes.usable(sizeClass) : size,
        alignment,
        Alignments.up(classes.stride(sizeClass), Alignments.GRANULE));
  }

  /** Tells whether the heap has run short lately, so that a request may well be refused. */
  boolean isShort() {
    return !depot.isLending();
  }

  private long takeRange(long size, long alignment) {
    if (!classes.offersRanges()) {
      chunks.checkCallable();
      throw new Refusal(
          AllocationFailure.Reason.TOO_LARGE,
          alignment,
          "its blocks have " + classes.usable(1) + " bytes, aligned to " + classes.alignment());
    }

    return ranges.take(size, alignment);
  }

  private long takeCached(int sizeClass) {
    Cache own = caches.findOrEarn();
    return own != null
        ? own.locked(Cache::allocate, own, sizeClass)
        : caches.allocateShared(sizeClass);
  }

  private void noteAlignment(long address, long alignment) {
    SlotPage page = map.find(address);
    if (page != null && (page.alignments & alignment) == 0) {
      synchronized (chunks) {
        page.alignments |= alignment;
        hasAlignedBlocks = true;
      }
    }
  }

  @Override
  public void noteSampled(long address) {
    SlotPage page = map.find(address);
    if (page != null) {
      page.compareAndSetMark(address, Marks.live(address), Marks.SAMPLED);
    }
  }

  @Override
  @GuardedBy("depot.space.chunks")
  public long place(long size, long alignment, Growth.Effort effort) {
    int sizeClass = classes.classOf(size, alignmentAsked(alignment));
    long address = sizeClass == SizeClasses.NONE ? 0 : depot.takeSlot(sizeClass, effort);
    synchronized (ranges.space.chunks) {
      return address == 0
              && classes.offersRanges()
              && (sizeClass == SizeClasses.NONE || effort != Growth.Effort.USUAL)
          ? ranges.place(size, alignment, effort)
          : address;
    }
  }

  // Chunks are asked for at 16 at least, which a pool's slots need not have.
  private long alignmentAsked(long alignment) {
    return classes.offersRanges() ? alignment : 1;
  }

  @Override
  @GuardedBy("depot.space.chunks")
  public long placeIn(HeldChunk empty, long size, long alignment) {
    int sizeClass = classes.classOf(size, alignmentAsked(alignment));
    long address = sizeClass == SizeClasses.NONE ? 0 : depot.takeSlotIn(empty, sizeClass);
    synchronized (ranges.space.chunks) {
      return address == 0 && classes.offersRanges()
          ? ranges.placeIn(empty, size, alignment)
          : address;
    }
  }

  @Override
  public void free(long address) {
    SlotPage page = map.find(address);
    if (page == null) {
      ranges.free(address);
      return;
    }
    int mark = liveMark(page, address);
    chunks.checkNotWalking();
    if (mark == Marks.SAMPLED) {
      ranges.profiler.forget(address);
    }
    PageOwner owner = page.owner;
    Cache cache = owner == null ? null : owner.cache;
    if (!(cache != null ? freeInto(cache, address) : freeAtDepot(page, address))) {
      freeRemotely(page, address, mark);
    }
  }

  private int liveMark(SlotPage page, long address) {
    int mark = page.markAt(address);
    if (!Marks.isLive(mark) || chunks.isClosed()) {
      throw ranges.notABlock(address, "it was freed, or is inside a block");
    }
    return mark;
  }

  private boolean freeInto(Cache cache, long address) {
    if (cache.owner == null) {
      return cache.tryLocked(Cache::free, cache, address) == 1;
    }
    return (cache.owner == Thread.currentThread() || caches.inherit(cache))
        && cache.locked(Cache::free, cache, address) == 1;
  }

  private boolean freeAtDepot(SlotPage page, long address) {
    Cache own = depot.isLending() && !page.draining ? caches.find() : null;
    if (own != null && own.locked(Cache::adoptAndFree, own, address) == 1) {
      return true;
    }
    boolean freed = depot.freeSlot(page, address);
    chunks.purger.releaseUnwanted();
    return freed;
  }

  private void freeRemotely(SlotPage page, long address, int mark) {
    boolean marked;
    try {
      marked = page.compareAndSetMark(address, mark, Marks.REMOTE);
      // The owner may have collected the slot and ended the page meanwhile, and then nothing is
      // left
      // to do. But if this is a second free, it may have marked a slot of the page's successor.
      SlotPage current = page.owner != null ? page : map.find(address);
      if (marked && current != null && current.noteRemote(address)) {
        PageOwner owner = current.owner;
        if (owner != null) {
          owner.inbox.post(current);
        }
      }
    } catch (Throwable e) {
      chunks.needsRepair = true;
      throw e;
    }
    if (!marked) {
      throw ranges.notABlock(address, "another thread has just freed it");
    }
  }

  @Override
  public long sizeOf(long address) {

    SlotPage page = map.find(address);
    if (page == null) {
      return ranges.sizeOf(address);
    }
    liveMark(page, address);
    return page.usable;
  }

  @Override
  public long alignmentOf(long address) {
    SlotPage page = map.find(address);
    return page == null
        ? ranges.alignmentOf(address)
        : Ranges.alignmentAmong(page.alignments | classes.alignment(), address);
  }

  @Override
  public long resize(long address, long size, boolean reluctantly) {
    SlotPage page = map.find(address);
    if (page == null) {
      return ranges.resize(address, size, reluctantly);
    }
    liveMark(page, address);
    return size <= page.usable
            && (reluctantly
                || isGoodFit(size, page.usable)
                || classes.classOf(size, alignmentOf(address)) == page.sizeClass)
        ? address
        : 0;
  }

  /** Tells whether a slot is worth keeping for a block of a new size that fits. */
  static boolean isGoodFit(long size, long usable) {
    return size > usable / 2;
  }

  @Override
  public void planCompaction() {
    recall.all(
        () -> {
          depot.dissolveEmpty(Need.TRIM);
          synchronized (depot.space.chunks) {
            depot.space.chunks.enter();
            depot.space.chunks.begin();
            List<HeldChunk> byWorth = depot.space.chunksByWorth();
            depot.space.planCompaction(byWorth);
            chooseDrainingPages(byWorth);
            depot.space.chunks.end();
          }
        });
  }

  /** Keeps, of each class, the pages of the worthiest chunks that could hold all its blocks. */
  @GuardedBy("depot.space.chunks")
  private void chooseDrainingPages(List<HeldChunk> byWorth) {
    List<SlotPage> pages =
        byWorth.stream().flatMap(chunk -> chunk.runs().stream()).map(SlotPage.class::cast).toList();
    long[] homeless = new long[classes.count()];
    pages.forEach(page -> homeless[page.sizeClass] += page.slots - page.available);
    for (SlotPage page : pages) {
      page.draining = homeless[page.sizeClass] <= 0 || !page.chunk.placed;
      homeless[page.sizeClass] -= page.draining ? 0 : page.slots;
      depot.refile(page);
    }
  }

  @Override
  public long takeBetter(long address) {
    SlotPage page = map.find(address);
    if (page == null) {
      return ranges.takeBetter(address);
    } else if (!page.draining) {
      return 0;
    }
    long alignment = alignmentOf(address);
    long target;
    synchronized (depot.space.chunks) {
      depot.space.chunks.enter();
      depot.space.chunks.begin();
      target = depot.takeKeptSlot(page.sizeClass);
      depot.space.chunks.end();
    }
    if (target != 0 && alignment > classes.alignment()) {
      noteAlignment(target, alignment);
    }
    return target;
  }

  @Override
  public long[] roomFor(long size, long alignment) {
    int sizeClass = classes.classOf(size, alignment);
    recall.all(() -> {});
    synchronized (depot.space.chunks) {
      SlotPage full = sizeClass == SizeClasses.NONE ? null : depot.fullPage(sizeClass);
      return full != null
          ? new long[] {full.start(), full.start() + full.stride}
          : ranges.roomFor(size, alignment);
    }
  }

  @Override
  public Usage usage() {
    synchronized (depot.space.chunks) {
      return depot.addSlotsTo(ranges.usage());
    }
  }

  @Override
  @GuardedBy("depot.space.chunks")
  public long frees() {
    return depot.frees();
  }

  @Override
  public void describeFreeSpace(HeapStats.Builder stats) {
    if (classes.offersRanges()) {
      ranges.describeFreeSpace(stats);
      return;
    }
    long stride = classes.stride(1);
    synchronized (chunks) {
      long free =
          chunks.all().stream().mapToLong(chunk -> chunk.size() / stride).sum() - usage().blocks();
      stats.free(free, free * stride, free > 0 ? classes.usable(1) : 0);
    }
  }

  @Override
  public void exclusively(Runnable action) {
    recall.all(
        () -> {
          action.run();
          if (chunks.isClosed()) {
            depot.dissolveAll();
            map.clear();
          }
        });
  }

  @Override
  public void verify() {
    synchronized (depot.space.chunks) {
      ranges.verify();
      ranges.require(depot.isSound(), "its pages disagree with their slots");
    }
  }

  @Override
  public void giveUp(Need need) {

    recall.giveUp(need);
  }

  @Override
  @GuardedBy("depot.space.chunks")
  public void repair() {
    depot.repair();
  }

  @Override
  public void configure(HeapConfig config) {
    classes.configure(config, ranges.space.growth.refreshCapacity());

    long kept = classes.keptBytes(config);
    ranges.configure(
        config,
        Math.max(kept, config.minSize()),
        classes.alignment(),
        kept > config.minSize()
            ? "reserve " + kept / classes.stride(1) + " blocks"
            : "take its min-size of " + config.minSize() + " bytes");
    // The caches count down to the profiler's next sample, and must start again.
    recall.all(() -> {});
  }

  @Override
  public long naturalAlignment() {
    return classes.alignment();
  }

  @Override
  public long blockLimit() {
    return classes.offersRanges() ? Alignments.MAX_SIZE : classes.usable(1);
  }
}
