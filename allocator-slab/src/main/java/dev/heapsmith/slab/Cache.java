package dev.heapsmith.slab;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.core.Usage;
import dev.heapsmith.pool.page.PageMap;
import dev.heapsmith.pool.page.SlotPage;
import java.util.stream.IntStream;

/**
 * A stack of free slots for each size class, and the pages that they come from. It belongs to one
 * platform thread, or is a stripe that virtual threads share.
 *
 * <pre>
 * stacks[class * ROW]             how many slots the class has
 * stacks[class * ROW + 1 ...]     their addresses, oldest first
 * </pre>
 *
 * <p>The stacks hold addresses and not pages, because storing a reference costs a collector's write
 * barrier. Methods need the lock, by bias or not, unless they say that they take it.
 */
final class Cache extends BiasedLock {
  /** Odd, so that the classes' counts fall in different sets of the processor's cache. */
  private static final int ROW = 73;

  private static final int STACK_BYTES = 256 * 1024;
  private static final int MIN_DEPTH = 8;
  private static final long MAX_EMPTY_BYTES = 1024 * 1024;
  private static final int[] DEPTHS =
      IntStream.range(0, SizeClasses.COUNT)
          .map(
              sizeClass ->
                  Math.clamp(
                      STACK_BYTES / Math.max(1, SizeClasses.size(sizeClass)), MIN_DEPTH, ROW - 1))
          .toArray();

  final PageOwner pages = new PageOwner();
  private final long[] stacks = new long[SizeClasses.COUNT * ROW];
  private final PageMap<SlabPage> map;
  private final Ground ground;
  private final Depot depot;
  private long allocations;
  private long frees;
  private long usedBytes;

  Cache(Ground ground, Depot depot, PageMap<SlabPage> map) {
    this.ground = ground;
    this.depot = depot;
    this.map = map;
  }

  /** The owner's fast malloc, which takes the lock by bias. Returns 0 if more work is needed. */
  long tryAllocate(int sizeClass, byte state) {
    if (!enterBiased()) {
      return 0;
    }
    try {
      return pop(sizeClass, state);
    } finally {
      exitBiased();
    }
  }

  /** The owner's fast free, which takes the lock by bias. Returns false if more work is needed. */
  boolean tryFree(SlabPage page, long address) {
    if (!enterBiased()) {
      return false;
    }
    try {
      return push(page, address);
    } finally {
      exitBiased();
    }
  }

  private long pop(int sizeClass, byte state) {
    int row = sizeClass * ROW;
    int count = (int) stacks[row];
    if (count == 0) {
      return 0;
    }
    long address = stacks[row + count];
    SlabPage page = pageOf(address);
    stacks[row] = count - 1L;
    page.setState(page.slotAt(address), state);
    allocations++;
    usedBytes += page.slotSize();
    return address;
  }

  private boolean push(SlabPage page, long address) {
    int slot = page.liveSlotAt(address);
    int row = page.sizeClass * ROW;
    int count = (int) stacks[row];
    if (slot < 0 || page.owner != pages || count == page.stackDepth) {
      return false;
    }
    page.setState(slot, SlotPage.FREE);
    stacks[row + count + 1] = address;
    stacks[row] = count + 1L;
    frees++;
    usedBytes -= page.slotSize();
    return true;
  }

  static int depthOf(int sizeClass) {
    return DEPTHS[sizeClass];
  }

  private SlabPage pageOf(long cachedAddress) {
    return requireNonNull(map.find(cachedAddress));
  }

  /** Takes the lock for the owner, and returns what {@link #exit} needs. */
  boolean enter() {
    if (enterBiased()) {
      return true;
    }
    ground.checkNotWalking();
    lock();
    return false;
  }

  void exit(boolean byBias) {
    if (byBias) {
      exitBiased();
    } else {
      unlock();
    }
  }

  /** Does what is due on an entry through the real lock. */
  void arrive() {
    ground.checkOpen();
    if (isAskedToCheckIn()) {
      tidy();
    }
    checkIn();
  }

  /** Returns a slot, or 0 if that takes a page for which the heap has no room. */
  long allocate(int sizeClass, byte state) {
    if (stacks[sizeClass * ROW] == 0) {
      refill(sizeClass);
    }
    return pop(sizeClass, state);
  }

  /** Returns false unless the address is a live slot of this cache's. */
  boolean free(SlabPage page, long address) {
    if (stacks[page.sizeClass * ROW] == page.stackDepth) {
      spill(page.sizeClass, page.stackDepth / 2);
      handOverExcess();
    }
    return push(page, address);
  }

  private void refill(int sizeClass) {
    if (pages.hasPost()) {
      collect();
    }
    SlabPage page = pages.openPage(sizeClass);
    if (page == null) {
      page = depot.fetch(pages, sizeClass);
    }
    if (page != null) {
      int row = sizeClass * ROW;
      int count = Math.min(page.available(), page.stackDepth / 2);
      for (int i = count; i > 0; i--) {
        stacks[row + i] = page.addressOf(page.takeSlot());
      }
      stacks[row] = count;
      pages.file(page);
    }
    handOverExcess();
  }

  /** Gives a stack's oldest slots back to their pages. */
  private void spill(int sizeClass, int count) {
    int row = sizeClass * ROW;
    for (int i = 1; i <= count; i++) {
      SlabPage page = pageOf(stacks[row + i]);
      pages.giveSlot(page, page.slotAt(stacks[row + i]));
    }
    stacks[row] -= count;
    System.arraycopy(stacks, row + 1 + count, stacks, row + 1, (int) stacks[row]);
  }

  private void handOverExcess() {
    if (pages.emptyBytes() > MAX_EMPTY_BYTES) {
      depot.takeEmptyPages(pages);
    }
  }

  void collect() {
    pages.collect(unused -> {});
  }

  /** Gives up every empty page. */
  void tidy() {
    spillAll();
    if (pages.emptyBytes() > 0) {
      depot.takeEmptyPages(pages);
    }
  }

  /** Gives up every page that has a free slot. */
  void surrender(boolean overdue) {
    spillAll();
    if (pages.ownsPages()) {
      depot.takeOpenPages(pages, overdue);
    }
  }

  private void spillAll() {
    collect();
    for (int sizeClass = 1; sizeClass < SizeClasses.COUNT; sizeClass++) {
      if (stacks[sizeClass * ROW] > 0) {
        spill(sizeClass, (int) stacks[sizeClass * ROW]);
      }
    }
  }

  long usedBytes() {
    return usedBytes - pages.collectedBytes();
  }

  /** Adds this cache's counters, with no lock: they are exact if no call is under way. */
  void addTo(Usage total) {
    total.add(allocations, frees, usedBytes);
    pages.addCollectedTo(total);
  }
}
