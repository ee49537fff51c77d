package dev.heapsmith.core.block;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.BlockVisitor;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.Placement;
import dev.heapsmith.core.chunk.Chunks;
import dev.heapsmith.core.chunk.Growth;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.chunk.Run;
import dev.heapsmith.core.chunk.Tenant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The free memory of a heap's chunks. It keeps the placement, the ledgers and the chunks' counts in
 * step, between its caller's {@link Chunks#begin} and {@link Chunks#end}.
 */
public final class Space implements Tenant {
  /**
   * Holes cannot all be filled, and one block that finds no room keeps its chunk. So a plan leaves
   * this fraction over.
   */
  private static final int MARGIN_DIVISOR = 8;

  public final Chunks chunks;
  public final Growth growth;

  final CheckedPlacement placement;

  private record Description(long changes, long blocks, long bytes, long largest) {}

  private Description described = new Description(0, 0, 0, 0);

  final ParkedBlocks parked;

  /** Whether a chunk in use may have free memory that the placement lacks. */
  private boolean hasUnplacedGaps;

  /** Whether {@link #planCompaction} has withdrawn chunks. */
  private boolean draining;

  /** Prepares a heap with no memory, whose chunks are multiples of {@code unit}. */
  public Space(Chunks chunks, Placement.Factory strategy, long unit, int parkedPerSize) {
    this.chunks = chunks;
    parked = new ParkedBlocks(parkedPerSize);
    growth = new Growth(chunks, unit);
    placement = new CheckedPlacement(chunks, strategy);
  }

  /**
   * Takes free bytes from the placement and returns their start, or 0. {@link #occupy} follows.
   *
   * @param block the size of the blocks that they are for, which decides whether an empty chunk
   *     suits
   */
  @GuardedBy("chunks")
  public long find(long bytes, long alignment, long block, Growth.Effort effort) {
    long address = findAsPlaced(bytes, alignment, block, effort);
    if (address == 0 && parked.blocks() > 0) {
      unparkAll();
      address = findAsPlaced(bytes, alignment, block, effort);
    }
    if (address == 0 && (draining || (hasUnplacedGaps && effort == Growth.Effort.DESPERATE))) {
      openChunksInUse(effort == Growth.Effort.DESPERATE);
      address = findAsPlaced(bytes, alignment, block, effort);
    }
    return address;
  }

  /** Like {@link #find}, but never in a chunk that is being emptied. */
  @GuardedBy("chunks")
  public long findAsPlaced(long bytes, long alignment, long block, Growth.Effort effort) {
    while (true) {
      long address = placement.take(bytes, alignment, effort != Growth.Effort.USUAL);
      HeldChunk chunk = address == 0 ? null : placement.chunkAt(address);
      if (chunk == null
          || chunk.occupied() > 0
          || effort == Growth.Effort.DESPERATE
          || growth.suits(chunk, block)) {
        return address;
      }
      chunk.ledger.add(address, bytes);
      placement.withdraw(chunk);
      chunk.ledger.remove(address, bytes);
    }
  }

  @GuardedBy("chunks")
  private void openChunksInUse(boolean largeToo) {
    for (HeldChunk chunk : chunks.all()) {
      if (chunk.occupied() > 0 && chunk.isAtHand() && (largeToo || !chunk.large)) {
        placement.open(chunk);
      }
    }
    draining = false;
    hasUnplacedGaps &= !largeToo;
  }

  /** Like {@link #find}, given an empty chunk that could hold the bytes. */
  @GuardedBy("chunks")
  public long findIn(HeldChunk empty, long bytes, long alignment) {
    placement.open(empty);
    long address = placement.take(bytes, alignment, true);
    if (address == 0 && empty.start() % alignment == 0 && bytes <= empty.size()) {
      placement.claim(empty, empty.start(), bytes);
      return empty.start();
    }
    return address;
  }

  /** Keeps a chunk from the placement, so that one large block has it to itself. */
  @GuardedBy("chunks")
  void dedicate(HeldChunk chunk) {
    placement.withdraw(chunk);
    hasUnplacedGaps = true;
  }

  /** Makes bytes that the placement does not have a range of the ledger. */
  @GuardedBy("chunks")
  public void occupy(HeldChunk chunk, long address, long bytes) {
    chunk.ledger.add(address, bytes);
    chunks.occupy(chunk, address, bytes);
  }

