package dev.heapsmith.pool.page;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.core.block.Usage;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.monitor.Profiler;
import dev.heapsmith.core.source.Tables;
import java.util.stream.LongStream;

/**
 * A stack of free slots for each size class, and the pages that they come from. It belongs to one
 * platform thread or one carrier of virtual threads, whose fast paths take no lock. All else runs
 * under its monitor.
 *
 * <pre>
 * stacks[class]     countdown: 32 | index of the top: 16 | room left: 8 | table of the marks: 8
 * stacks[bottom]    EMPTY, the top of an empty stack
 * stacks[bottom + 1 ...]   addresses, oldest first; inverted if their page is not flat
 *
 * allocations = granted - (countdown + 1)
 * live blocks = taken from the pages - slots on the stacks
 * </pre>
 *
 * <p>So one addition keeps a stack and all its counts, and one test of a sign finds an empty stack,
 * a page that is not flat, and a block that the profiler wants. The stacks hold addresses and not
 * pages, because storing a reference costs a collector's write barrier.
 */
final class ThreadCache extends Bias {
  private static final long EMPTY = -1;
  private static final int ROOM_SHIFT = 8;
  private static final int TOP_SHIFT = 16;
  private static final int COUNTDOWN_SHIFT = 32;
  private static final long ROOM_MASK = 0xFFL << ROOM_SHIFT;
  private static final long PUSH = (1L << TOP_SHIFT) - (1L << ROOM_SHIFT);
  private static final long ALLOCATION = (1L << COUNTDOWN_SHIFT) + PUSH;
  private static final long MAX_GRANT = 1 << 30;
  private static final int STACK_BYTES = 256 * 1024;
  static final int MIN_DEPTH = 8;
  private static final int USUAL_DEPTH = 70;

  /** The smallest slots come in bursts, and a deep stack of them hoards little. */
  private static final int DEEP_STACK_BYTES = 32 * 1024;

  private static final int MAX_DEPTH = 254;

  /** Every class's stack in it is both empty and full. */
  private static final long[] NO_STACKS =
      LongStream.generate(() -> -1L << COUNTDOWN_SHIFT).limit(Byte.MAX_VALUE).toArray();

  private final int id = Marks.newId();
  private final PageOwner pages;

  /** Set by the timer, and cleared by the next call: so the timer learns of an idle cache. */
  private volatile boolean askedToTrim;

  /**
   * Set during each slow call, and by a fast one that throws: an {@link Error} then leaves it set.
   */
  private boolean damaged;

  private final long[] stacks;
  private final SizeClasses classes;
  private final Memory memory;
  private final Depot depot;
  private final Profiler profiler;
  private final Usage counted = new Usage();
  private final int[] bottoms;
  private final long[] granted;

  /** By class: whether the block after the countdown is a sample. */
  private final boolean[] sampleIsDue;

  ThreadCache(long carrier, SizeClasses classes, Memory memory, Depot depot, Profiler profiler) {
    super(carrier, NO_STACKS);
    this.classes = classes;
    this.memory = memory;
    this.depot = depot;
    this.profiler = profiler;
    int count = classes.count();
    pages = new PageOwner(this, id, count);
    granted = new long[count];
    sampleIsDue = new boolean[count];
    bottoms = new int[count + 1];
    bottoms[0] = count;
    for (int sizeClass = 0; sizeClass < count; sizeClass++) {
      int depth =
          sizeClass == SizeClasses.NONE
              ? 0
              : depthFor(classes.stride(sizeClass), classes.offersRanges() ? MIN_DEPTH : 1);
      bottoms[sizeClass + 1] = bottoms[sizeClass] + 1 + depth;
    }
    stacks = new long[bottoms[count]];
    clear();
  }

  private static int depthFor(long stride, int least) {
    return Math.clamp(
        DEEP_STACK_BYTES / stride, Math.clamp(STACK_BYTES / stride, least, USUAL_DEPTH), MAX_DEPTH);
  }

  /** Forgets the stacks and the counts. */
  private void clear() {
    for (int sizeClass = 0; sizeClass < granted.length; sizeClass++) {
      stacks[sizeClass] =
          -1L << COUNTDOWN_SHIFT
              | (long) bottoms[sizeClass] << TOP_SHIFT
              | (long) depth(sizeClass) << ROOM_SHIFT
              | Math.max(0, Marks.tableFor(classes.stride(sizeClass)));
      stacks[bottoms[sizeClass]] = EMPTY;
      granted[sizeClass] = 0;
      sampleIsDue[sizeClass] = false;
    }
  }

