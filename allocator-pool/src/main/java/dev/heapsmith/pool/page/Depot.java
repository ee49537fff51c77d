package dev.heapsmith.pool.page;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.block.Space;
import dev.heapsmith.core.block.Usage;
import dev.heapsmith.core.chunk.Growth;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Tenant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Makes and dissolves pages, lends them to caches, and serves from those that no cache has. The
 * heap's lock guards it.
 */
final class Depot {

  /** While this is set, no cache gets a page or its bias. */
  volatile boolean recalling;

  final Space space;

  private final int heapId;
  private final SizeClasses classes;
  private final PageMap map;
  private final PageOwner pages;

  private final LongSupplier bytesInRanges;

  /** The caches that may own pages. */
  @GuardedBy("space.chunks")
  private final Set<Cache> borrowers = new HashSet<>();

  /** Of the slots that came straight from here, and from caches that have given everything back. */
  private long allocations;

  private long peakBytes;
  private int carvesUntilSample;
  private final Shortage shortage = new Shortage();

  // Fields, so that passing pages to and fro makes no garbage.
  private final Consumer<SlotPage> admitFresh = this::admitFresh;
  private final Consumer<SlotPage> admitIfUnused = this::admitIfUnused;

  Depot(int heapId, Space space, SizeClasses classes, PageMap map, LongSupplier bytesInRanges) {
    this.heapId = heapId;
    this.space = space;
    this.classes = classes;
    this.map = map;
    this.bytesInRanges = bytesInRanges;
    pages = new PageOwner(null, classes.count());
  }

  private long tick() {
    return space.chunks.purger.tick();
  }

  /** Tells whether a cache could get a page. With no lock, it is a hint. */
  boolean isLending() {
    return !shortage.lasts() && !recalling;
  }

  /**
   * Takes the lock, and begins a {@link Shortage}. Returns whether there is anything to give up.
   */
  boolean noteShortage() {
    synchronized (space.chunks) {
      space.chunks.enter();
      shortage.begin();
      return hasSomethingToGiveUp();
    }
  }

  @GuardedBy("space.chunks")
  private boolean hasSomethingToGiveUp() {
    return !borrowers.isEmpty() || pages.emptyBytes() > 0 || !pages.inbox.isEmpty();
  }

  @GuardedBy("space.chunks")
  List<Cache> borrowers() {
    return borrowers.isEmpty() ? List.of() : List.copyOf(borrowers);
  }

  // Slots, for callers with no cache.

  /** Returns a live slot, or 0. */
  @GuardedBy("space.chunks")
  long takeSlot(int sizeClass, Growth.Effort effort) {
    return takeSlotOf(openPage(sizeClass, pages, effort));
  }

  /** Like {@link #takeSlot}, given an empty chunk. */
  @GuardedBy("space.chunks")
  long takeSlotIn(HeldChunk empty, int sizeClass) {
    long alignment = classes.pageAlignment(false);
    long room = empty.end() - Alignments.up(empty.start(), alignment);
    long bytes =
        classes.pageBytesWithin(
            sizeClass,
            Math.min(room, classes.pageBytes(sizeClass, pages.ownedBytes(sizeClass), false)));
    return bytes == 0
        ? 0
        : takeSlotOf(carve(sizeClass, space.findIn(empty, bytes, alignment), bytes));
  }

  /** Returns a live slot in a page that compaction keeps, or 0. */
  @GuardedBy("space.chunks")
  long takeKeptSlot(int sizeClass) {
    SlotPage page = pages.first(sizeClass, PageOwner.PARTIAL);
    long bytes =
        classes.pageBytesWithin(
            sizeClass, Math.min(space.largestPlaced(), classes.pageBytes(sizeClass, 0, false)));
    if (page == null && bytes > 0) {
      page =
          carve(
              sizeClass,
              space.findAsPlaced(
                  bytes,
                  classes.pageAlignment(false),
                  classes.stride(sizeClass),
                  Growth.Effort.USUAL),
              bytes);
    }
    return takeSlotOf(page);
  }

  private long takeSlotOf(@Nullable SlotPage page) {
    if (page == null) {
      return 0;
    }
    long address = page.takeSlot();
    page.setMark(address, Marks.live(address));
    pages.noteDrawn(page, 1);
    allocations++;
    shortage.noteServed();
    return address;
  }

  /** Takes the lock, and frees a slot. Returns false unless it is a live one of the depot's. */
  boolean freeSlot(SlotPage page, long address) {
    synchronized (space.chunks) {
      space.chunks.enter();
      if (page.owner != pages || !Marks.isLive(page.markAt(address))) {
        return false;
      }
      space.chunks.begin();
      page.setMark(address, Marks.FREE);
      page.giveSlot(page.slotAt(address));
      pages.noteDrawn(page, -1);
      noteFree(page, tick());
      if (page.draining && page.isEmpty() && !page.purging) {
        dissolve(page);
      }
      space.chunks.end();
      return true;
    }
  }