  /** Frees a block. If the placement throws, the block stays. */
  @GuardedBy("chunks")
  void free(HeldChunk chunk, long address, long bytes) {
    if (parked.hasRoomFor(bytes) && chunk.placed && !chunks.config().purgeDelay().isZero()) {
      chunk.ledger.toggleParked(address);
      parked.park(address, bytes);
    } else {
      placement.give(chunk, address, bytes);
      chunk.ledger.remove(address, bytes);
      noteVacated(chunk, bytes, chunks.purger.tick());
    }
  }

  /** Returns a parked block of exactly a size, which is a range of the ledger already; or 0. */
  @GuardedBy("chunks")
  long unpark(long bytes) {
    long address = parked.take(bytes);
    if (address != 0) {
      requireNonNull(chunks.find(address)).ledger.toggleParked(address);
    }
    return address;
  }

  @GuardedBy("chunks")
  private void unparkAll() {
    for (long bytes = parked.anySize(); bytes > 0; bytes = parked.anySize()) {
      long address = parked.take(bytes);
      HeldChunk chunk = requireNonNull(chunks.find(address));
      vacate(chunk, address, bytes, chunks.purger.tick());
      chunk.ledger.toggleParked(address);
    }
  }

  /** Takes the lock, and gives the parked blocks to the placement. */
  void settle() {
    synchronized (chunks) {
      chunks.mend();
      if (parked.blocks() > 0 && !chunks.isClosed()) {
        chunks.begin();
        unparkAll();
        chunks.end();
      }
    }
  }

  /** Frees a range without fail. It has been unused since a tick. */
  @GuardedBy("chunks")
  public void vacate(HeldChunk chunk, long address, long bytes, long since) {
    chunk.ledger.remove(address, bytes);
    placement.restore(chunk, address, bytes);
    noteVacated(chunk, bytes, since);
  }

  @GuardedBy("chunks")
  private void noteVacated(HeldChunk chunk, long bytes, long since) {
    chunks.purger.noteFreed(chunk, since);
    chunks.vacate(chunk, bytes);
  }

  /** Moves a block's end, if it shrinks or the gap above is wide enough. */
  @GuardedBy("chunks")
  boolean resize(HeldChunk chunk, long address, long oldBytes, long bytes) {
    if (bytes > oldBytes) {
      if (chunk.ledger.isParked(address + oldBytes + chunk.ledger.gapAt(address + oldBytes))) {
        unparkAll();
      }
      if (chunk.ledger.gapAt(address + oldBytes) < bytes - oldBytes) {
        return false;
      }
      placement.claim(chunk, address + oldBytes, bytes - oldBytes);
      chunk.ledger.resize(address, oldBytes, bytes);
      chunks.occupy(chunk, address + oldBytes, bytes - oldBytes);
    } else if (bytes < oldBytes) {
      chunk.ledger.resize(address, oldBytes, bytes);
      placement.restore(chunk, address + bytes, oldBytes - bytes);
      noteVacated(chunk, oldBytes - bytes, chunks.purger.tick());
      hasUnplacedGaps |= !chunk.placed;
    }
    return true;
  }

  /** Returns the most bytes that {@link #find} could give. */
  @GuardedBy("chunks")
  public long largestPlaced() {
    return placement.ask(Placement::largestFree);
  }

  /**
   * Returns the chunks in the order in which compaction would rather keep them: full ones, and then
   * small ones.
   */
  @GuardedBy("chunks")
  public List<HeldChunk> chunksByWorth() {
    Map<HeldChunk, Long> quartersFull = new HashMap<>();
    for (HeldChunk chunk : chunks.all()) {
      long unused = chunk.runs().stream().mapToLong(run -> run.bytes() - run.liveBytes()).sum();
      quartersFull.put(
          chunk,
          chunk.isPermanent() ? 5 : Math.min(3, 4 * (chunk.occupied() - unused) / chunk.size()));
    }
    return chunks.all().stream()
        .sorted(
            Comparator.<HeldChunk>comparingLong(chunk -> -requireNonNull(quartersFull.get(chunk)))
                .thenComparingLong(Chunk::size))
        .toList();
  }

  /** Withdraws as many chunks as the others have room to take in. */
  @GuardedBy("chunks")
  public void planCompaction(List<HeldChunk> byWorth) {
    openChunksInUse(false);
    long slack = 0;
    for (HeldChunk chunk : byWorth) {
      slack +=
          chunk.placed && (chunk.occupied() > 0 || chunk.isPermanent())
              ? chunk.size() - chunk.occupied()
              : 0;
    }
    for (HeldChunk chunk : byWorth.reversed()) {
      long cost = chunk.occupied() == 0 ? 0 : chunk.size() + chunk.occupied() / MARGIN_DIVISOR;
      if (chunk.placed && !chunk.isPermanent() && cost <= slack) {
        slack -= cost;
        placement.withdraw(chunk);
        draining = true;
        hasUnplacedGaps = true;
      }
    }
  }