  private int depth(int sizeClass) {
    return bottoms[sizeClass + 1] - bottoms[sizeClass] - 1;
  }

  private static int top(long word) {
    return (int) word >>> TOP_SHIFT;
  }

  private int count(int sizeClass) {
    return top(stacks[sizeClass]) - bottoms[sizeClass];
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
      biased = standIn;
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
      biased = standIn;
      inside = 0;
      throw e;
    }
  }

  private long pop(long[] stacks, int sizeClass) {
    long word = stacks[sizeClass];
    long entry = stacks[top(word)];
    if ((word | entry) >= 0) {
      Tables.setMark(entry, (int) word, Marks.live(entry));
    } else if (word >= 0 && entry != EMPTY) {
      entry = ~entry;
      SlotPage page = SlotPage.findRecent(memory, entry);
      if (page == null) {
        return 0;
      }
      page.setMark(entry, Marks.live(entry));
    } else {
      return 0;
    }
    stacks[sizeClass] = word - ALLOCATION;
    return entry;
  }

  /**
   * Frees an address, if it is a live slot of this cache's that is found at once, and there is
   * room.
   */
  private boolean push(long[] stacks, long address) {
    if (Tables.covers(address) && Tables.cell(address, Marks.OWNER) == id) {
      int detail = Tables.cell(address, Marks.OWNER + 1);
      if (Tables.mark(address, detail) != Marks.live(address)
          || !stack(stacks, Marks.valueIn(detail), address)) {
        return false;
      }
      Tables.setMark(address, detail, Marks.FREE);
      return true;
    }
    SlotPage page = SlotPage.findLiveNotFlat(memory, address);
    return page != null && push(stacks, page, address);
  }

  private boolean push(long[] stacks, SlotPage page, long address) {
    if (page.owner != pages || !stack(stacks, page.sizeClass, page.isFlat() ? address : ~address)) {
      return false;
    }
    page.setMark(address, Marks.FREE);
    return true;
  }

  private static boolean stack(long[] stacks, int sizeClass, long entry) {
    long word = stacks[sizeClass];
    if ((word & ROOM_MASK) == 0) {
      return false;
    }
    stacks[top(word) + 1] = entry;
    stacks[sizeClass] = word + PUSH;
    return true;
  }

  // The slow paths. They run for the owner, or with the bias revoked.

  /**
   * Begins a slow call. A virtual thread may block in it, and another then run on its carrier, so
   * the fast paths are shut until {@link #leave}. Returns false if the thread has moved to another
   * carrier.
   */
  private boolean enter() {
    BIASED.setRelease(this, standIn);
    if (carrier != 0) {
      if (!isOwnedByCaller()) {
        return false;
      }
      awaitOutside();
    }
    beginChange();
    if (askedToTrim) {
      askedToTrim = false;
      spillAll();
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
    if (pages.emptyBytes() > depot.idleShare()) {
      handOver(PageOwner.UNUSED);
    }
    damaged = false;
    if (!depot.isFlushing()) {
      BIASED.setRelease(this, stacks);
    }
  }

  /** Returns a live slot, or 0 if that takes a page which the depot cannot give. */
  synchronized long allocate(int sizeClass) {
    if (!enter()) {
      return 0;
    } else if (count(sizeClass) == 0 && !refill(sizeClass)) {
      leave();
      return 0;
    }
    boolean isSample = stacks[sizeClass] < 0 && restartCountdown(sizeClass);
    long address = addressIn(stacks[top(stacks[sizeClass])]);
    pageOf(address).setMark(address, isSample ? Marks.TRACKED : Marks.live(address));
    stacks[sizeClass] -= ALLOCATION;
    leave();
    if (isSample) {
      profiler.sample(address, classes.usable(sizeClass));
    }
    return address;
  }

  /** Counts down to the profiler's next sample. Returns whether the next block is one. */
  private boolean restartCountdown(int sizeClass) {
    boolean isSample = false;
    while (stacks[sizeClass] < 0) {
      isSample = sampleIsDue[sizeClass];
      long skipped = profiler.blocksToSkip(classes.usable(sizeClass));
      long grant = Math.min(skipped, MAX_GRANT) + (isSample ? 1 : 0);
      sampleIsDue[sizeClass] = skipped <= MAX_GRANT;
      stacks[sizeClass] += grant << COUNTDOWN_SHIFT;
      granted[sizeClass] += grant;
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
   * false unless the address is then a live slot of this cache's.
   */
  synchronized boolean free(SlotPage page, long address) {
    if (!enter()) {
      return false;
    } else if (page.owner != pages && page.cache() == null) {
      depot.lend(page, pages, count());
    }
    boolean isOurs = page.owner == pages && Marks.isLive(page.markAt(address));
    if (isOurs) {
      if (count(page.sizeClass) == depth(page.sizeClass)) {
        spill(page.sizeClass, Math.ceilDiv(depth(page.sizeClass), 2));
      }
      push(stacks, page, address);
    }
    leave();
    return isOurs;
  }

  private boolean refill(int sizeClass) {
    SlotPage page = pages.openPage(sizeClass, PageOwner.EMPTY);
    // Only now: the longer remote frees wait, the fewer cache lines cross over for each.
    int collected = page == null ? pages.collect(sizeClass) : 0;
    // If other threads gave back only a few slots, most are still in use. Take another page, or we
    // would be back here after a few calls.
    if (page == null
        && (collected == 0
            || (collected < 2 * depth(sizeClass) && pages.ownedBytes(sizeClass) < STACK_BYTES))) {
      page = depot.lendOpenPage(sizeClass, pages, count());
    }
    page = page != null ? page : pages.openPage(sizeClass, PageOwner.EMPTY);
    if (page != null) {
      int count = Math.min(page.available, Math.ceilDiv(depth(sizeClass), 2));
      page.takeSlots(stacks, bottoms[sizeClass] + 1, count);
      page.used = true;
      stacks[sizeClass] += count * PUSH;
      pages.noteTaken(page, count);
    }
    return page != null;
  }

  /** Gives a stack's oldest slots back to their pages. */
  private void spill(int sizeClass, int count) {
    int oldest = bottoms[sizeClass] + 1;
    HeldChunk chunk = null;
    for (int i = oldest, end = oldest + count; i < end; ) {
      long slot = addressIn(stacks[i]);
      chunk = chunk != null && chunk.contains(slot) ? chunk : requireNonNull(memory.find(slot));
      SlotPage page = (SlotPage) requireNonNull(chunk.runAt(slot));
      int given = page.giveSlots(stacks, i, end);
      i += given;
      page.used = true;
      if (page.available == given || page.isEmpty()) {
        pages.file(page);
      }
    }
    pages.noteTaken(sizeClass, -count);
    stacks[sizeClass] -= count * PUSH;
    System.arraycopy(stacks, oldest + count, stacks, oldest, count(sizeClass));
  }

  private void spillAll() {
    pages.collect();
    for (int sizeClass = 1; sizeClass < granted.length; sizeClass++) {
      if (count(sizeClass) > 0) {
        spill(sizeClass, count(sizeClass));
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
    askedToTrim = false;
    spillAll();
    depot.takeBack(pages, count(), PageOwner.ANY, true, since);
    depot.forget(pages);
    clear();
    damaged = false;
  }

  /** Has the owner's next call give up the pages that have gone unused. */
  synchronized void askToTrim() {
    askedToTrim = true;
    biased = standIn;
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

  /** Becomes the calling thread's, if it is new or its owner has died. */
  synchronized boolean tryToClaim() {
    boolean isFree = owner == null || isAbandoned();
    if (isFree) {
      biased = standIn;
      owner = Thread.currentThread();
    }
    return isFree;
  }

  /** Brings the depot's counters up to date, from any thread. */
  synchronized void report() {
    if (damaged) {
      beginChange();
      damaged = false;
    }
    depot.report(pages, count());
  }

  /**
   * Counts the calls so far. The owner may be on a fast path, so each stack's word is read once.
   */
  private Usage count() {
    counted.clear();
    for (int sizeClass = 1; sizeClass < granted.length; sizeClass++) {
      long word = stacks[sizeClass];
      long live = pages.taken(sizeClass) - (top(word) - bottoms[sizeClass]);
      counted.add(
          granted[sizeClass] - (word >> COUNTDOWN_SHIFT) - 1,
          live,
          live * classes.usable(sizeClass));
    }
    return counted;
  }
}
