package dev.heapsmith.core.block;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.BlockVisitor;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.Placement;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.Resizing;
import dev.heapsmith.core.chunk.Run;
import dev.heapsmith.core.sync.Headroom;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The chunks in use: their bitmaps, and the placement that has their free memory. This class owns
 * their lock, and never calls the source.
 *
 * <p>An {@link Error} can end any method anywhere. The JVM then leaves the monitor, and {@link
 * #changing} stays set. That is all it takes: whoever enters next derives every record anew from
 * the bitmaps. So {@link #endChange} is never in a {@code finally}.
 */
public final class Space {

  final Fences fences;
  private final Memory memory;

  /** The alignment that every run has at least. */
  private final long runAlignment;

  @GuardedBy("this")
  private final CheckedPlacement placement;

  @GuardedBy("this")
  private final QuickLists quickLists;

  @GuardedBy("this")
  private final Usage usage = new Usage();

  @GuardedBy("this")
  private final IdleAccount idle;

  /**
   * The blocks whose chunks the source is resizing. The capacity is explicit, as an empty list of
   * default capacity ignores a small {@code ensureCapacity}.
   */
  @GuardedBy("this")
  private final ArrayList<Resizing> resizings = new ArrayList<>(1);

  @GuardedBy("this")
  private boolean changing;

  // Copies of the configuration.
  @GuardedBy("this")
  private boolean largeBlocksGoDirect;

  @GuardedBy("this")
  private boolean usesQuickLists;

  @SuppressWarnings("this-escape")
  public Space(Memory memory, Placement.Factory strategy, int quickListDepth, long runAlignment) {
    this.runAlignment = runAlignment;
    this.memory = memory;
    placement = new CheckedPlacement(memory, strategy);
    quickLists = new QuickLists(quickListDepth);
    idle = new IdleAccount(memory, usage);
    fences = new Fences(memory, this);
  }

  /** Begins every use of the lock that a closed heap, or its visitor, is refused. */
  @GuardedBy("this")
  private void enter() {
    memory.checkCallable();
    repairIfNeeded();
  }

  @GuardedBy("this")
  private void beginChange() {
    enter();
    changing = true;
  }

  @GuardedBy("this")
  private void endChange() {
    changing = false;
  }

  @GuardedBy("this")
  private void repairIfNeeded() {
    if (changing) {
      repair();
    }
  }

  @GuardedBy("this")
  private void repair() {
    Headroom.ensure();
    settleReturnedResizings();
    if (!memory.isClosed()) {
      quickLists.clear();
      fences.clear();
      placement.discard();
      for (HeldChunk chunk : memory.chunksInUse()) {
        chunk.recount();
        placement.noteGapsIn(chunk);
        retireIfEmpty(chunk);
      }
      idle.recount(memory.chunksInUse());
      resizings.forEach(resizing -> idle.add(resizing.chunk));
      Usage found = census();
      usage.add(
          Math.max(0, found.blocks() - usage.blocks()),
          found.blocks() - usage.blocks(),
          found.bytes() - usage.bytes());
    }
    endChange();
  }

  /**
   * Runs one change of {@link Draining} or of {@link Fences} under the lock, with the quick lists
   * empty.
   */
  @CanIgnoreReturnValue
  synchronized <T extends @Nullable Object> T change(Function<CheckedPlacement, T> work) {
    beginChange();
    flushQuickLists();
    T result = work.apply(placement);
    endChange();
    return result;
  }

  // Blocks.

  /** Makes a block in the chunks that the heap holds, or returns 0. */
  public synchronized long take(long bytes, long alignment, Effort asked) {
    // A thread that has cleared room gets it here: its fence is lifted under the same lock.
    Effort effort = fences.liftClaimed() ? Effort.LAST_RESORT : asked;
    beginChange();
    long address =
        alignment == Alignments.GRANULE && effort != Effort.COMPACTING ? quickLists.take(bytes) : 0;
    if (address != 0) {
      placement.chunkAt(address).toggleHidden(address);
    } else {
      boolean wantsOwnChunk =
          largeBlocksGoDirect
              && effort != Effort.LAST_RESORT
              && bytes > memory.largestOrdinaryBlock();
      address = wantsOwnChunk ? 0 : find(bytes, alignment, effort);
      if (address != 0) {
        occupy(placement.checkChoice(address, bytes, alignment), address, bytes, alignment);
      } else {
        address = takeInIdleChunk(bytes, alignment, effort);
      }
    }
    if (address != 0) {
      usage.allocated(bytes);
    }
    endChange();
    return address;
  }

  /** Returns the placement's choice of free bytes, still unchecked, or 0. */
  @GuardedBy("this")
  private long find(long bytes, long alignment, Effort effort) {
    boolean isLastResort = effort == Effort.LAST_RESORT;
    long address = placement.take(bytes, alignment, isLastResort);
    boolean hasMoreChunks = address == 0 && placement.lacksGaps(isLastResort);
    if (address == 0 && effort != Effort.COMPACTING && (hasMoreChunks || quickLists.blocks() > 0)) {
      flushQuickLists();
      if (hasMoreChunks) {
        placement.openAll(isLastResort);
      }
      address = placement.take(bytes, alignment, isLastResort);
    }
    return address;
  }

  @GuardedBy("this")
  private long takeInIdleChunk(long bytes, long alignment, Effort effort) {
    HeldChunk chunk = takeIdle(bytes, alignment, effort);
    if (chunk == null) {
      return 0;
    }
    boolean isLarge = bytes > memory.largestOrdinaryBlock();
    boolean isOwnChunk = chunk.large && isLarge;
    long address =
        isOwnChunk
            ? Alignments.up(chunk.start(), alignment)
            : placement.takeAfterOpening(chunk, bytes, alignment, isLarge);
    placement.noteGapsIn(chunk);
    occupy(requireNonNull(memory.find(address)), address, bytes, alignment);
    retireIfEmpty(chunk);
    return address;
  }

  @GuardedBy("this")
  private @Nullable HeldChunk takeIdle(long block, long alignment, Effort effort) {
    HeldChunk chunk =
        effort == Effort.COMPACTING
            ? null
            : memory.takeIdle(block, alignment, effort == Effort.LAST_RESORT);
    if (chunk != null) {
      idle.add(chunk);
    }
    return chunk;
  }

  @GuardedBy("this")
  private void occupy(HeldChunk chunk, long address, long bytes, long alignment) {
    chunk.add(address, bytes);
    idle.noteUsed(chunk, address, bytes, alignment);
  }

  /** Frees a block. If the placement throws, the block stays. */
  synchronized void free(long address) {
    enter();
    HeldChunk chunk = chunkOfLive(address);
    long bytes = chunk.sizeAt(address);
    // Set only now, or each bad free would be followed by a repair.
    changing = true;
    if (fences.absorb(address)) {
      chunk.toggleHidden(address);
    } else if (usesQuickLists && quickLists.hasRoomFor(bytes) && chunk.isPlaced()) {
      chunk.toggleHidden(address);
      quickLists.add(address, bytes);
    } else {
      placement.give(chunk, address, bytes);
      chunk.remove(address, bytes);
      noteFreed(chunk, bytes, memory.tick());
    }
    usage.freed(bytes);
    endChange();
  }

  @GuardedBy("this")
  private void noteFreed(HeldChunk chunk, long bytes, long since) {
    idle.noteFreed(chunk, bytes, since);
    retireIfEmpty(chunk);
  }

  @GuardedBy("this")
  private void retireIfEmpty(HeldChunk chunk) {
    if (chunk.occupied() == 0) {
      placement.withdraw(chunk);
      idle.remove(chunk);
      memory.retire(chunk);
    }
  }

  @GuardedBy("this")
  private void flushQuickLists() {
    for (long bytes = quickLists.anySize(); bytes > 0; bytes = quickLists.anySize()) {
      freeHidden(quickLists.take(bytes));
    }
  }

  synchronized void freeHidden(long address) {
    HeldChunk chunk = requireNonNull(memory.find(address));
    long bytes = chunk.sizeAt(address);
    // It must stay hidden until it has left the bitmap, and be shown before its chunk can go.
    chunk.remove(address, bytes);
    chunk.toggleHidden(address);
    placement.restore(chunk, address, bytes);
    noteFreed(chunk, bytes, memory.tick());
  }

  /** Makes a hidden range of a gap, until {@link #freeHidden}. A change is under way. */
  synchronized void hideGap(HeldChunk chunk, long address, long bytes) {
    placement.claim(chunk, address, bytes);
    chunk.toggleHidden(address);
    occupy(chunk, address, bytes, 0);
  }

  /**
   * Gives the blocks of the quick lists to the placement, and {@code thoroughly} has that merge all
   * it can.
   */
  synchronized void mergeFreeBlocks(boolean thoroughly) {
    beginChange();
    flushQuickLists();
    if (thoroughly) {
      placement.tell(Placement::compact);
    }
    endChange();
  }

  long sizeOf(long address) {
    HeldChunk chunk = memory.find(address);
    long size = chunk == null || memory.isClosed() ? 0 : chunk.sizeIfUndisturbed(address);
    return size != 0 ? size : sizeUnderLock(address);
  }

  private synchronized long sizeUnderLock(long address) {
    repairIfNeeded();
    return chunkOfLive(address).sizeAt(address);
  }

  @GuardedBy("this")
  private HeldChunk chunkOfLive(long address) {
    HeldChunk chunk = memory.find(address);
    if (chunk == null || memory.isClosed()) {
      throw notABlock(address, "it was freed, or it is not this heap's");
    } else if (!chunk.isBlockAt(address)) {
      throw notABlock(
          address,
          chunk.gapAt(address) > 0 || chunk.isHidden(address)
              ? "the memory there is free; was it freed twice?"
              : "it is inside a block, or was freed");
    }
    return chunk;
  }

  /** Returns the error for an address at which no live block starts, unless the heap is closed. */
  public InvalidBlockException notABlock(long address, String because) {
    memory.checkOpen();
    return new InvalidBlockException(
        "%s has no live block at 0x%x: %s".formatted(memory, address, because));
  }

  /**
   * Needs no lock: a chunk notes a block's alignment before the block is handed out or, for a slot,
   * before its page is split into ranges.
   */
  long alignmentOf(long address) {
    // The caller may just have read that another thread has split the page.
    VarHandle.acquireFence();

    HeldChunk chunk = memory.find(address);
    return alignmentAmong(Alignments.GRANULE | (chunk == null ? 0 : chunk.alignments()), address);
  }

  /**
   * Returns the largest of some alignments, given as their bitwise OR, that an address has. The
   * block there asked for no more, so no block need store its own.
   */
  public static long alignmentAmong(long alignments, long address) {
    return Math.max(1, Long.highestOneBit(alignments & (address ^ (address - 1))));
  }

  /** See {@link Blocks#adopt}. */
  synchronized void adopt(MemorySegment held, List<Span> blocks, long alignments) {
    beginChange();
    HeldChunk chunk = memory.adopt(held, blocks.size() == 1);
    for (Span block : blocks) {
      occupy(chunk, block.start(), block.end() - block.start(), alignments);
      usage.allocated(block.end() - block.start());
    }
    placement.open(chunk);
    retireIfEmpty(chunk);
    endChange();
  }

  // Resizing.

  private static boolean isAloneIn(HeldChunk chunk, long address) {
    return address == chunk.start() && chunk.sizeAt(address) == chunk.occupied();
  }

  /**
   * Moves a block's end, if it shrinks or the gap above is wide enough. Unless {@code
   * isLastResort}, a block does not shrink to half of a chunk of its own: to copy it frees the
   * whole chunk.
   */
  synchronized boolean resize(long address, long bytes, boolean isLastResort) {
    enter();
    HeldChunk chunk = chunkOfLive(address);
    long oldBytes = chunk.sizeAt(address);
    long end = address + oldBytes;
    if (!isLastResort
        && bytes < oldBytes
        && bytes <= chunk.size() / 2
        && chunk.wasMadeFor(oldBytes)
        && chunk.occupied() == oldBytes) {
      return false;
    }
    changing = true;
    // The neighbour in the way may be only a freed block on a quick list.
    if (bytes > oldBytes && chunk.isHidden(end + chunk.gapAt(end))) {
      flushQuickLists();
    }
    boolean fits = bytes <= oldBytes || chunk.gapAt(end) >= bytes - oldBytes;
    if (bytes < oldBytes) {
      chunk.resize(address, oldBytes, bytes);
      placement.restore(chunk, address + bytes, oldBytes - bytes);
      noteFreed(chunk, oldBytes - bytes, memory.tick());
      placement.noteGapsIn(chunk);
    } else if (bytes > oldBytes && fits) {
      placement.claim(chunk, end, bytes - oldBytes);
      chunk.resize(address, oldBytes, bytes);
      idle.noteUsed(chunk, end, bytes - oldBytes, 0);
    }
    usage.resized(fits ? bytes - oldBytes : 0);
    endChange();
    return fits;
  }

  /**
   * Prepares to have the source resize a block's chunk, or returns null. {@link #settleResizings}
   * follows.
   */
  synchronized @Nullable Resizing beginResize(long address, long bytes, boolean isLastResort) {
    enter();
    HeldChunk chunk = chunkOfLive(address);
    if (!isAloneIn(chunk, address)) {
      return null;
    }
    changing = true;
    // No other block may enter the chunk while the source has it.
    placement.withdraw(chunk);
    placement.noteGapsIn(chunk);
    // The add below must not run out of Java heap, as the chunk has left the map by then.
    resizings.ensureCapacity(resizings.size() + 1);
    Resizing resizing = memory.beginResize(chunk, bytes, alignmentOf(address), isLastResort);
    if (resizing != null) {
      resizings.add(resizing);
    }
    endChange();
    return resizing;
  }

  /** Records the source's answers. A repair that is due stays due, for the next caller. */
  synchronized void settleResizings() {
    boolean needsRepair = changing;
    changing = true;
    settleReturnedResizings();
    changing = needsRepair;
  }

  @GuardedBy("this")
  private void settleReturnedResizings() {
    for (int i = resizings.size() - 1; i >= 0; i--) {
      if (resizings.get(i).hasReturned()) {
        HeldChunk before = resizings.get(i).chunk;
        HeldChunk now = resizings.get(i).settle();
        resizings.remove(i);
        placement.noteGapsIn(now);
        idle.remove(before);
        idle.add(now);
        // A block that has moved counts as one allocation and one free.
        usage.add(now.start() == before.start() ? 0 : 1, 0, 0);
        usage.resized(now.occupied() - before.occupied());
      }
    }
  }

  // Runs.

  /** Makes a run for slots of a size in the chunks in use, or returns null. */
  public synchronized @Nullable Run takeRun(long bytes, long slot, long alignment, Effort effort) {
    beginChange();
    long address = find(bytes, alignment, effort);
    Run run =
        address == 0
            ? null
            : occupyRun(placement.checkChoice(address, bytes, alignment), address, bytes, slot);
    endChange();
    return run;
  }

  /**
   * Makes a run of up to {@code bytes}, which holds at least one slot, in an idle chunk; or returns
   * null.
   */
  public synchronized @Nullable Run takeRunInIdleChunk(long bytes, long slot, Effort effort) {
    beginChange();
    HeldChunk chunk = takeIdle(slot, runAlignment, effort);
    Run run = null;
    if (chunk != null) {
      long size = Math.min(bytes, chunk.end() - Alignments.up(chunk.start(), runAlignment));
      run = openAndOccupyRun(chunk, size, slot, false);
      // The placement may have preferred a gap of another chunk, which the run cannot have.
      run = run != null ? run : openAndOccupyRun(chunk, size, slot, true);
      placement.noteGapsIn(chunk);
      retireIfEmpty(chunk);
    }
    endChange();
    return run;
  }

  @GuardedBy("this")
  private @Nullable Run openAndOccupyRun(HeldChunk empty, long bytes, long slot, boolean atStart) {
    long address = placement.takeAfterOpening(empty, bytes, runAlignment, atStart);
    return occupyRun(requireNonNull(memory.find(address)), address, bytes, slot);
  }

  /** Makes a run of bytes that the placement has given, or gives them back and returns null. */
  @GuardedBy("this")
  private @Nullable Run occupyRun(HeldChunk chunk, long address, long bytes, long slot) {
    // A cell can name one run. A pool's pages are not aligned to cells, so two that lie in gaps
    // between a file's blocks could share one.
    if (chunk.hasRunInCellOf(address, address + (bytes / slot - 1) * slot)) {
      placement.restore(chunk, address, bytes);
      return null;
    }
    Run run = new Run(chunk, address, bytes, bytes);
    // The run is in its chunk before its range is in the bitmap, or that would pass for a block.
    chunk.addRun(run, runAlignment);
    occupy(chunk, address, bytes, 0);
    return run;
  }

  /** Frees a run that has been unused since a tick. */
  public synchronized void freeRun(Run run, long since) {
    beginChange();
    run.chunk.remove(run.start, run.bytes);
    run.chunk.removeRun(run);
    placement.restore(run.chunk, run.start, run.bytes);
    idle.noteLeavingRun(run.bytes);
    noteFreed(run.chunk, run.bytes, since);
    endChange();
  }

  /** Does all that could fail in {@link #split}, whose caller has no way back. */
  public synchronized void prepareToSplit(Run run) {
    enter();
    run.chunk.prepare(run.start, run.bytes);
  }

  /**
   * Replaces a run by the blocks that are live in it, where they lie, and frees the gaps between.
   */
  public synchronized void split(Run run, long[] starts, int count, long size, long alignments) {
    HeldChunk chunk = run.chunk;
    boolean needsRepair = changing;
    changing = true;
    chunk.noteUsed(run.start, 0, alignments);
    chunk.remove(run.start, run.bytes);
    chunk.removeRun(run);
    for (int i = 0; i < count; i++) {
      chunk.add(starts[i], size);
    }
    usage.add(count, count, count * size);
    if (!needsRepair) {
      for (int i = 0; i <= count; i++) {
        long gap = i == 0 ? run.start : starts[i - 1] + size;
        long end = i == count ? run.start + run.bytes : starts[i];
        if (gap < end) {
          placement.restore(chunk, gap, end - gap);
        }
      }
      idle.noteLeavingRun(run.bytes - count * size);
      noteFreed(chunk, run.bytes - count * size, memory.tick());
      endChange();
    }
  }

  /** Returns every run, chunk by chunk. */
  public synchronized List<Run> runs() {
    repairIfNeeded();
    return memory.chunks().stream().flatMap(chunk -> chunk.runs().stream()).toList();
  }

  /** Returns the most bytes that the placement could give. */
  public synchronized long largestFree() {
    enter();
    return placement.ask(Placement::largestFree);
  }

  // Idle memory.

  /**
   * Returns the bytes of the blocks, for a sample of the peak. A stale value does no harm to that.
   */
  @SuppressWarnings("GuardedBy")
  public long usedBytes() {
    return usage.bytes();
  }

  /** Notes how many bytes of the runs are in live blocks. */
  public synchronized void setLiveInRuns(long bytes) {
    idle.setLiveInRuns(bytes);
  }

  /**
   * Tells the idle rule of a recent peak of the live bytes, which its own samples may have missed.
   */
  public synchronized void notePeak(long liveBytes) {
    idle.rule.sample(liveBytes, memory.tick());
  }

  /** Returns the idle bytes that the rule allows. With no lock, it is a hint. */
  @SuppressWarnings("GuardedBy")
  public long idleAllowance() {
    return idle.rule.allowance();
  }

  /** Has the rule keep nothing for a peak that is past, as a request is about to fail. */
  public synchronized void forgetPeak() {
    idle.rule.forgetPeak();
  }

  /** Returns by how much the free memory of the runs alone breaks the rule for idle memory. */
  public synchronized long excessInRuns() {
    return idle.excessInRuns();
  }

  /**
   * Tells whether the rule is due, as purged holes have been filled. A stale answer only delays.
   */
  @SuppressWarnings("GuardedBy")
  boolean hasTouchedMuch() {
    return idle.hasTouchedMuch();
  }

  /** Returns by how much all idle memory that may be resident breaks the rule. */
  synchronized long excess() {
    return idle.excess();
  }

  /**
   * Tells whether the chunks in use have more room than the rule allows, and so should serve before
   * the heap grows.
   */
  public synchronized boolean hasRoomToSpare() {
    return idle.hasRoomToSpare();
  }

  /**
   * Takes a chunk's next hole from an address up out of use, until {@link #reopenHole}; or returns
   * null.
   */
  synchronized @Nullable Hole claimHole(HeldChunk chunk, long from) {
    beginChange();
    Hole hole = null;
    // The lock was left since the last hole: the chunk may have gone, and `from` may lie in a
    // range.
    if (chunk.isInUse() && memory.find(from) == chunk && chunk.hole() == 0) {
      if (from == chunk.start()) {
        idle.notePurged(chunk);
      }
      hole = Hole.firstIn(chunk, from);
    }
    if (hole != null) {
      placement.claim(chunk, hole.start(), hole.size());
      chunk.toggleHidden(hole.start());
      chunk.add(hole.start(), hole.size());
      chunk.setHole(hole.start());
    }
    endChange();
    return hole;
  }

  synchronized void reopenHole(Hole hole) {
    HeldChunk chunk = hole.chunk();
    // From here on, a repair would free the hole as it does any hidden range.
    chunk.setHole(0);
    if (!changing && !memory.isClosed()) {
      changing = true;
      chunk.remove(hole.start(), hole.size());
      chunk.toggleHidden(hole.start());
      placement.restore(chunk, hole.start(), hole.size());
      retireIfEmpty(chunk);
      endChange();
    }
  }

  // The whole.

  synchronized void check(HeapConfig next) {
    placement.check(next);
  }

  synchronized void configure(HeapConfig config) {
    beginChange();
    flushQuickLists();
    placement.configure(config);
    largeBlocksGoDirect = config.largeBlocks() == HeapConfig.LargeBlocks.DIRECT;
    usesQuickLists = !config.purgeDelay().isZero();
    endChange();
  }

  public synchronized Usage usage() {
    repairIfNeeded();
    return usage.copy();
  }

  /** Fills in the free blocks: the placement's, and the gaps that it lacks. */
  synchronized void describe(HeapStats.Builder stats) {
    long blocks = placement.askIfSound(Placement::freeBlocks) + quickLists.blocks();
    long largest = placement.askIfSound(Placement::largestFree);
    long bytes = Math.max(0, quickLists.bytes() + memory.reservedBytes() - idle.occupiedBytes());
    for (HeldChunk chunk : placement.lacksGaps(true) ? memory.chunks() : memory.idleChunks()) {
      blocks += !chunk.isPlaced() && chunk.occupied() < chunk.size() ? 1 : 0;
      largest = Math.max(largest, chunk.occupied() == 0 ? chunk.size() : 0);
    }
    stats.free(blocks, bytes, largest < memory.config().minAllocSize() ? 0 : largest);
  }

  /** Shows each chunk and its blocks, by rising address. A run is shown as one block in use. */
  public synchronized void walk(BlockVisitor visitor) {
    mergeFreeBlocks(false);
    memory.setWalker(Thread.currentThread());
    try {
      for (HeldChunk chunk : memory.chunks()) {
        visitor.chunk(chunk.start(), chunk.size());
        placement.walk(chunk, visitor);
      }
    } finally {
      memory.setWalker(null);
    }
  }

  public synchronized void verify() {
    mergeFreeBlocks(false);
    placement.verify();
    Usage found = census();
    if (found.blocks() != usage.blocks() || found.bytes() != usage.bytes()) {
      throw new HeapCorruptedException(
          memory + " is corrupted: its counters disagree with its blocks");
    }
  }

  @GuardedBy("this")
  private Usage census() {
    Usage found = new Usage();
    resizings.forEach(resizing -> found.allocated(resizing.chunk.occupied()));
    for (HeldChunk chunk : memory.chunks()) {
      chunk.forEach(
          (address, bytes, occupied) -> {
            if (occupied && chunk.isBlockAt(address)) {
              found.allocated(bytes);
            }
          });
    }
    return found;
  }

  public synchronized void close() {
    repairIfNeeded();
    memory.close();
    placement.discard();
  }
}
