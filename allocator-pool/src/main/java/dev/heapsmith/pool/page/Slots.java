package dev.heapsmith.pool.page;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.BlockVisitor;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapStats;
import dev.heapsmith.SizeClassUsage;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.Placement;
import dev.heapsmith.core.block.Blocks;
import dev.heapsmith.core.block.Effort;
import dev.heapsmith.core.block.Fence;
import dev.heapsmith.core.block.Hole;
import dev.heapsmith.core.block.IdleRule;
import dev.heapsmith.core.block.Ranges;
import dev.heapsmith.core.block.Space;
import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.block.Usage;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.Reclaimable;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.chunk.Search;
import dev.heapsmith.core.monitor.Profiler;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Routes each call that the fast paths leave: to a cache, to a page's owner, to the depot, or down
 * to the ranges. This class holds no lock.
 */
final class Slots implements Blocks, Reclaimable {
  /** About a millisecond of work, for a request that can also be served by growing. */
  private static final long MOST_SLOTS_SPLIT = 64 * 1024;

  /** A page for each size that is asked for only a few times would be a fifth of a small heap. */
  private static final int REQUESTS_BEFORE_PAGES = 1024;

  /** Blocks up to this size are seldom few. */
  private static final int ALWAYS_IN_PAGES = 256;

  /**
   * A large request may take a free slot of this many classes above its own: half as large again.
   */
  private static final int CLASSES_ABOVE = 2;

  /** A block creeps if it grows by no more than this fraction, the step between two classes. */
  private static final int CREEP_DIVISOR = 8;

  final int heapId = Marks.newId();

  private final Memory memory;
  private final Space space;
  private final Ranges ranges;
  private final Profiler profiler;
  private final SizeClasses classes;
  private final Depot depot;
  private final ThreadCaches caches;
  private final CacheFlusher flusher;

  /** By class, until it gets pages. A lost count only delays. */
  private final int[] requests;

  /**
   * Whether any block has asked for more than the natural alignment. It is set before that block
   * exists.
   */
  private boolean hasAlignedBlocks;

  /** Whether it has taken over blocks, in whose gaps even a pool must make ranges. */
  private boolean hasAdopted;

  Slots(Memory memory, Placement.Factory strategy, SizeClasses classes, Profiler profiler) {
    this.memory = memory;
    this.classes = classes;
    this.profiler = profiler;
    requests = new int[classes.count()];
    space = new Space(memory, strategy, 0, classes.pageAlignment(false));
    ranges = new Ranges(memory, space, profiler);
    depot = new Depot(heapId, memory, space, ranges, classes);
    caches =
        new ThreadCaches(carrier -> new ThreadCache(carrier, classes, memory, depot, profiler));
    flusher = new CacheFlusher(memory, caches, depot);
    memory.addLayer(this);
  }

  @Nullable ThreadCache[] cacheTable() {
    return caches.table();
  }

  boolean hasAlignedBlocks() {
    return hasAlignedBlocks;
  }

  /** Tells whether the heap has run short lately, so that a request may well be refused. */
  boolean isShort() {
    return !depot.isLending();
  }

  @Override
  public long take(long size, long alignment) {
    memory.checkCallable();
    int sizeClass = classes.classOf(size, alignment);
    if (classes.offersRanges() && (sizeClass == SizeClasses.NONE || !usesPages(sizeClass))) {
      return ranges.take(size, alignment);
    } else if (sizeClass == SizeClasses.NONE) {
      throw new Refusal(
          AllocationFailure.Reason.TOO_LARGE,
          alignment,
          "its blocks have " + classes.usable(1) + " bytes, aligned to " + classes.alignment());
    }
    if (alignment > classes.alignment()) {
      hasAlignedBlocks = true;
      depot.noteAlignment(sizeClass, alignment);
    }
    ranges.releaseExcessIfDue();
    long address = takeHeld(sizeClass, alignment, Effort.USUAL, false);
    return address != 0 ? address : search(size, sizeClass, alignment);
  }

  // A stack of large slots is short, and a new page for it costs much memory. So the next few
  // classes are tried too.
  private long takeCached(ThreadCache cache, int sizeClass, long alignment) {
    long address = 0;
    if (classes.stride(sizeClass) > SizeClasses.TABLE_LIMIT && alignment <= classes.alignment()) {
      int last = Math.min(sizeClass + CLASSES_ABOVE, classes.count() - 1);
      for (int tried = sizeClass; address == 0 && tried <= last; tried++) {
        address = cache.tryAllocate(tried);
      }
    }
    return address != 0 ? address : cache.allocate(sizeClass);
  }

