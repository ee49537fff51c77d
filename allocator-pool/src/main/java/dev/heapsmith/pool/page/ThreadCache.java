package dev.heapsmith.pool.page;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.core.block.IdleRule;
import dev.heapsmith.core.block.Usage;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.monitor.Profiler;
import dev.heapsmith.core.source.Tables;
import java.util.Arrays;

/**
 * A stack of free slots for each size class, and the pages that they come from. It belongs to one
 * platform thread or one carrier of virtual threads, whose fast paths take no lock. All else runs
 * under its monitor.
 *
 * <p>A stack that overflows, or that a refill finds enough slots for, doubles its depth while the
 * thread's share of the idle memory allows. So a program that frees and allocates in bursts stays
 * on the fast paths. At each tick of the timer, all stacks start again from their first depth.
 */
final class ThreadCache extends Bias {
  private static final int STACK_BYTES = 256 * 1024;
  static final int MIN_DEPTH = 8;
  private static final int USUAL_DEPTH = 64;

  private final int id = Marks.newId();
  private final PageOwner pages;

  /** Set by the timer, and cleared by the next call: so the timer learns of an idle cache. */
  private volatile boolean askedToTrim;

  /**
   * Set during each slow call, and by a fast one that throws: an {@link Error} then leaves it set.
   */
  private boolean damaged;

  private final Stacks stacks;
  private final SizeClasses classes;
  private final Memory memory;
  private final Depot depot;
  private final Profiler profiler;
  private final Usage counted = new Usage();

  /** By class: whether the block after the countdown is a sample. */
  private final boolean[] sampleIsDue;

  /** The bytes of slots that the stacks can hold beyond their first depths. */
  private long deepenedBytes;

  ThreadCache(long carrier, SizeClasses classes, Memory memory, Depot depot, Profiler profiler) {
    super(carrier);
    this.classes = classes;
    this.memory = memory;
    this.depot = depot;
    this.profiler = profiler;
    pages = new PageOwner(this, id, classes.count());
    sampleIsDue = new boolean[classes.count()];
    stacks = new Stacks(classes);
  }

  /** Forgets the stacks and the counts. */
  private void clear() {
    stacks.clear();
    Arrays.fill(sampleIsDue, false);
    deepenedBytes = 0;
  }

  // The owner's fast paths. They return 0 or false if more work is needed. Whatever is thrown, they
  // leave by stores to fields, which cannot overflow the stack.

  long tryAllocate(int sizeClass) {
    try {
      INSIDE.setOpaque(this, 1L);
      long address = pop(biased, sizeClass);
      INSIDE.setRelease(this, 0L);
      return address;
    } catch (Throwable e) {
      damaged = true;
      biased = Stacks.NONE;
      inside = 0;
      throw e;
    }
  }

  boolean tryFree(long address) {
    try {
      INSIDE.setOpaque(this, 1L);
      boolean freed = push(biased, address);
      INSIDE.setRelease(this, 0L);
      return freed;
    } catch (Throwable e) {
      damaged = true;
      biased = Stacks.NONE;
      inside = 0;
      throw e;
    }
  }

  private long pop(long[] array, int sizeClass) {
    long word = array[sizeClass];
    long entry = array[Stacks.top(word)];
    if ((word | entry) < 0) {
      return popNotFlat(array, sizeClass);
    }
    Tables.setMark(entry, (int) word, Marks.live(entry));
    array[sizeClass] = word - Stacks.ALLOCATION;
    return entry;
  }

  // It reads the stack again: values that pop needed after a call would not stay in registers.
  private long popNotFlat(long[] array, int sizeClass) {
    long word = array[sizeClass];
    long address = ~array[Stacks.top(word)];
    SlotPage page = word >= 0 && address > 0 ? SlotPage.findRecent(memory, address) : null;
    if (page == null) {
      return 0;
    }
    page.setMark(address, Marks.live(address));
    array[sizeClass] = word - Stacks.ALLOCATION;
    return address;
  }

  /**
   * Frees an address, if it is a live slot of this cache's that is found at once, and there is
   * room.
   */
  private boolean push(long[] array, long address) {
    if (Tables.covers(address) && Tables.cell(address, Marks.OWNER) == id) {
      int detail = Tables.cell(address, Marks.OWNER + 1);
      if (Tables.mark(address, detail) != Marks.live(address)
          || !Stacks.push(array, Marks.valueIn(detail), address)) {
        return false;
      }
      Tables.setMark(address, detail, Marks.FREE);
      return true;
    }
    SlotPage page = SlotPage.findLiveNotFlat(memory, address);
    return page != null && push(array, page, address);
  }

