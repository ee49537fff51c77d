package dev.heapsmith.pool.page;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.BlockVisitor;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.block.Effort;
import dev.heapsmith.core.block.Fence;
import dev.heapsmith.core.block.Hole;
import dev.heapsmith.core.block.IdleRule;
import dev.heapsmith.core.block.Ranges;
import dev.heapsmith.core.block.Space;
import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.block.Usage;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.Run;
import dev.heapsmith.core.sync.Headroom;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Makes and dissolves pages, lends them to caches, and serves from those that no cache has. A cache
 * that calls it holds its own lock, and hands in its latest counts.
 *
 * <p>As in {@link Space}, a change that an {@link Error} cuts short leaves {@link #changing} set,
 * and the next caller derives the records anew: from the chunks' runs, the pages' owners and the
 * marks.
 */
final class Depot {
  /** After a refusal, no cache gets a page until this many slots have been served from here. */
  private static final int ALLOCATIONS_TO_RECOVER = 4096;

  private static final long LEAST_SHARE = 256 * 1024;

  private final int heapId;
  private final Memory memory;
  private final Space space;
  private final Ranges ranges;
  private final SizeClasses classes;

  /** By class, one to a bit: each alignment that a slot has asked for. */
  private final AtomicLongArray alignments;

  @GuardedBy("this")
  private final PageOwner pages;

  /** The caches' pages, for each cache that may own any. */
  @GuardedBy("this")
  private final Set<PageOwner> borrowers = new HashSet<>();

  /** The sum of what the borrowers have reported, and of all other slots. */
  @GuardedBy("this")
  private final Usage usage = new Usage();

  @GuardedBy("this")
  private long mostFreesShown;

  /** By class: the blocks less the slots of the pages that this round of compaction keeps. */
  @GuardedBy("this")
  private final long[] homeless;

  @GuardedBy("this")
  private long lastRound;

  @GuardedBy("this")
  private boolean changing;

  @GuardedBy("this")
  private final Thrashing thrashing;

  /** The most live bytes that were reported since {@link #thrashing} began to count. */
  @GuardedBy("this")
  private long recentPeakBytes;

  /** While this is set, no cache gets a page or its bias. */
  private volatile boolean flushing;

  /**
   * Above 0 in a heap that lives at its limit, so that its next refusal has no cache to drain. Read
   * with no lock, it is a hint.
   */
  private int allocationsToRecover;

  /**
   * Set, with no call, by a thread whose free was cut short before it had told the page's owner.
   */
  volatile boolean mayHaveLostAFree;

  Depot(int heapId, Memory memory, Space space, Ranges ranges, SizeClasses classes) {
    this.ranges = ranges;
    this.heapId = heapId;
    this.memory = memory;
    this.space = space;
    this.classes = classes;
    alignments = new AtomicLongArray(classes.count());
    homeless = new long[classes.count()];
    thrashing = new Thrashing(classes.count());
    pages = new PageOwner(null, 0, classes.count());
  }

  @GuardedBy("this")
  private void beginChange() {
    repairIfNeeded();
    changing = true;
  }

  @GuardedBy("this")
  private void endChange() {
    changing = false;
  }

  @GuardedBy("this")
  private void repairIfNeeded() {
    if ((!changing && !mayHaveLostAFree) || memory.isClosed()) {
      return;
    }
    Headroom.ensure();
    changing = true;
    mayHaveLostAFree = false;
    pages.clear();
    Usage found = new Usage();
    for (Run run : space.runs()) {
      PageOwner owner = run instanceof SlotPage page ? page.owner : null;
      if (owner == null) {
        dissolve(run, memory.tick());
      } else if (run instanceof SlotPage page && owner == pages) {
        page.recount();
        pages.adopt(page);
        found.add(0, page.taken(), page.taken() * page.usable);
      } else if (run instanceof SlotPage page) {
        page.noteAnyRemote();
        owner.post(page);
      }
    }
    borrowers.forEach(borrower -> found.add(borrower.reported, 1));
    // Blocks that a damaged cache never reported are allocations too, or the frees would fall.
    long more = found.blocks() - usage.blocks();
    usage.add(Math.max(0, more), more, found.bytes() - usage.bytes());
    endChange();
  }

  /** Takes note of a request, before it is served. */
  void noteAlignment(int sizeClass, long alignment) {
    if ((alignments.get(sizeClass) & alignment) == 0) {
      alignments.accumulateAndGet(sizeClass, alignment, (a, b) -> a | b);
    }
  }

  /** Returns an alignment that is at least the one which a live slot asked for. */
  long alignmentOf(SlotPage page, long address) {
    return Space.alignmentAmong(alignments.get(page.sizeClass) | classes.alignment(), address);
  }

  boolean isFlushing() {
    return flushing;
  }

  void setFlushing(boolean flushing) {
    this.flushing = flushing;
  }

  /** Tells whether a cache could get a page. */
  boolean isLending() {
    return allocationsToRecover == 0 && !flushing && !memory.isAboveLimit();
  }

  /**
   * Returns each cache's share of the idle memory that the heap may have. With no lock, it is a
   * hint.
   */
  @SuppressWarnings("GuardedBy")
  long idleShare() {
    return Math.max(LEAST_SHARE, space.idleAllowance() / Math.max(1, borrowers.size()));
  }

  /** Stops lending for a while. Returns whether any cache has pages. */
  synchronized boolean beginShortage() {
    allocationsToRecover = ALLOCATIONS_TO_RECOVER;
    return !borrowers.isEmpty();
  }

  /** Returns the caches that may own pages. */
  synchronized List<ThreadCache> borrowers() {
    return borrowers.isEmpty()
        ? List.of()
        : borrowers.stream().map(owner -> requireNonNull(owner.cache)).toList();
  }

  // Slots, for callers with no cache.

  /** Returns a live slot from the chunks that the heap holds, or 0. */
  synchronized long takeSlot(int sizeClass, Effort effort) {
    memory.checkCallable();
    beginChange();
    SlotPage page = openPage(sizeClass, pages, effort);
    long address = 0;
    if (page != null) {
      address = page.takeSlot();
      page.setMark(address, Marks.live(address));
      pages.noteTaken(page, 1);
      usage.allocated(page.usable);
      allocationsToRecover = Math.max(0, allocationsToRecover - 1);
    }
    endChange();
    return address;
  }

  /** Frees a slot. Returns false unless it is a live one of the depot's. */
  synchronized boolean freeSlot(SlotPage page, long address) {
    beginChange();
    boolean isOurs = page.owner == pages && Marks.isLive(page.markAt(address));
    if (isOurs) {
      page.setMark(address, Marks.FREE);
      page.giveSlot(page.slotAt(address));
      pages.noteTaken(page, -1);
      usage.freed(page.usable);
      noteFree(page, memory.tick());
      if (page.isEmpty() && !page.purging && (page.draining || memory.isAboveLimit())) {
        pages.disown(page);
        dissolve(page, page.freeSince);
      }
    }
    endChange();
    return isOurs;
  }

  private static void noteFree(SlotPage page, long since) {
    page.freeSince = since;
    page.hasFreshHoles = true;
  }

  // Pages.

  /** Returns a page of the depot's with a free slot, sized for an owner if it is new; or null. */
  @GuardedBy("this")
  private @Nullable SlotPage openPage(int sizeClass, PageOwner owner, Effort effort) {
    collect(sizeClass);
    SlotPage page =
        pages.openPage(sizeClass, effort == Effort.COMPACTING ? PageOwner.SPARSE : PageOwner.EMPTY);
    if (page != null) {
      page.draining = false;
      return page;
    }
    // While it lends, a page that the depot makes for itself may go to any thread later.
    boolean isNewThread = owner == pages ? isLending() : !owner.ownsPages();
    int threads = borrowers.size() + (isNewThread ? 1 : 0);
    boolean shared = threads > 1 && effort == Effort.USUAL;
    long wanted =
        classes.pageBytes(
            sizeClass, effort == Effort.COMPACTING ? 0 : owner.ownedBytes(sizeClass), shared);
    Run run =
        space.takeRun(wanted, classes.stride(sizeClass), classes.pageAlignment(shared), effort);
    // Rather a smaller page than a larger heap.
    for (long bytes = wanted;
        run == null
            && (bytes =
                    classes.pageBytesWithin(sizeClass, Math.min(bytes - 1, space.largestFree())))
                > 0; ) {
      run = space.takeRun(bytes, classes.stride(sizeClass), classes.pageAlignment(false), effort);
    }
    run = run != null ? run : space.takeRunInIdleChunk(wanted, classes.stride(sizeClass), effort);
    return run == null ? null : carve(sizeClass, run);
  }

  @GuardedBy("this")
  private SlotPage carve(int sizeClass, Run run) {
    SlotPage page =
        new SlotPage(run, sizeClass, classes.stride(sizeClass), classes.usable(sizeClass));
    page.publish(heapId);
    thrashing.noteCarved(sizeClass, page.bytes);
    page.freeSince = memory.tick();
    pages.adopt(page);
    return page;
  }

  /** Frees a run that is on no list. */
  @GuardedBy("this")
  private void dissolve(Run run, long unusedSince) {
    if (run instanceof SlotPage page) {
      page.dissolve();
      thrashing.noteDissolved(page.sizeClass, page.bytes);
    }
    space.freeRun(run, unusedSince);
  }

  @GuardedBy("this")
  private void collect(int sizeClass) {
    int slots = pages.collect(sizeClass);
    usage.add(0, -slots, -slots * classes.usable(sizeClass));
  }

  /** See {@link Thrashing#takeShortfall}. */
  synchronized long takeShortfall() {
    long shortfall = thrashing.takeShortfall(memory.reservedBytes());
    if (shortfall > 0) {
      // The idle rule samples the live bytes when room runs out, which may be long before their
      // peak.
      space.notePeak(recentPeakBytes);
      recentPeakBytes = 0;
    }
    return shortfall;
  }

  /** Pages that go for lack of use, or of memory, are no sign of thrashing. */
  synchronized void forgetThrashing() {
    thrashing.clear();
    recentPeakBytes = 0;
  }

  /** Dissolves the empty pages; with {@code onlyOverdue}, those unused for the purge delay. */
  synchronized void dissolveEmpty(boolean onlyOverdue) {
    memory.checkCallable();
    beginChange();
    for (int sizeClass = 1; sizeClass < classes.count() && pages.hasPosts(); sizeClass++) {
      collect(sizeClass);
    }
    for (SlotPage page = pages.emptyBytes() == 0 ? null : pages.firstOf(PageOwner.UNUSED), next;
        page != null;
        page = next) {
      next = pages.nextOf(PageOwner.UNUSED, page);
      if (!onlyOverdue || memory.isOverdue(page.freeSince)) {
        pages.disown(page);
        dissolve(page, page.freeSince);
      }
    }
    endChange();
  }

  /**
   * Turns sparse pages into ranges while the {@link IdleRule} is broken, so that their free memory
   * can serve any size. The largest slots go first, as they leave the widest gaps for the least
   * work.
   *
   * @param mostSlots bounds the work
   */
  synchronized void splitSparse(long mostSlots) {
    Headroom.ensure();
    beginChange();
    long left = mostSlots;
    for (int sizeClass = classes.count() - 1; sizeClass > 0; sizeClass--) {
      for (SlotPage page;
          left > 0
              && (page = pages.first(sizeClass, PageOwner.SPARSE)) != null
              && space.excessInRuns() > 0;
          left -= page.slots) {
        split(page);
      }
    }
    endChange();
  }

  @GuardedBy("this")
  private void split(SlotPage page) {
    long[] survivors = new long[page.taken()];
    space.prepareToSplit(page);
    pages.disown(page);
    int count = page.split(survivors);
    usage.add(-count, -survivors.length, -survivors.length * page.usable);
    space.split(page, survivors, count, page.stride, alignments.get(page.sizeClass));
  }

  /**
   * Splits a page that has a free slot of some bytes or more, to make a gap. Returns whether there
   * was one.
   */
  synchronized boolean splitForGap(long bytes) {
    Headroom.ensure();
    beginChange();
    SlotPage page = null;
    for (int sizeClass = classes.count() - 1;
        page == null && sizeClass > 0 && classes.stride(sizeClass) >= bytes;
        sizeClass--) {
      page = pages.openPage(sizeClass, PageOwner.SPARSE);
    }
    if (page != null) {
      split(page);
    }
    endChange();
    return page != null;
  }

  /** Returns once a page that is being split has been. */
  synchronized void awaitSplit() {
    repairIfNeeded();
  }

  // Lending.

  /** Records a cache's latest counts. */
  synchronized void report(PageOwner owner, Usage counts) {
    beginChange();
    book(owner, counts);
    endChange();
  }

  @GuardedBy("this")
  private void book(PageOwner owner, Usage counts) {
    usage.add(owner.reported, -1);
    usage.add(counts, 1);
    owner.reported.clear();
    owner.reported.add(counts, 1);
    usage.sample(usage.bytes() + space.usedBytes());
    recentPeakBytes = Math.max(recentPeakBytes, usage.bytes() + space.usedBytes());
  }

  /** Gives a cache a page with a free slot, if there is room for one. */
  synchronized void lendOpenPage(int sizeClass, PageOwner owner, Usage counts) {
    memory.checkCallable();
    beginChange();
    book(owner, counts);
    SlotPage page = isLending() ? openPage(sizeClass, owner, Effort.USUAL) : null;
    if (page != null) {
      lend(page, owner);
    }
    endChange();
  }

  /** Gives a cache a given page, if it can be spared. */
  synchronized void lend(SlotPage page, PageOwner owner, Usage counts) {
    beginChange();
    book(owner, counts);
    if (isLending() && page.owner == pages && !page.draining && !page.purging) {
      lend(page, owner);
    }
    endChange();
  }

  @GuardedBy("this")
  private void lend(SlotPage page, PageOwner owner) {
    if (!owner.ownsPages()) {
      borrowers.add(owner);
    }
    page.used = true;
    handOver(page, pages, owner);
  }

  /** Moves a page with its share of the counts. On the way its remote frees are collected. */
  @GuardedBy("this")
  private void handOver(SlotPage page, PageOwner from, PageOwner to) {
    long before = page.taken();
    from.disown(page);
    to.adopt(page);
    from.reported.add(0, -before, -before * page.usable);
    to.reported.add(0, page.taken(), page.taken() * page.usable);
    usage.add(0, page.taken() - before, (page.taken() - before) * page.usable);
  }

  /**
   * Takes a cache's pages of some kinds, unless it has used them since this last looked.
   *
   * @param kinds one to a bit
   */
  synchronized void takeBack(
      PageOwner owner, Usage counts, int kinds, boolean evenIfUsed, long unusedSince) {
    beginChange();
    book(owner, counts);
    for (SlotPage page = owner.firstOf(kinds), next; page != null; page = next) {
      next = owner.nextOf(kinds, page);
      if (evenIfUsed || !page.used) {
        handOver(page, owner, pages);
        noteFree(page, unusedSince);
      }
      page.used = false;
    }
    endChange();
  }

  /** Takes the pages of a cache whose own records cannot be trusted. */
  synchronized void salvage(PageOwner owner) {
    changing = true;
    for (SlotPage page : allPages()) {
      if (page.owner == owner) {
        page.owner = pages;
      }
    }
    forget(owner);
    repairIfNeeded();
  }

  /** Lets go of a cache that has no page left. Its counts so far stay in the sum. */
  synchronized void forget(PageOwner owner) {
    owner.clear();
    borrowers.remove(owner);
  }

  // Purging.

  /**
   * Returns the pages with holes to purge; with {@code onlyOverdue}, those unused for the purge
   * delay.
   */
  synchronized List<SlotPage> pagesToPurge(boolean onlyOverdue) {
    repairIfNeeded();
    return pages.all(PageOwner.IN_USE).stream()
        .filter(
            page ->
                page.hasFreshHoles
                    && memory.mayPurge(page.chunk)
                    && (!onlyOverdue || memory.isOverdue(page.freeSince)))
        .toList();
  }

  /** Returns a page's holes. If there are any, it gives no slot until {@link #reopen}. */
  synchronized List<Hole> claimHoles(SlotPage page) {
    beginChange();
    List<Hole> holes = page.owner == pages && !page.purging ? page.holes() : List.of();
    page.hasFreshHoles = false;
    if (!holes.isEmpty()) {
      page.purging = true;
      pages.file(page);
    }
    endChange();
    return holes;
  }

  synchronized void reopen(SlotPage page) {
    page.purging = false;
    beginChange();
    if (page.owner == pages) {
      pages.file(page);
    }
    endChange();
  }

  // The whole. The caches have been flushed, but for the counters.

  List<SlotPage> allPages() {
    return space.runs().stream()
        .filter(SlotPage.class::isInstance)
        .map(SlotPage.class::cast)
        .toList();
  }

  /** Keeps, of each class, the pages of the worthiest chunks that could hold all its blocks. */
  synchronized void planCompaction(long address, long round, boolean stays) {
    dissolveEmpty(false);
    List<SlotPage> byWorth =
        ranges.draining().plan(address, round, stays).stream()
            .flatMap(chunk -> chunk.runs().stream())
            .map(SlotPage.class::cast)
            .toList();
    beginChange();
    if (round != lastRound) {
      lastRound = round;
      Arrays.fill(homeless, 0);
    }
    for (SlotPage page : byWorth) {
      homeless[page.sizeClass] += page.taken();
    }
    for (SlotPage page : byWorth) {
      page.draining =
          (homeless[page.sizeClass] <= 0 || !page.chunk.isPlaced())
              && !(stays && page.covers(address));
      homeless[page.sizeClass] -= page.draining ? 0 : page.slots;
      pages.file(page);
    }
    endChange();
  }

  /** Returns a page of a class with no free slot, or null. */
  synchronized @Nullable SlotPage fullPage(int sizeClass) {
    repairIfNeeded();
    return pages.first(sizeClass, PageOwner.FULL);
  }

  /** Fences some spans, having made ranges of the slots in them. */
  synchronized Fence fence(List<Span> spans) {
    dissolveEmpty(false);
    beginChange();
    for (Span span : spans) {
      // Pages start at multiples of a cell.
      for (long at = span.start(); at < span.end(); at = Alignments.up(at + 1, Run.CELL)) {
        SlotPage page = SlotPage.find(memory, at);
        if (page != null && !page.purging) {
          split(page);
        }
      }
    }
    endChange();
    return ranges.fence(spans);
  }

  synchronized void walk(BlockVisitor visitor) {
    dissolveEmpty(true);
    space.walk(
        new BlockVisitor() {
          @Override
          public void chunk(long address, long size) {
            visitor.chunk(address, size);
          }

          @Override
          public void block(long address, long size, boolean used) {
            SlotPage page = used ? SlotPage.find(memory, address) : null;
            if (page != null) {
              page.walk(visitor);
            } else {
              visitor.block(address, size, used);
            }
          }
        });
  }

  synchronized void verify() {
    dissolveEmpty(true);
    space.verify();
    Set<SlotPage> listed = new HashSet<>(pages.all(PageOwner.ANY));
    long[] taken = new long[classes.count()];
    boolean sound = true;
    for (SlotPage page : allPages()) {
      taken[page.sizeClass] += page.taken();
      sound &= page.isSound() && listed.remove(page);
    }
    for (int sizeClass = 1; sizeClass < taken.length; sizeClass++) {
      sound &= taken[sizeClass] == pages.taken(sizeClass);
    }
    if (!sound || !listed.isEmpty() || LongStream.of(taken).sum() != usage.blocks()) {
      throw new HeapCorruptedException(
          memory + " is corrupted: its pages disagree with their slots");
    }
  }

  /** Closes the heap, and ends every page, so that the fast paths find none of its blocks. */
  synchronized void close() {
    if (!memory.isClosed()) {
      dissolveEmpty(true);
      List<SlotPage> all = allPages();
      space.close();
      all.forEach(SlotPage::dissolve);
    }
  }

  /**
   * Returns the counters of all blocks, slots and ranges, as the caches have last reported them.
   */
  synchronized Usage usage() {
    repairIfNeeded();
    Usage total = usage.copy();
    pages.subtractPosted(total);
    for (PageOwner borrower : borrowers) {
      borrower.subtractPosted(total);
    }
    // A remote free is missed while its page's owner collects it, and one may be seen before its
    // block's allocation has been reported. Neither may make the count of frees fall.
    mostFreesShown = Math.max(mostFreesShown, Math.min(total.frees(), total.allocations()));
    total.add(0, total.frees() - mostFreesShown, Math.max(0, -total.bytes()));
    space.setLiveInRuns(total.bytes());
    Usage ranges = space.usage();
    total.add(ranges, 1);
    usage.sample(Math.max(total.bytes(), ranges.peakBytes()));
    total.sample(usage.peakBytes());
    return total;
  }
}