  private boolean usesPages(int sizeClass) {
    long stride = classes.stride(sizeClass);
    // Large slots are rounded coarsely, which counts towards the limit though it is not resident.
    // And a full stack of them must fit in a thread's share of the idle memory.
    if (stride > SizeClasses.TABLE_LIMIT
        && (!memory.isFarFromLimit() || stride * ThreadCache.MIN_DEPTH > depot.idleShare())) {
      return false;
    }
    return stride <= ALWAYS_IN_PAGES
        || requests[sizeClass] >= REQUESTS_BEFORE_PAGES
        || ++requests[sizeClass] >= REQUESTS_BEFORE_PAGES;
  }

  private long search(long size, int sizeClass, long alignment) {
    long bytes = Alignments.up(classes.stride(sizeClass), Alignments.GRANULE);
    try (Search search = memory.search(bytes, Math.max(alignment, classes.alignment()))) {
      long address = 0;
      while (address == 0) {
        search.widen();
        address =
            takeHeld(
                sizeClass,
                alignment,
                Effort.of(search),
                search.isLastResort() || search.hasFetched());
        if (address == 0
            && search.isLastResort()
            && classes.offersRanges()
            && ranges.footprint(size) < bytes) {
          // The holes that blocks of this size have left as ranges are smaller than their class.
          address = ranges.takeFromAnyHole(size, alignment);
        }
      }
      return address;
    }
  }

  @Override
  public long takeToGrow(long oldSize, long size, long alignment) {
    // A slot keeps its slack, whereas the gap above a range may go to the next request.
    long room = slotSizeFor(oldSize, size);
    int sizeClass = classes.classOf(room, alignment);
    if (room > size && sizeClass != SizeClasses.NONE && !isShort() && usesPages(sizeClass)) {
      try {
        return take(room, alignment);
      } catch (Refusal noRoomToSpare) {
        // The block does without.
      }
    }
    return size > SizeClasses.TABLE_LIMIT && classes.offersRanges()
        ? ranges.takeToGrow(oldSize, size, alignment)
        : take(size, alignment);
  }

  /**
   * Returns a block in the chunks that the heap holds, or 0. Gaps that are too small for a page may
   * still take one block as a range, which is slower; so only if they are many, or as the last
   * resort.
   */
  private long takeHeld(int sizeClass, long alignment, Effort effort, boolean isLastResort) {
    ThreadCache cache = depot.isLending() ? caches.ownOrNew() : null;
    long address = cache == null ? 0 : takeCached(cache, sizeClass, alignment);
    if (address != 0) {
      return address;
    }
    address = depot.takeSlot(sizeClass, effort);
    if (address == 0
        && (classes.offersRanges() || hasAdopted)
        && (isLastResort || space.hasRoomToSpare())) {
      address =
          space.take(classes.stride(sizeClass), Math.max(alignment, classes.alignment()), effort);
    }
    if (address != 0 && profiler.offer(address, classes.usable(sizeClass))) {
      watch(address);
    }
    return address;
  }

  @Override
  public void watch(long address) {
    SlotPage page = SlotPage.find(memory, address);
    if (page != null) {
      page.compareAndSetMark(address, Marks.live(address), Marks.TRACKED);
    }
  }

  @Override
  public void free(long address) {
    SlotPage page = pageOfLive(address);
    if (page == null || !freeSlot(page, address)) {
      ranges.free(address);
    }
  }

  /** Returns false if the slot has just become a range. */
  private boolean freeSlot(SlotPage page, long address) {
    memory.checkNotWalking();
    int mark = page.markAt(address);
    if (mark == Marks.TRACKED) {
      profiler.forget(address);
    }
    ThreadCache cache = page.cache();
    if ((cache != null
            ? caches.mayFreeInto(cache) && cache.free(page, address)
            : freeAtDepot(page, address))
        || (Marks.isLive(mark) && freeRemotely(page, address, mark))) {
      return true;
    }
    awaitSplitOrThrow(page, address, "another thread has just freed it");
    return false;
  }

  /** Returns the page of a live slot, or null if the address is for the ranges to judge. */
  private @Nullable SlotPage pageOfLive(long address) {
    SlotPage page = SlotPage.find(memory, address);
    if (page == null || (Marks.isLive(page.markAt(address)) && !memory.isClosed())) {
      return page;
    }
    awaitSplitOrThrow(page, address, "it was freed, or is inside a block");
    return null;
  }

  private void awaitSplitOrThrow(SlotPage page, long address, String because) {
    if (!page.isSplit()) {
      throw space.notABlock(address, because);
    }
    depot.awaitSplit();
  }

