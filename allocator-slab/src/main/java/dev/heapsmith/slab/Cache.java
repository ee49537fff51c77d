package dev.heapsmith.slab;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.core.Usage;
import dev.heapsmith.pool.page.PageMap;
import dev.heapsmith.pool.page.SlotPage;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A stack of free slots for each size class, and the pages that they come from. It belongs to one
 * platform thread, or is a stripe that virtual threads share.
 *
 * <pre>
 * stacks[class * ROW]             allocations &lt;&lt; 8 | how many slots the class has
 * stacks[class * ROW + 1]         0, the top of an empty stack
 * stacks[class * ROW + 2 ...]     the slots' addresses, oldest first
 *
 * live blocks = drawn - slots in the stack
 * frees       = allocations - live blocks
 * </pre>
 *
 * <p>So the fast paths count without a counter of their own, which would cost a seventh of their
 * time.
 *
 * <p>The stacks hold addresses and not pages, because storing a reference costs a collector's write
 * barrier. Methods need the lock, by bias or not, unless they say that they take it.
 */
final class Cache extends BiasedLock {
  /** Odd, so that the classes' counts fall in different sets of the processor's cache. */
  private static final int ROW = 73;

  private static final int BOTTOM = 2;
  private static final int COUNT_BITS = 8;
  private static final long ONE_ALLOCATION = 1L << COUNT_BITS;

  private static final int STACK_BYTES = 256 * 1024;
  private static final int MIN_DEPTH = 8;
  private static final long MAX_EMPTY_BYTES = 1024 * 1024;
  private static final int[] DEPTHS =
      IntStream.range(0, SizeClasses.COUNT)
          .map(
              sizeClass ->
                  Math.clamp(
                      STACK_BYTES / Math.max(1, SizeClasses.size(sizeClass)),
                      MIN_DEPTH,
                      ROW - BOTTOM))
          .toArray();

  final PageOwner pages = new PageOwner(this);
  private final long[] stacks = new long[SizeClasses.COUNT * ROW];
  private final PageMap<SlabPage> map;
  private final Ground ground;
  private final Depot depot;

  /** By class: the slots that came from pages to the stack, less those that went back. */
  private final long[] drawn = new long[SizeClasses.COUNT];

  Cache(Ground ground, Depot depot, PageMap<SlabPage> map) {
    this.ground = ground;
    this.depot = depot;
    this.map = map;
  }

  /** The owner's fast malloc, which takes the lock by bias. Returns 0 if more work is needed. */
  long tryAllocate(int sizeClass, @Nullable SlabPage[] guesses) {
    if (!enterBiased()) {
      return 0;
    }
    try {
      long[] stacks = this.stacks;
      int row = sizeClass * ROW;
      long word = stacks[row];
      long address = stacks[row + BOTTOM - 1 + countIn(word)];
      SlabPage page = PageMap.guess(guesses, address);
      if (page == null || !page.contains(address)) {
        return 0;
      }
      stacks[row] = word + ONE_ALLOCATION - 1;
      page.setState(page.slotAt(address), SlabPage.LIVE);
      return address;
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

  private boolean push(SlabPage page, long address) {
    long[] stacks = this.stacks;
    int row = page.sizeClass * ROW;
    long word = stacks[row];
    if (page.cache != this || countIn(word) == page.stackDepth || !page.isLive(address)) {
      return false;
    }
    page.setState(page.slotAt(address), SlotPage.FREE);
    stacks[row + BOTTOM + countIn(word)] = address;
    stacks[row] = word + 1;
    return true;
  }

  private static int countIn(long word) {
    return (int) (word & (ONE_ALLOCATION - 1));
  }

  private int count(int sizeClass) {
    return countIn(stacks[sizeClass * ROW]);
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
    if (count(sizeClass) == 0 && !refill(sizeClass)) {
      return 0;
    }
    int row = sizeClass * ROW;
    long address = stacks[row + BOTTOM - 1 + count(sizeClass)];
    SlabPage page = pageOf(address);
    stacks[row] += ONE_ALLOCATION - 1;
    page.setState(page.slotAt(address), state);
    return address;
  }

  /** Returns false unless the address is a live slot of this cache's. */
  boolean free(SlabPage page, long address) {
    if (count(page.sizeClass) == page.stackDepth) {
      spill(page.sizeClass, page.stackDepth / 2);
      handOverExcess();
    }
    return push(page, address);
  }

  private boolean refill(int sizeClass) {
    SlabPage page = pages.openPage(sizeClass);
    // Only now: the longer remote frees wait, the fewer cache lines cross over for each.
    if (page == null && pages.hasPost()) {
      collect();
      page = pages.openPage(sizeClass);
    }
    if (page == null) {
      page = depot.fetch(pages, sizeClass);
    }
    if (page != null) {
      int row = sizeClass * ROW;
      int count = Math.min(page.available(), page.stackDepth / 2);
      page.takeSlots(stacks, row + BOTTOM, count);
      stacks[row] += count;
      drawn[sizeClass] += count;
      pages.file(page);
    }
    handOverExcess();
    return page != null;
  }

  /** Gives a stack's oldest slots back to their pages. */
  private void spill(int sizeClass, int count) {
    int row = sizeClass * ROW;
    int bottom = row + BOTTOM;
    SlabPage page = pageOf(stacks[bottom]);
    for (int i = bottom; i < bottom + count; i++) {
      page = page.contains(stacks[i]) ? page : pageOf(stacks[i]);
      pages.giveSlot(page, page.slotAt(stacks[i]));
    }
    stacks[row] -= count;
    drawn[sizeClass] -= count;
    System.arraycopy(stacks, bottom + count, stacks, bottom, count(sizeClass));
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
      if (count(sizeClass) > 0) {
        spill(sizeClass, count(sizeClass));
      }
    }
  }

  long usedBytes() {
    long bytes = -pages.collectedBytes();
    for (int sizeClass = 1; sizeClass < SizeClasses.COUNT; sizeClass++) {
      bytes += (drawn[sizeClass] - count(sizeClass)) * SizeClasses.size(sizeClass);
    }
    return bytes;
  }

  /** Adds this cache's counters, with no lock: they are exact if no call is under way. */
  void addTo(Usage total) {
    for (int sizeClass = 1; sizeClass < SizeClasses.COUNT; sizeClass++) {
      long word = stacks[sizeClass * ROW];
      long allocations = word >>> COUNT_BITS;
      long live = drawn[sizeClass] - countIn(word);
      total.add(allocations, allocations - live, live * SizeClasses.size(sizeClass));
    }
    pages.addCollectedTo(total);
  }
}