  // Pages.

  @GuardedBy("space.chunks")
  private @Nullable SlotPage openPage(int sizeClass, PageOwner owner, Growth.Effort effort) {
    pages.collect(sizeClass);
    SlotPage page = pages.openPage(sizeClass);
    if (page != null) {
      page.draining = false;
      return page;
    }

    int threads = borrowers.size() + (owner == pages || owner.ownsPages() ? 0 : 1);
    boolean shared = threads > 1 && effort == Growth.Effort.USUAL;
    long bytes = classes.pageBytes(sizeClass, owner.ownedBytes(sizeClass), shared);
    long start =
        space.find(bytes, classes.pageAlignment(shared), classes.stride(sizeClass), effort);
    // Rather a smaller page than a larger heap.
    while (start == 0
        && (bytes = classes.pageBytesWithin(sizeClass, Math.min(bytes - 1, space.largestPlaced())))
            > 0) {
      start = space.find(bytes, classes.pageAlignment(false), classes.stride(sizeClass), effort);
    }
    return carve(sizeClass, start, bytes);
  }

  // The page is in its chunk before its range is in the ledger, or that would pass for a block.
  @GuardedBy("space.chunks")
  private @Nullable SlotPage carve(int sizeClass, long start, long bytes) {
    if (start == 0) {
      return null;
    }
    HeldChunk chunk = requireNonNull(space.chunks.find(start));
    SlotPage page =
        new SlotPage(
            chunk, start, bytes, sizeClass, classes.stride(sizeClass), classes.usable(sizeClass));
    setRun(page, page);
    space.occupy(chunk, start, bytes);
    page.setCells(Marks.HEAP, heapId, page.usable);
    page.freeSince = tick();
    pages.adopt(page);
    map.noteCarved(page);
    samplePeak();
    return page;
  }

  private void setRun(SlotPage page, @Nullable SlotPage run) {
    long origin = Alignments.down(page.chunk.start(), classes.pageAlignment(false));
    page.chunk.setRun(origin, page.start(), page.lastSlot(), run);
  }

  private void dissolve(SlotPage page) {
    synchronized (space.chunks) {
      pages.disown(page);
      space.vacate(page.chunk, page.start(), page.bytes(), page.freeSince);
      page.dissolve();
      setRun(page, null);
      map.noteDissolved(page);
    }
  }

  /** Takes the lock, and dissolves the empty pages that a need calls for. */
  void dissolveEmpty(Tenant.Need need) {
    synchronized (space.chunks) {
      space.chunks.enter();
      space.chunks.begin();
      pages.collect();
      if (pages.emptyBytes() > 0) {
        pages.forEach(
            PageOwner.EMPTY,
            page -> {
              if (need != Tenant.Need.TIME || space.chunks.purger.isOverdue(page.freeSince)) {
                dissolve(page);
              }
            });
      }
      space.chunks.end();
    }
  }

  // Lending. These take the lock, and the caller has the cache's.

  /** Gives a cache a page with a free slot, or returns null. */
  @Nullable SlotPage lendOpenPage(int sizeClass, Cache cache) {
    synchronized (space.chunks) {
      space.chunks.enter();
      space.chunks.begin();
      SlotPage page = isLending() ? openPage(sizeClass, cache.pages, Growth.Effort.USUAL) : null;
      if (page != null) {
        handTo(cache, page);
      }
      space.chunks.end();
      return page;
    }
  }

  /** Gives a cache a given page, if it can be spared. */
  void lend(SlotPage page, Cache cache) {
    synchronized (space.chunks) {
      space.chunks.enter();
      if (isLending() && page.owner == pages && !page.draining && !page.purging) {
        space.chunks.begin();
        handTo(cache, page);
        space.chunks.end();
      }
    }
  }

  @GuardedBy("space.chunks")
  private void handTo(Cache cache, SlotPage page) {
    if (!cache.pages.ownsPages()) {
      borrowers.add(cache);
    }
    pages.disown(page);
    page.used = true;
    cache.pages.adopt(page);
  }

  void takeBackEmpty(Cache cache) {
    synchronized (space.chunks) {
      space.chunks.mend();
      space.chunks.begin();
      cache.pages.forEach(PageOwner.EMPTY, admitFresh);
      space.chunks.end();
    }
  }

  void takeBackUnused(Cache cache) {
    synchronized (space.chunks) {
      space.chunks.mend();
      space.chunks.begin();
      cache.pages.forEach(PageOwner.EMPTY, admitIfUnused);
      cache.pages.forEach(PageOwner.PARTIAL, admitIfUnused);
      space.chunks.end();
    }
  }

  private void admitFresh(SlotPage page) {
    admit(page, tick());
  }

