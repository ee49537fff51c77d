package dev.heapsmith.pool.page;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.core.block.Usage;
import dev.heapsmith.core.monitor.Profiler;
import dev.heapsmith.core.source.Tables;
import java.util.stream.LongStream;

/**
 * A stack of free slots for each size class, and the pages that they come from. It belongs to one
 * platform thread, or is a stripe that other threads share under its real lock.
 *
 * <pre>
 * stacks[class]     countdown: 32 | index of the top: 16 | room left: 8 | table of the marks: 8
 * stacks[bottom]    EMPTY, the top of an empty stack
 * stacks[bottom + 1 ...]   addresses, oldest first; inverted if their page is not flat
 *
 * allocations = granted - (countdown + 1)
 * live blocks = drawn from the pages - slots on the stacks
 * </pre>
 *
 * <p>So one addition keeps a stack and all its counts, and one test of a sign finds an empty stack,
 * a page that is not flat, and a block that the profiler wants. The stacks hold addresses and not
 * pages, because storing a reference costs a collector's write barrier.
 */
final class Cache extends BiasedLock {
  private static final long EMPTY = -1;
  private static final int ROOM_SHIFT = 8;
  private static final int TOP_SHIFT = 16;
  private static final int COUNTDOWN_SHIFT = 32;
  private static final long ROOM_MASK = 0xFFL << ROOM_SHIFT;
  private static final long PUSH = (1L << TOP_SHIFT) - (1L << ROOM_SHIFT);
  private static final long ALLOCATION = (1L << COUNTDOWN_SHIFT) + PUSH;
  private static final long MAX_GRANT = 1 << 30;
  private static final int STACK_BYTES = 256 * 1024;
  private static final int MIN_DEPTH = 8;
  private static final int USUAL_DEPTH = 70;

  /** The smallest slots come in bursts, and a deep stack of them hoards little. */
  private static final int DEEP_STACK_BYTES = 32 * 1024;

  private static final int MAX_DEPTH = 254;
  private static final long MAX_EMPTY_BYTES = 1024 * 1024;

  /** Every class's stack in it is both empty and full. */
  private static final long[] NO_STACKS =
      LongStream.generate(() -> -1L << COUNTDOWN_SHIFT).limit(Byte.MAX_VALUE).toArray();

  final int id = Marks.newId();
  final PageOwner pages;

  /** Set by the timer, and cleared by the next call: so the timer learns of an idle cache. */
  volatile boolean askedToTidy;

  private final long[] stacks;
  private final SizeClasses classes;
  private final PageMap map;
  private final Depot depot;
  private final Profiler profiler;
  private final int[] bottoms;
  private final long[] granted;

  /** By class: whether the block after the countdown is a sample. */
  private final boolean[] sampleIsDue;