  // A thread that frees one slot of a page is likely to free more, so its cache takes the page.
  private boolean freeAtDepot(SlotPage page, long address) {
    ThreadCache own = depot.isLending() && !page.draining ? caches.own() : null;
    if (own != null && own.free(page, address)) {
      return true;
    }
    boolean freed = depot.freeSlot(page, address);
    memory.releaseUnwanted();
    return freed;
  }

  private boolean freeRemotely(SlotPage page, long address, int mark) {
    try {
      if (page.compareAndSetMark(address, mark, Marks.REMOTE)) {
        // The owner may have collected the slot and ended the page meanwhile, and then nothing is
        // left to do. But if this is a second free, it may have marked a slot of the page's
        // successor.
        SlotPage current = page.owner != null ? page : SlotPage.find(memory, address);
        if (current != null) {
          current.postRemote(address);
        }
        return true;
      }
      return false;
    } catch (Throwable e) {
      depot.mayHaveLostAFree = true;
      throw e;
    }
  }

  @Override
  public long sizeOf(long address) {
    SlotPage page = pageOfLive(address);
    return page == null ? ranges.sizeOf(address) : page.usable;
  }

  @Override
  public long alignmentOf(long address) {
    SlotPage page = pageOfLive(address);
    return page == null ? ranges.alignmentOf(address) : depot.alignmentOf(page, address);
  }

  @Override
  public long resize(long address, long size, boolean isLastResort) {
    SlotPage page = pageOfLive(address);
    if (page == null) {
      return ranges.resize(address, size, isLastResort);
    }
    boolean stays =
        isLastResort
            || isGoodFit(size, page.usable)
            || classes.classOf(size, alignmentOf(address)) == page.sizeClass;
    return size <= page.usable && stays ? address : 0;
  }

  /**
   * Returns the bytes to ask of a slot for a block that moves. One that grows by more than the
   * slack gets none, as its next growth would not fit anyway. Nor does one that creeps: the steps
   * between classes serve it, and a slot's slack stays resident.
   */
  static long slotSizeFor(long oldSize, long size) {
    long growth = size - oldSize;
    return growth > oldSize / CREEP_DIVISOR && size <= Memory.withSlack(oldSize)
        ? Memory.withSlack(size)
        : size;
  }

  /** Tells whether a slot is worth keeping for a block of a new size that fits. */
  static boolean isGoodFit(long size, long usable) {
    return size > usable / 2;
  }

  @Override
  public void planCompaction(long address, long round, boolean stays) {
    flusher.all(() -> depot.planCompaction(address, round, stays));
  }

  @Override
  public long takeBetter(long address) {
    SlotPage page = SlotPage.find(memory, address);
    if (page == null) {
      return ranges.takeBetter(address);
    }
    long target = page.draining ? depot.takeSlot(page.sizeClass, Effort.COMPACTING) : 0;
    if (page.draining && target == 0) {
      ranges.draining().noteStuck(page.start, page.bytes);
    }
    return target;
  }

  @Override
  public List<Span> roomFor(long size, long alignment) {
    flusher.all(() -> {});
    SlotPage full = depot.fullPage(classes.classOf(size, alignment));
    return full != null
        ? List.of(new Span(full.start, full.start + full.stride))
        : ranges.roomFor(size, alignment);
  }

  @Override
  public long[] blocksIn(List<Span> spans) {
    return LongStream.of(ranges.blocksIn(spans))
        .flatMap(this::blocksOf)
        .filter(block -> Span.anyContains(spans, block))
        .toArray();
  }

  private LongStream blocksOf(long range) {
    SlotPage page = SlotPage.find(memory, range);
    return page == null ? LongStream.of(range) : page.liveSlots();
  }

  @Override
  public @Nullable List<Span> roomToClear(long size, long alignment, NavigableSet<Long> stuck) {
    flusher.all(() -> depot.dissolveEmpty(false));
    return ranges.roomToClear(size, alignment, stuck);
  }

  @Override
  public Fence fence(List<Span> spans) {
    // A pool's slots cannot become ranges, and any that is free serves any request.
    return classes.offersRanges()
        ? flusher.allAndGet(() -> depot.fence(spans))
        : ranges.fence(List.of());
  }

  @Override
  public void lift(Fence fence) {
    ranges.lift(fence);
  }

  @Override
  public long takeElsewhere(long address) {
    int sizeClass = classes.classOf(sizeOf(address), alignmentOf(address));
    long target =
        sizeClass == SizeClasses.NONE
                || alignmentOf(address) > classes.alignment()
                || classes.stride(sizeClass) > SizeClasses.TABLE_LIMIT
            ? 0
            : depot.takeSlot(sizeClass, Effort.COMPACTING);
    target = target != 0 ? target : ranges.takeElsewhere(address);
    // In a full heap whose sizes have shifted, the free bytes lie in the slots of other classes.
    return target == 0 && depot.splitForGap(sizeOf(address))
        ? ranges.takeElsewhere(address)
        : target;
  }

