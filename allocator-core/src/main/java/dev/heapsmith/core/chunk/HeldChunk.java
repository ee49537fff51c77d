package dev.heapsmith.core.chunk;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import dev.heapsmith.core.source.AddressSpace;
import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.source.Tabled;
import dev.heapsmith.core.source.Tables;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A chunk with its records. It is either idle, and then {@link IdleChunks} guards it, or in use,
 * and then the lock of the heap's ranges does.
 */
public final class HeldChunk extends BlockBitmap {
  /** The smallest page of any system. */
  public static final int PAGE = 4096;

  /** Whether it lies in the heap's own {@link AddressSpace}, and so stays mapped. */
  public final boolean ownMemory;

  /** Whether it was made for one block, which is too big for an ordinary chunk. */
  public final boolean large;

  /** Whether {@code chunk-size=auto} chose its size, to suit the blocks of that time. */
  final boolean sizedForItsBlocks;

  final Acquisition acquisition;

  boolean inMap;
  volatile boolean idle;
  @Nullable HeldChunk newer;
  @Nullable HeldChunk older;
  @Nullable Thread checkedOutBy;

  /** The {@link Floor} guards this. */
  long bytesInFloor;

  /** Whether the system has been asked for huge pages under it. */
  volatile boolean huge;

  /** Whether the source is dropping pages of it, so that it cannot be released. */
  final AtomicInteger purges = new AtomicInteger();

  /** Whether a failure to release it has been logged. */
  boolean hasWarned;

  private boolean placed;
  private long alignments;
  private long plannedIn;

  /** An estimate of the free bytes that have been written since their pages were last dropped. */
  private long dirtyBytes;

  private long unusedSince;

  // No range was ever handed out outside these two, and freshBlock was the first in its place.
  private long usedFrom = Long.MAX_VALUE;
  private long usedTo;
  private long freshBlock;

  HeldChunk(Acquisition acquisition, boolean large, boolean sizedForItsBlocks) {
    super(acquisition.memory());
    this.acquisition = acquisition;
    this.large = large;
    this.sizedForItsBlocks = sizedForItsBlocks;
    ownMemory = acquisition.isOwn();
  }

  // A placement runs under a lock that close must take, so the heap's own memory needs no scope
  // here.
  @Override
  public int getInt(long address) {
    long offset = Objects.checkIndex(address - start(), size() - (Integer.BYTES - 1));
    return Posix.AVAILABLE && ownMemory
        ? Posix.EVERYTHING.get(JAVA_INT_UNALIGNED, address)
        : memory().get(JAVA_INT_UNALIGNED, offset);
  }

  @Override
  public void setInt(long address, int value) {
    long offset = Objects.checkIndex(address - start(), size() - (Integer.BYTES - 1));
    if (Posix.AVAILABLE && ownMemory) {
      Posix.EVERYTHING.set(JAVA_INT_UNALIGNED, address, value);
    } else {
      memory().set(JAVA_INT_UNALIGNED, offset, value);
    }
  }

  /**
   * With no lock: a chunk stops being idle when it is released too, but has left the map by then.
   */
  public boolean isInUse() {
    return !idle && inMap;
  }

  /**
   * Tells whether the {@link Tables} may hold the marks of a run in it. A cell there has one owner,
   * so in a file, whose chunks may share cells, the run must fill its own.
   */
  public boolean mayUseTables(Run run) {
    return (ownMemory
            || (acquisition.source() instanceof Tabled && (run.start | run.bytes) % Run.CELL == 0))
        && Tables.covers(run.start)
        && Tables.covers(run.start + run.bytes - 1);
  }

  /** Tells whether it was sized to hold just one block like this. */
  public boolean wasMadeFor(long block) {
    return large || (sizedForItsBlocks && block > Math.max(ChunkSizes.AUTO_MIN, size() / 2));
  }

  /** Tells whether the placement has its free memory. */
  public boolean isPlaced() {
    return placed;
  }

  public void setPlaced(boolean placed) {
    this.placed = placed;
  }

  /** Returns the last round of compaction that has decided whether to empty it. */
  public long plannedIn() {
    return plannedIn;
  }

  public void setPlannedIn(long round) {
    plannedIn = round;
  }

  /** Returns the bitwise OR of the alignments that its blocks have asked for. */
  public long alignments() {
    return alignments;
  }

  /** Takes note of bytes that a block or a run has gained. */
  public void noteUsed(long address, long bytes, long alignment) {
    alignments |= alignment;
    dirtyBytes = Math.max(0, dirtyBytes - bytes);
    freshBlock = address >= usedTo || address + bytes <= usedFrom ? address : 0;
    usedFrom = Math.min(usedFrom, address);
    usedTo = Math.max(usedTo, address + bytes);
  }

  /**
   * Takes note of bytes that have been free since a tick. That puts off the purge only if the chunk
   * is busy or now empty, or a trickle of calls would keep a burst's pages resident for good.
   */
  public void noteFreed(long bytes, long tick) {
    if (dirtyBytes <= occupied() + bytes || occupied() == 0) {
      unusedSince = Math.max(unusedSince, tick);
    }
    dirtyBytes += bytes;
  }

  public void notePurged() {
    dirtyBytes = 0;
  }

  public long dirtyBytes() {
    return dirtyBytes;
  }

  /** Returns the tick from which the purge delay of its free memory counts. */
  public long unusedSince() {
    return unusedSince;
  }

  /**
   * Tells its holder, once and with no lock, whether a new block's pages are likely to be
   * untouched.
   */
  boolean takeUntouched(long block) {
    boolean isFresh = block == freshBlock;
    freshBlock = isFresh ? 0 : freshBlock;
    return isFresh && !huge;
  }
}