  Cache(SizeClasses classes, PageMap map, Depot depot, Profiler profiler) {
    super(NO_STACKS);
    this.classes = classes;
    this.map = map;
    this.depot = depot;
    this.profiler = profiler;
    int count = classes.count();
    pages = new PageOwner(this, count);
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

  /** Forgets the stacks, the pages and the counts. */
  void clear() {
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
    pages.clear();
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

  // The owner's fast paths, which take the lock by bias. They return 0 or false if more work is
  // needed.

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
      SlotPage page = map.guess(entry);
      if (page == null || !page.covers(entry)) {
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
    SlotPage page = map.guessLiveNotFlat(address);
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

  // The rest run under the real lock, on the owner's thread or with the bias revoked.

  /**
   * Returns a slot, negated if it is to be sampled; or 0 if that takes a page which the depot
   * cannot give.
   */
  long allocate(long sizeClass) {
    arrive();
    long address = pop(stacks, (int) sizeClass);
    return address != 0 ? address : allocateSlowly((int) sizeClass);
  }

  private long allocateSlowly(int sizeClass) {
    if (count(sizeClass) == 0 && !refill(sizeClass)) {
      return 0;
    }
    boolean sample = false;
    while (stacks[sizeClass] < 0) {
      sample = sampleIsDue[sizeClass];
      long skipped = profiler.blocksToSkip(classes.usable(sizeClass));
      long grant = Math.min(skipped, MAX_GRANT) + (sample ? 1 : 0);
      sampleIsDue[sizeClass] = skipped <= MAX_GRANT;
      stacks[sizeClass] += grant << COUNTDOWN_SHIFT;
      granted[sizeClass] += grant;
    }
    long address = addressIn(stacks[top(stacks[sizeClass])]);
    requireNonNull(map.find(address)).setMark(address, Marks.live(address));
    stacks[sizeClass] -= ALLOCATION;
    return sample ? -address : address;
  }

  private static long addressIn(long entry) {
    return entry ^ (entry >> 63);
  }

  /** Returns 1, or 0 unless the address is a live slot of this cache's. */
  long free(long address) {
    arrive();
    if (push(stacks, address)) {
      return 1;
    }
    SlotPage page = map.find(address);
    if (page == null || page.owner != pages || !Marks.isLive(page.markAt(address))) {
      return 0;
    } else if (count(page.sizeClass) == depth(page.sizeClass)) {
      spill(page.sizeClass, Math.ceilDiv(depth(page.sizeClass), 2));
    }
    push(stacks, page, address);
    handOverExcess();
    return 1;
  }

  /** Like {@link #free}, having taken the slot's page from the depot if that will give it. */
  long adoptAndFree(long address) {
    arrive();
    SlotPage page = map.find(address);
    if (page != null) {
      depot.lend(page, this);
    }
    return free(address);
  }

  private void arrive() {
    if (biased != stacks) {
      if (damaged || askedToTidy) {
        tidy();
      }
      if (owner != null && !depot.recalling) {
        biased = stacks;
      }
    }
  }

  private boolean refill(int sizeClass) {
    SlotPage page = pages.openPage(sizeClass);
    // Only now: the longer remote frees wait, the fewer cache lines cross over for each.
    int collected = page == null ? pages.collect(sizeClass) : 0;
    // A thin harvest means that the class has too few pages for the blocks on their way.
    if (page == null
        && (collected == 0
            || (collected < 2 * depth(sizeClass) && pages.ownedBytes(sizeClass) < STACK_BYTES))) {
      page = depot.lendOpenPage(sizeClass, this);
    }
    page = page != null ? page : pages.openPage(sizeClass);
    if (page != null) {
      int count = Math.min(page.available, Math.ceilDiv(depth(sizeClass), 2));
      page.takeSlots(stacks, bottoms[sizeClass] + 1, count);
      page.used = true;
      stacks[sizeClass] += count * PUSH;
      pages.noteDrawn(page, count);
    }
    handOverExcess();
    return page != null;
  }

  /** Gives a stack's oldest slots back to their pages. */
  private void spill(int sizeClass, int count) {
    int oldest = bottoms[sizeClass] + 1;
    for (int i = oldest, end = oldest + count; i < end; ) {
      SlotPage page = requireNonNull(map.find(addressIn(stacks[i])));
      int given = page.giveSlots(stacks, i, end);
      i += given;
      page.used = true;
      if (page.available == given || page.isEmpty()) {
        pages.file(page);
      }
    }
    pages.noteDrawn(sizeClass, -count);
    stacks[sizeClass] -= count * PUSH;
    System.arraycopy(stacks, oldest + count, stacks, oldest, count(sizeClass));
  }

  private void spillAll() {
    if (damaged) {
      depot.salvage(this);
      damaged = false;
    }
    pages.collect();
    for (int sizeClass = 1; sizeClass < granted.length; sizeClass++) {
      if (count(sizeClass) > 0) {
        spill(sizeClass, count(sizeClass));
      }
    }
  }

  private void handOverExcess() {
    if (pages.emptyBytes() > MAX_EMPTY_BYTES) {
      depot.takeBackEmpty(this);
    }
  }

  /** Gives up the empty pages, and those that have gone unused since the last time. */
  private void tidy() {
    askedToTidy = false;
    spillAll();
    depot.takeBackUnused(this);
  }

  /** Gives up the empty pages. */
  long shed(long unused) {
    spillAll();
    if (pages.emptyBytes() > 0) {
      depot.takeBackEmpty(this);
    }
    return 0;
  }

  /** Gives up every page, none of which has been used since a tick. */
  long surrender(long since) {
    askedToTidy = false;
    spillAll();
    depot.takeBackAll(this, since);
    return 0;
  }

  /** Becomes the calling thread's, if it is new or its owner has died. Returns 1 if it has. */
  long claim(long unused) {
    if (owner != null && owner.isAlive()) {
      return 0;
    }
    biased = standIn;
    owner = Thread.currentThread();
    return 1;
  }

  // These two need no lock: they are exact if no call is under way.

  long allocations() {
    long allocations = 0;
    for (int sizeClass = 1; sizeClass < granted.length; sizeClass++) {
      allocations += granted[sizeClass] - (stacks[sizeClass] >> COUNTDOWN_SHIFT) - 1;
    }
    return allocations;
  }

  void addTo(Usage total) {
    total.add(allocations(), 0, 0);
    for (int sizeClass = 1; sizeClass < granted.length; sizeClass++) {
      long live = pages.drawn(sizeClass) - count(sizeClass);
      total.add(0, live, live * classes.usable(sizeClass));
    }
  }
}
