package dev.heapsmith.core.chunk;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import dev.heapsmith.MemorySource;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.source.AddressSpace;
import dev.heapsmith.core.source.Lifetime;
import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.source.Tables;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A chunk with its records. The heap's lock guards what changes, unless a member says otherwise.
 *
 * <pre>
 * occupied == the bytes of the ledger's ranges: blocks, runs, and a hole being purged
 * </pre>
 */
public final class HeldChunk extends Chunk {
  private static final long SMALLEST_PAGE = 4096;

  public final BlockLedger ledger;

  /** Whether it lies in the heap's own {@link AddressSpace}, and so stays mapped. */
  public final boolean ownMemory;

  /** Whether it was made for one block, which is too big for an ordinary chunk. */
  public final boolean large;

  /** Whether the placement has its free memory. */
  public boolean placed;

  /** Each power of two that a block in it has asked for. */
  public long alignments;

  /** The range whose pages the source is dropping, or 0. */
  public long holeStart;

  public long holeSize;

  /** The run in which the hole lies, if it is no range of the ledger. */
  public @Nullable Run holeRun;

  /** What the source gave, and is to get back. */
  final MemorySegment original;

  final MemorySource source;
  final @Nullable Lifetime lifetime;
  final @Nullable NestedSource lender;

  long occupied;
  boolean permanent;
  boolean huge;

  /** Whether the source has been asked to release or resize it. */
  boolean away;

  /** Arenas and purges that need the memory to stay. */
  int pins;

  int failedReleases;

  /**
   * Whether an {@link Error} cut its release short. It may be half gone, and is only released
   * again.
   */
  boolean inDoubt;

  @Nullable HeldChunk previousEmpty;
  @Nullable HeldChunk nextEmpty;

  long lastFreeTick;
  boolean hasFreshHoles;
  private long lastBusyTick;
  private long peakSincePurge;
  private long peakSinceTick;

  // No range was ever handed out outside these two, and freshBlock was the first in its place.
  private long usedFrom = Long.MAX_VALUE;
  private long usedTo;
  private long freshBlock;

  private volatile @Nullable Run[] runs = {};
  private long runOrigin;

  HeldChunk(
      MemorySource source,
      MemorySegment original,
      long size,
      boolean large,
      boolean ownMemory,
      @Nullable Lifetime lifetime) {
    super(
        lifetime == null
            ? original.asSlice(0, size)
            : lifetime.everything().asSlice(original.address(), size));
    this.lifetime = lifetime;
    this.source = source;
    this.original = original;
    this.large = large;
    this.ownMemory = ownMemory;
    ledger = new BlockLedger(start(), size);
    lender = ownMemory ? null : NestedSource.lenderOf(start());
  }

  /** Tells whether a range could hold a whole page of any system. */
  public static boolean isWorthPurging(long address, long size) {
    return Alignments.fits(address, address + size, SMALLEST_PAGE, SMALLEST_PAGE);
  }

  // With the tables, a heap's own memory stays mapped, and so needs no scope.
  @Override
  public int getInt(long address) {
    long offset = Objects.checkIndex(address - start(), size() - (Integer.BYTES - 1));
    return Tables.AVAILABLE && ownMemory
        ? Posix.EVERYTHING.get(JAVA_INT_UNALIGNED, address)
        : memory().get(JAVA_INT_UNALIGNED, offset);
  }

  @Override
  public void setInt(long address, int value) {
    long offset = Objects.checkIndex(address - start(), size() - (Integer.BYTES - 1));
    if (Tables.AVAILABLE && ownMemory) {
      Posix.EVERYTHING.set(JAVA_INT_UNALIGNED, address, value);
    } else {
      memory().set(JAVA_INT_UNALIGNED, offset, value);
    }
  }

  @Override
  public boolean isFreeAbove(long boundary) {
    return boundary < end() && !ledger.startsAt(boundary);
  }

  @Override
  public boolean isFreeBelow(long boundary) {
    return boundary > start() && !ledger.endsAt(boundary);
  }

  public long occupied() {
    return occupied;
  }

  /** Tells whether its memory may be handed out or moved. */
  public boolean isAtHand() {
    return !away;
  }

  /** Tells whether {@code min-size} keeps it. */
  public boolean isPermanent() {
    return permanent;
  }

  public boolean couldHold(long length, long alignment) {
    return Alignments.fits(start(), end(), length, alignment);
  }

  void noteOccupied(long address, long bytes) {
    occupied += bytes;
    peakSinceTick = Math.max(peakSinceTick, occupied);
    freshBlock = address >= usedTo || address + bytes <= usedFrom ? address : 0;
    usedFrom = Math.min(usedFrom, address);
    usedTo = Math.max(usedTo, address + bytes);
  }

  /** Tells its holder, with no lock, whether a new block's pages are likely to be untouched. */
  public boolean isUntouched(long block) {
    return block == freshBlock && !huge;
  }

  /** Returns the last tick in which it was at least half as full as it has been since a purge. */
  long lastBusyTick(long tick) {
    peakSincePurge = Math.max(peakSincePurge, peakSinceTick);
    lastBusyTick = 2 * peakSinceTick >= peakSincePurge ? tick : lastBusyTick;
    peakSinceTick = occupied;
    return lastBusyTick;
  }

  void notePurged() {
    hasFreshHoles = false;
    peakSincePurge = 0;
  }

  /**
   * Tells whether a caller's block, and not a run, a hole or a parked block, starts at an address.
   */
  public boolean isBlockAt(long address) {
    return ledger.startsAt(address)
        && address != holeStart
        && runAt(address) == null
        && !ledger.isParked(address);
  }

  /**
   * Returns the run in which a slot may start at an address. With no lock, it may be a stale one.
   */
  public @Nullable Run runAt(long address) {
    @Nullable Run[] byCell = runs;
    long cell = (address - runOrigin) >>> Tables.CELL_SHIFT;
    Run run = cell < byCell.length ? byCell[(int) cell] : null;
    return run != null && Long.compareUnsigned(address - run.start(), run.bytes()) < 0 ? run : null;
  }

  /**
   * Enters a run, or with null removes it, from its start to that of its last slot.
   *
   * @param origin what the cells are counted from: the same for all of a chunk's runs
   */
  public void setRun(long origin, long start, long lastSlot, @Nullable Run run) {
    int end = (int) ((lastSlot - origin) >>> Tables.CELL_SHIFT) + 1;
    runOrigin = origin;
    if (end > runs.length) {
      runs =
          Arrays.copyOf(
              runs,
              Math.clamp(
                  2L * runs.length, end, (int) ((end() - origin) >>> Tables.CELL_SHIFT) + 1));
    }
    Arrays.fill(runs, (int) ((start - origin) >>> Tables.CELL_SHIFT), end, run);
  }

  /** Returns the runs, by rising address. */
  public List<Run> runs() {
    List<Run> distinct = new ArrayList<>();
    for (Run run : runs) {
      if (run != null && (distinct.isEmpty() || distinct.getLast() != run)) {
        distinct.add(run);
      }
    }
    return distinct;
  }
}