  private boolean push(long[] array, SlotPage page, long address) {
    if (page.owner != pages
        || !Stacks.push(array, page.sizeClass, page.isFlat() ? address : ~address)) {
      return false;
    }
    page.setMark(address, Marks.FREE);
    return true;
  }

  // The slow paths. They run for the owner, or with the bias revoked.

  /**
   * Begins a slow call. A virtual thread may block in it, and another then run on its carrier, so
   * the fast paths are shut until {@link #leave}. Returns false if the thread has moved to another
   * carrier.
   */
  private boolean enter() {
    BIASED.setRelease(this, Stacks.NONE);
    if (carrier != 0) {
      if (!isOwnedByCaller()) {
        return false;
      }
      awaitOutside();
    }
    beginChange();
    // The share shrinks as more threads get caches.
    if (askedToTrim || (deepenedBytes > 0 && deepenedBytes > depot.idleShare())) {
      spillAll();
      stacks.flatten();
      deepenedBytes = 0;
    }
    if (askedToTrim) {
      askedToTrim = false;
      depot.takeBack(pages, count(), PageOwner.IN_USE | PageOwner.UNUSED, false, memory.tick() - 1);
    }
    return true;
  }

  private void beginChange() {
    if (damaged) {
      depot.salvage(pages);
      clear();
    }
    damaged = true;
  }

  private void leave() {
    // Deep stacks and empty pages draw on the same share.
    if (pages.emptyBytes() > Math.max(0, depot.idleShare() - deepenedBytes)) {
      handOver(PageOwner.UNUSED);
    }
    damaged = false;
    if (!depot.isFlushing()) {
      BIASED.setRelease(this, stacks.array());
    }
  }

  /** Returns a live slot, or 0 if that takes a page which the depot cannot give. */
  synchronized long allocate(int sizeClass) {
    if (!enter()) {
      return 0;
    } else if (stacks.count(sizeClass) == 0 && !refill(sizeClass)) {
      leave();
      return 0;
    }
    long[] array = stacks.array();
    boolean isSample = array[sizeClass] < 0 && restartCountdown(sizeClass);
    long address = addressIn(array[Stacks.top(array[sizeClass])]);
    pageOf(address).setMark(address, isSample ? Marks.TRACKED : Marks.live(address));
    array[sizeClass] -= Stacks.ALLOCATION;
    leave();
    if (isSample) {
      profiler.sample(address, classes.usable(sizeClass));
    }
    return address;
  }

  /** Counts down to the profiler's next sample. Returns whether the next block is one. */
  private boolean restartCountdown(int sizeClass) {
    boolean isSample = false;
    while (stacks.array()[sizeClass] < 0) {
      isSample = sampleIsDue[sizeClass];
      long skipped = profiler.blocksToSkip(classes.usable(sizeClass));
      stacks.grant(sizeClass, Math.min(skipped, Stacks.MAX_GRANT) + (isSample ? 1 : 0));
      sampleIsDue[sizeClass] = skipped <= Stacks.MAX_GRANT;
    }
    return isSample;
  }

  private static long addressIn(long entry) {
    return entry ^ (entry >> 63);
  }

  private SlotPage pageOf(long slot) {
    return requireNonNull(SlotPage.find(memory, slot));
  }

  /**
   * Frees a slot, having taken its page from the depot if that has it and will give it. Returns
   * false unless the address is then a live slot of this cache's, and its class has a stack.
   */
  synchronized boolean free(SlotPage page, long address) {
    if (!enter()) {
      return false;
    } else if (page.owner != pages && page.cache() == null) {
      depot.lend(page, pages, count());
    }
    boolean isOurs = page.owner == pages && Marks.isLive(page.markAt(address));
    while (isOurs && !push(stacks.array(), page, address)) {
      isOurs = deepen(page.sizeClass) || spillHalf(page.sizeClass);
    }
    leave();
    return isOurs;
  }

  /** Returns false if the stack has no depth, as the Java heap had no room for it. */
  private boolean spillHalf(int sizeClass) {
    int depth = stacks.depth(sizeClass);
    if (depth > 0) {
      spill(sizeClass, Math.ceilDiv(depth, 2));
    }
    return depth > 0;
  }

  /** Gives a stack its first depth, or doubles it. Returns false if it may grow no further. */
  private boolean deepen(int sizeClass) {
    int depth = stacks.depth(sizeClass);
    long stride = classes.stride(sizeClass);
    if (depth == 0) {
      int least = classes.offersRanges() ? MIN_DEPTH : 1;
      return stacks.tryToDeepen(sizeClass, Math.clamp(STACK_BYTES / stride, least, USUAL_DEPTH));
    }
    boolean hasDeepened =
        2 * depth <= Stacks.MAX_DEPTH
            && deepenedBytes + depth * stride <= Math.min(depot.idleShare(), IdleRule.FLOOR)
            && stacks.tryToDeepen(sizeClass, 2 * depth);
    deepenedBytes += hasDeepened ? depth * stride : 0;
    return hasDeepened;
  }