  private void admitIfUnused(SlotPage page) {
    if (!page.used) {
      admit(page, tick() - 1);
    }
    page.used = false;
  }

  void takeBackAll(Cache cache, long since) {
    synchronized (space.chunks) {
      space.chunks.mend();
      space.chunks.begin();
      cache.pages.forEach(page -> admit(page, since));
      forget(cache);
      space.chunks.end();
    }
  }

  /** Takes the pages of a cache whose own records cannot be trusted. */
  void salvage(Cache cache) {
    synchronized (space.chunks) {
      space.chunks.needsRepair = true;
      for (SlotPage page : space.chunks.isClosed() ? List.<SlotPage>of() : allPages()) {
        if (page.owner == cache.pages) {
          page.owner = pages;
        }
      }
      forget(cache);
      space.chunks.mend();
    }
  }

  @GuardedBy("space.chunks")
  private void forget(Cache cache) {
    long made = cache.allocations();
    cache.clear();
    allocations += made;
    borrowers.remove(cache);
  }

  private void admit(SlotPage page, long since) {
    requireNonNull(page.owner).disown(page);
    pages.adopt(page);
    if (page.available > 0) {
      noteFree(page, since);
    }
  }

  private void noteFree(SlotPage page, long since) {
    page.freeSince = since;
    space.chunks.purger.noteFreed(page.chunk, since);
  }

  // The whole.

  @GuardedBy("space.chunks")
  List<SlotPage> allPages() {
    return space.chunks.all().stream()
        .flatMap(chunk -> chunk.runs().stream())
        .map(SlotPage.class::cast)
        .toList();
  }

  /** Ends every page of a closed heap, so that the fast paths find none of its blocks. */
  void dissolveAll() {
    synchronized (space.chunks) {
      allPages().forEach(SlotPage::dissolve);
    }
  }

  /** Refiles a page whose {@link SlotPage#draining} has changed. */
  @GuardedBy("space.chunks")
  void refile(SlotPage page) {
    pages.file(page);
  }

  /** Derives the depot's records from the chunks, the pages' owners and the marks. */
  @GuardedBy("space.chunks")
  void repair() {
    pages.clear();
    for (SlotPage page : allPages()) {
      PageOwner owner = page.owner;
      if (!page.chunk.ledger.startsAt(page.start())
          || (page.start() == page.chunk.holeStart && page.chunk.holeRun == null)) {
        page.dissolve();
        setRun(page, null);
      } else if (owner == null || owner == pages) {
        page.recount();
        page.setCells(Marks.HEAP, heapId, page.usable);
        pages.adopt(page);
      } else {
        // A free from another thread may have been cut short before it had told the owner.
        page.noteAnyRemote();
        owner.inbox.post(page);
      }
    }
  }

  /** Tells whether the records agree, once every page has been recalled. */
  @GuardedBy("space.chunks")
  boolean isSound() {
    long[] drawn = new long[classes.count()];
    Set<SlotPage> listed = new HashSet<>();
    pages.forEach(listed::add);
    for (SlotPage page : allPages()) {
      drawn[page.sizeClass] += page.slots - page.available;
      if (!page.isSound() || !listed.remove(page)) {
        return false;
      }
    }
    return listed.isEmpty()
        && IntStream.range(0, drawn.length)
            .allMatch(sizeClass -> drawn[sizeClass] == pages.drawn(sizeClass));
  }

  /** Returns a page of a class that has a live slot and no free one, or null. */
  @GuardedBy("space.chunks")
  @Nullable SlotPage fullPage(int sizeClass) {
    return pages.first(sizeClass, PageOwner.FULL);
  }

  /** Adds the slots to some counters, and samples the peak of all. */
  @GuardedBy("space.chunks")
  Usage addSlotsTo(Usage total) {
    total.add(allocations, 0, 0);
    for (int sizeClass = 1; sizeClass < classes.count(); sizeClass++) {
      total.add(0, pages.drawn(sizeClass), pages.drawn(sizeClass) * classes.usable(sizeClass));
    }
    pages.addPostedTo(total);
    for (Cache cache : borrowers) {
      cache.addTo(total);
      cache.pages.addPostedTo(total);
    }
    peakBytes = Math.max(peakBytes, total.bytes());
    total.sample(peakBytes);
    return total;
  }

  /** Returns how many slots were ever freed. */
  @GuardedBy("space.chunks")
  long frees() {
    return borrowers.isEmpty() && pages.inbox.isEmpty()
        ? allocations - pages.drawnSlots()
        : addSlotsTo(new Usage()).frees();
  }

  // Reading every cache at every carve would take time in the square of the threads.
  @GuardedBy("space.chunks")
  private void samplePeak() {
    if (--carvesUntilSample < 0) {
      carvesUntilSample = borrowers.size();
      Usage total = new Usage();
      total.add(0, 0, bytesInRanges.getAsLong());
      addSlotsTo(total);
    }
  }
}