  /** Takes, touches and keeps memory. No lock is held. */
  public void keep(long bytes, long alignment, String what) {
    String cannot = chunks + " cannot " + what + ": ";
    if (bytes > growth.refreshCapacity()) {
      throw new HeapConfigException(
          cannot + "max-size and the source allow " + growth.capacity() + " bytes");
    }
    try {
      growth.keep(
          bytes,
          alignment,
          chunk -> {
            placement.open(chunk);
            return 0;
          });
    } catch (Refusal refusal) {
      throw new HeapConfigException(cannot + refusal.getMessage(), refusal.getCause());
    }
  }

  /** Fills in the free blocks: the placement's, and the gaps that it lacks. */
  @GuardedBy("chunks")
  public void describe(HeapStats.Builder stats) {
    // Meters ask many times in a row, and a strategy may take long to answer.
    if (described.changes != chunks.changes()) {
      described = describe();
    }
    stats.free(
        described.blocks,
        described.bytes,
        described.largest < chunks.config().minAllocSize() ? 0 : described.largest);
  }

  @GuardedBy("chunks")
  private Description describe() {
    long blocks = placement.askIfSound(Placement::freeBlocks) + parked.blocks();
    long largest = placement.askIfSound(Placement::largestFree);
    long bytes = parked.bytes();
    for (HeldChunk chunk : chunks.all()) {
      bytes += chunk.size() - chunk.occupied();
      blocks += !chunk.placed && chunk.occupied() < chunk.size() ? 1 : 0;
      largest = Math.max(largest, chunk.occupied() == 0 ? chunk.size() : 0);
    }
    return new Description(chunks.changes(), blocks, bytes, largest);
  }

  /** Shows a chunk's blocks, by rising address. */
  public void walk(HeldChunk chunk, BlockVisitor visitor) {
    chunk.ledger.forEach(
        (start, bytes, occupied) -> {
          Run run = occupied ? chunk.runAt(start) : null;
          if (run != null) {
            run.walk(visitor);
          } else if (occupied) {
            visitor.block(start, bytes, start != chunk.holeStart);
          } else {
            for (long address = start, size; address < start + bytes; address += size) {
              size = placement.freeBlockSize(chunk, address, start + bytes - address);
              visitor.block(address, size, false);
            }
          }
        });
  }

  @Override
  public void giveUp(Need need) {
    if (need == Need.TIME || need == Need.TRIM) {
      settle();
    }
    if (need == Need.TRIM) {
      synchronized (chunks) {
        chunks.enter();
        chunks.begin();
        placement.tell(Placement::compact);
        chunks.end();
      }
    }
  }

  @Override
  public void repair() {
    parked.clear();
    placement.discard();
    hasUnplacedGaps = true;
    draining = true;
  }

  @Override
  public void detach(HeldChunk chunk) {
    if (chunks.isClosed()) {
      placement.discard();
    }
    placement.withdraw(chunk);
  }

  // The lock was left since the last hole, so `from` may now lie inside a range or a gap.
  @Override
  @GuardedBy("chunks")
  public void claimHole(HeldChunk chunk, long from) {
    for (long address = Alignments.up(from, Alignments.GRANULE), size;
        address < chunk.end() && chunk.holeStart == 0;
        address += size) {
      long gap = chunk.ledger.gapAt(address);
      size = gap > 0 ? gap : chunk.ledger.sizeAt(address);
      Run run = gap > 0 ? null : chunk.runAt(address);
      if (run != null) {
        run.claimHole(address);
      } else if (gap > 0 && !chunk.isFreeBelow(address) && HeldChunk.isWorthPurging(address, gap)) {
        placement.claim(chunk, address, gap);
        chunk.holeStart = address;
        chunk.holeSize = gap;
        chunk.ledger.add(address, gap);
        chunks.occupyHole(chunk);
      }
    }
  }

  @Override
  @GuardedBy("chunks")
  public void reopenHole(HeldChunk chunk) {
    if (chunk.holeRun != null) {
      chunk.holeRun.reopenHole();
      chunk.holeRun = null;
    } else if (chunk.ledger.startsAt(chunk.holeStart)) {
      chunk.ledger.remove(chunk.holeStart, chunk.holeSize);
      placement.restore(chunk, chunk.holeStart, chunk.holeSize);
      chunks.vacate(chunk, chunk.holeSize);
    }
    chunk.holeStart = 0;
  }
}