  @Override
  public void adopt(MemorySegment chunk, List<Span> blocks, long alignments) {
    hasAdopted = true;
    ranges.adopt(chunk, blocks, alignments);
  }

  @Override
  public Usage usage() {
    depot.borrowers().forEach(ThreadCache::report);
    return depot.usage();
  }

  @Override
  public void describeFreeSpace(HeapStats.Builder stats) {
    if (classes.offersRanges()) {
      ranges.describeFreeSpace(stats);
      return;
    }
    long stride = classes.stride(1);
    long free =
        Math.max(
            0,
            memory.chunks().stream().mapToLong(chunk -> chunk.size() / stride).sum()
                - depot.usage().blocks());
    stats.free(free, free * stride, free > 0 ? classes.usable(1) : 0);
  }

  List<SizeClassUsage> sizeClasses() {
    Map<Long, SizeClassUsage> bySize = new TreeMap<>();
    for (SlotPage page : depot.allPages()) {
      SizeClassUsage sum =
          bySize.getOrDefault(page.usable, new SizeClassUsage(page.usable, 0, 0, 0));
      long live = page.liveSlots().count();
      bySize.put(
          page.usable,
          new SizeClassUsage(
              page.usable,
              sum.pages() + 1,
              sum.liveSlots() + live,
              sum.idleBytes() + page.bytes - live * page.usable));
    }
    return List.copyOf(bySize.values());
  }

  @Override
  public void walk(BlockVisitor visitor) {
    flusher.all(() -> depot.walk(visitor));
  }

  @Override
  public void verify() {
    flusher.all(depot::verify);
  }

  @Override
  public void close() {
    flusher.all(depot::close);
  }

  @Override
  public void reclaim(Need need) {
    switch (need) {
      case TIME -> flusher.fromIdleThreads();
      case REUSE -> {
        if (isBetterToGrow()) {
          return;
        }
        flusher.fromCallerAndDeadThreads();
      }
      case GROWTH -> {
        // The ranges apply the rule next, to these counts.
        usage();
        return;
      }
      case SHORTAGE -> {
        if (depot.beginShortage()) {
          flusher.all(() -> {});
        }
      }
      case TRIM -> flusher.all(caches::dropUnused);
    }
    depot.dissolveEmpty(need == Need.TIME);
    if ((need == Need.REUSE || need == Need.SHORTAGE) && memory.reservedBytes() > IdleRule.FLOOR) {
      keepToTheIdleRule(need == Need.SHORTAGE);
    }
    if (need == Need.TIME || need == Need.TRIM) {
      depot.pagesToPurge(need == Need.TIME).forEach(this::purgeHoles);
    }
    if (need != Need.REUSE) {
      depot.forgetThrashing();
    }
  }

  /** A heap that thrashes grows and keeps its pages, if the idle rule has room for them all. */
  private boolean isBetterToGrow() {
    long shortfall = depot.takeShortfall();
    if (shortfall == 0) {
      return false;
    }
    usage();
    return space.excessInRuns() + shortfall <= 0;
  }

  private void keepToTheIdleRule(boolean isShort) {
    usage();
    if (isShort) {
      space.forgetPeak();
    }
    if (space.excessInRuns() > 0) {
      flusher.pagesWithRoom();
      depot.dissolveEmpty(false);
      if (classes.offersRanges()) {
        depot.splitSparse(isShort ? Long.MAX_VALUE : MOST_SLOTS_SPLIT);
      }
    }
  }

  private void purgeHoles(SlotPage page) {
    memory.beginPurge();
    List<Hole> holes = List.of();
    try {
      holes = depot.claimHoles(page);
      holes.forEach(hole -> memory.purge(hole.chunk(), hole.start(), hole.size()));
    } finally {
      try {
        if (!holes.isEmpty()) {
          depot.reopen(page);
        }
      } finally {
        memory.endPurge();
      }
    }
  }

  @Override
  public void configure(HeapConfig config) {
    long kept = classes.keptBytes(config);
    ranges.configure(
        config,
        Math.max(kept, config.minSize()),
        classes.alignment(),
        kept > config.minSize()
            ? "reserve " + kept / classes.stride(1) + " blocks"
            : "take its min-size of " + config.minSize() + " bytes");
    classes.configure(config, memory.refreshCapacity());
    // The caches count down to the profiler's next sample, and must start again.
    flusher.all(() -> {});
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