  private boolean refill(int sizeClass) {
    if (stacks.depth(sizeClass) == 0 && !deepen(sizeClass)) {
      return false;
    }
    int batch = Math.ceilDiv(stacks.depth(sizeClass), 2);
    SlotPage page = pages.openPage(sizeClass, PageOwner.EMPTY);
    // Only now: the longer remote frees wait, the fewer cache lines cross over for each.
    int collected = page == null ? pages.collect(sizeClass) : 0;
    // If other threads gave back only a few slots, most are still in use. Take another page, or we
    // would be back here after a few calls.
    if (page == null
        && (collected == 0
            || (collected < 4 * batch && pages.ownedBytes(sizeClass) < STACK_BYTES))) {
      depot.lendOpenPage(sizeClass, pages, count());
    }
    int missing = batch;
    // From the top down, so that the first page's slots serve first.
    while (missing > 0 && (page = pages.openPage(sizeClass, PageOwner.EMPTY)) != null) {
      int count = Math.min(page.available, missing);
      missing -= count;
      page.takeSlots(stacks.array(), stacks.oldest(sizeClass) + missing, count);
      page.used = true;
      pages.noteTaken(page, count);
    }
    stacks.keep(sizeClass, stacks.oldest(sizeClass) + missing, batch - missing);
    // The pages had more to give, so a longer batch would have saved a refill.
    if (missing == 0) {
      deepen(sizeClass);
    }
    return missing < batch;
  }

  /** Gives a stack's oldest slots back to their pages. */
  private void spill(int sizeClass, int count) {
    long[] array = stacks.array();
    int oldest = stacks.oldest(sizeClass);

    for (int i = oldest, end = oldest + count; i < end; ) {
      SlotPage page = pageOf(addressIn(array[i]));
      int given = page.giveSlots(array, i, end);
      i += given;
      page.used = true;
      if (page.available == given || page.isEmpty()) {
        pages.file(page);
      }
    }
    pages.noteTaken(sizeClass, -count);
    stacks.keep(sizeClass, oldest + count, stacks.count(sizeClass) - count);
  }

  private void spillAll() {
    pages.collect();
    for (int sizeClass = 1; sizeClass < classes.count(); sizeClass++) {
      if (stacks.count(sizeClass) > 0) {
        spill(sizeClass, stacks.count(sizeClass));
      }
    }
  }

  private void handOver(int kinds) {
    depot.takeBack(pages, count(), kinds, true, memory.tick());
  }

  /** Gives up the pages of some kinds, for the owner. */
  synchronized void shed(int kinds) {
    if (enter()) {
      spillAll();
      handOver(kinds);
      leave();
    }
  }

  /** Gives up every page, none of which has been used since a tick. The bias has been revoked. */
  synchronized void surrender(long since) {
    beginChange();
    spillAll();
    depot.takeBack(pages, count(), PageOwner.ANY, true, since);
    depot.forget(pages);
    clear();
    damaged = false;
  }

  /** Has the owner's next call give up the pages that have gone unused. */
  synchronized void askToTrim() {
    askedToTrim = true;
    biased = Stacks.NONE;
  }

  /**
   * Tells whether the owner has made no call since it was {@linkplain #askToTrim asked to trim}.
   */
  boolean isIdle() {
    return askedToTrim;
  }

  /** With no lock, this is a hint. */
  boolean ownsPages() {
    return pages.ownsPages();
  }

  /** Tells whether the timer has emptied this, and the owner has made no call since. */
  boolean isDormant() {
    return isIdle() && !ownsPages();
  }

  /** Becomes the calling thread's, if it is new or its owner has died. */
  synchronized boolean tryToClaim() {
    boolean isFree = owner == null || isAbandoned();
    if (isFree) {
      biased = Stacks.NONE;
      owner = Thread.currentThread();
    }
    return isFree;
  }

  /** Brings the depot's counters up to date, from any thread. */
  synchronized void report() {
    // A carrier may have its bias back, and then the repair is left to its next slow call.
    if (damaged && biased == Stacks.NONE) {
      beginChange();
      damaged = false;
    }
    depot.report(pages, count());
  }

  /** Counts the calls so far. */
  private Usage count() {
    counted.clear();
    for (int sizeClass = 1; sizeClass < classes.count(); sizeClass++) {
      stacks.addTo(counted, sizeClass, pages.taken(sizeClass));
    }
    return counted;
  }
}
