package dev.heapsmith.slab;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.Hole;
import dev.heapsmith.core.Usage;
import dev.heapsmith.pool.page.PageMap;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Makes and dissolves pages, and keeps those that no cache wants. The heap's lock guards it. */
final class Depot {
  private static final int MAX_ALLOWANCE_PAGES = 16;

  private final Ground ground;
  private final PageMap<SlabPage> map;
  private final PageOwner pages = new PageOwner(null);

  /** The slots that came straight from here, and the counts of caches that have gone. */
  private final Usage uncached = new Usage();

  // Fields, so that passing pages to and fro makes no garbage.
  private final Consumer<SlabPage> admitFresh = this::admitFresh;
  private final Consumer<SlabPage> touch = this::touch;

  private final Allowance allowance = new Allowance();
  private volatile long maxPageBytes;
  private long pageCount;

  Depot(Ground ground, PageMap<SlabPage> map) {
    this.ground = ground;
    this.map = map;
  }

  /** Suits pages to a heap that may hold {@code capacity} bytes. */
  void configure(HeapConfig config, long capacity) {
    maxPageBytes = SizeClasses.maxPageBytes(config, capacity);
    allowance.setMaxBytes(config.purgeDelay().isZero() ? 0 : MAX_ALLOWANCE_PAGES * maxPageBytes);
  }

  long maxPageBytes() {
    return maxPageBytes;
  }

  /** Returns a slot for a caller that holds the lock and no cache, or 0. */
  long takeSlot(int sizeClass, byte state, boolean lastResort) {
    SlabPage page = openPage(sizeClass, 0, lastResort);
    if (page == null) {
      return 0;
    }
    int slot = page.takeSlot();
    page.setState(slot, state);
    pages.file(page);
    uncached.allocated(page.slotSize());
    return page.addressOf(slot);
  }

  /** Takes the lock, and gives a cache a page. Returns null if the heap has to grow first. */
  @Nullable SlabPage fetch(PageOwner cache, int sizeClass) {
    ground.lock();
    try {
      SlabPage page = openPage(sizeClass, cache.ownedBytes(sizeClass), false);
      if (page != null) {
        pages.disown(page);
        cache.adopt(page);
      }
      return page;
    } finally {
      ground.unlock();
    }
  }

  private @Nullable SlabPage openPage(int sizeClass, long ownedBytes, boolean lastResort) {
    pages.collect(touch);
    SlabPage page = pages.openPage(sizeClass);
    if (page == null) {
      page =
          carve(sizeClass, SizeClasses.nextPageBytes(sizeClass, ownedBytes, maxPageBytes), false);
    }
    return page != null ? page : carve(sizeClass, SizeClasses.pageBytes(sizeClass, 0), lastResort);
  }

  private @Nullable SlabPage carve(int sizeClass, long bytes, boolean thoroughly) {
    long start = ground.occupy(bytes, thoroughly);
    if (start == 0) {
      return null;
    }
    try {
      SlabPage page = new SlabPage(ground.chunkOf(start), start, bytes, sizeClass);
      map.add(page);
      pages.adopt(page);
      pageCount++;
      allowance.noteCarved(page);
      ground.samplePeak();
      return page;
    } catch (OutOfMemoryError e) {
      // Left occupied, the range would pass for a block.
      ground.vacate(start, bytes, false);
      throw e;
    }
  }

  /** Takes the lock, and a cache's empty pages. */
  void takeEmptyPages(PageOwner cache) {
    ground.lock();
    try {
      cache.forEachOpenPage(false, admitFresh);
    } finally {
      ground.unlock();
    }
  }

  /** Takes the lock, and every page of a cache that has a free slot. */
  void takeOpenPages(PageOwner cache, boolean overdue) {
    locked(() -> cache.forEachOpenPage(true, page -> admit(page, overdue)));
  }

  private void admitFresh(SlabPage page) {
    admit(page, false);
  }

  private void admit(SlabPage page, boolean overdue) {
    requireNonNull(page.owner).disown(page);
    pages.adopt(page);
    page.depositTick = ground.noteFreed(page.chunk(), overdue);
  }

  private void touch(SlabPage page) {
    page.depositTick = ground.noteFreed(page.chunk(), false);
  }

  /** Takes the lock, and what other threads have freed here. */
  void collect() {
    locked(() -> pages.collect(touch));
  }

  /** Takes the lock, and gives every empty page back to TLSF. */
  void dissolveAll() {
    forEachEmptyPage(this::dissolve);
  }

  /** Takes the lock, and gives TLSF the pages that have been empty for the purge delay. */
  void dissolveOverdue() {
    forEachEmptyPage(
        page -> {
          if (ground.isOverdue(page.depositTick)) {
            allowance.noteUnwanted(page);
            dissolve(page);
          }
        });
  }

  /** Takes the lock, and gives TLSF the empty pages that are beyond the allowance. */
  void dissolveForRoom() {
    forEachEmptyPage(
        page -> {
          if (pages.emptyBytes() > allowance.bytes()) {
            allowance.noteDissolvedForRoom(page);
            dissolve(page);
          }
        });
  }

  private void forEachEmptyPage(Consumer<SlabPage> action) {
    locked(
        () -> {
          pages.collect(touch);
          pages.forEachOpenPage(false, action);
        });
  }

  private void dissolve(SlabPage page) {
    pages.disown(page);
    page.owner = null;
    map.remove(page);
    pageCount--;
    ground.vacate(page.start(), page.bytes(), ground.isOverdue(page.depositTick));
  }

  /**
   * Takes the lock, and the counts of a cache that has no pages, as {@code unregister} drops it.
   */
  void absorb(Cache cache, Runnable unregister) {
    locked(
        () -> {
          cache.pages.retire();
          cache.addTo(uncached);
          unregister.run();
        });
  }

  @Nullable Hole claimHole(SlabPage page, long from) {
    return page.owner == pages ? page.claimHole(from, () -> pages.file(page)) : null;
  }

  long uncachedBytes() {
    return uncached.bytes() - pages.collectedBytes();
  }

  /** Counts the heap's slots. Remote frees that wait in an inbox count only if asked for. */
  Usage slotUsage(List<Cache> caches, boolean withPost) {
    Usage total = new Usage();
    total.add(uncached.allocations(), uncached.frees(), uncached.bytes());
    pages.addCollectedTo(total);
    caches.forEach(cache -> cache.addTo(total));
    if (withPost) {
      pages.addPostedTo(total, pageCount);
      caches.forEach(cache -> cache.pages.addPostedTo(total, pageCount));
    }
    return total;
  }

  private void locked(Runnable action) {
    ground.lock();
    try {
      action.run();
    } finally {
      ground.unlock();
    }
  }
}
