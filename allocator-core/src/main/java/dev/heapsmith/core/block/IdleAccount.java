package dev.heapsmith.core.block;

import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Memory;
import java.util.List;

/**
 * Counts what is occupied and what is idle in the chunks in use, for the {@link IdleRule}. The lock
 * of the {@link Space} guards it.
 */
final class IdleAccount {

  private final Memory memory;
  final IdleRule rule = new IdleRule();

  /** The counts of the blocks that are ranges. */
  private final Usage blocks;

  private long occupiedBytes;
  private long dirtyBytes;

  /** As of the last time that the layer above has counted, less what it has freed since. */
  private long idleInRuns;

  /** As of that time. */
  private long liveInRuns;

  /** The bytes handed out on pages that were not resident, since the rule was last applied. */
  private long touchedBytes;

  /** The peak of the blocks' bytes since the rule was last given a sample. */
  private long mostBlockBytes;

  IdleAccount(Memory memory, Usage blocks) {
    this.memory = memory;
    this.blocks = blocks;
  }

  long occupiedBytes() {
    return occupiedBytes;
  }

  /** Starts again from the chunks in use. */
  void recount(List<HeldChunk> chunks) {
    occupiedBytes = 0;
    dirtyBytes = 0;
    chunks.forEach(this::add);
  }

  /** Takes note of a chunk that has come into use, with whatever lies in it. */
  void add(HeldChunk chunk) {
    occupiedBytes += chunk.occupied() - (chunk.hole() == 0 ? 0 : chunk.sizeAt(chunk.hole()));
    dirtyBytes += chunk.dirtyBytes();
  }

  /** Undoes {@link #add}, for a chunk with no hole. */
  void remove(HeldChunk chunk) {
    occupiedBytes -= chunk.occupied();
    dirtyBytes -= chunk.dirtyBytes();
  }

  void noteUsed(HeldChunk chunk, long address, long bytes, long alignment) {
    occupiedBytes += bytes;
    long reused = Math.min(bytes, chunk.dirtyBytes());
    dirtyBytes -= reused;
    touchedBytes += bytes - reused;
    mostBlockBytes = Math.max(mostBlockBytes, blocks.bytes() + bytes);
    chunk.noteUsed(address, bytes, alignment);
  }

  void noteFreed(HeldChunk chunk, long bytes, long since) {
    occupiedBytes -= bytes;
    dirtyBytes += bytes;
    chunk.noteFreed(bytes, since);
  }

  /** Takes note that bytes which are about to be freed were idle in a run until now. */
  void noteLeavingRun(long bytes) {
    idleInRuns = Math.max(0, idleInRuns - bytes);
  }

  void notePurged(HeldChunk chunk) {
    dirtyBytes -= chunk.dirtyBytes();
    chunk.notePurged();
  }

  void setLiveInRuns(long bytes) {
    idleInRuns = Math.max(0, occupiedBytes - blocks.bytes() - bytes);
    // The blocks' peak may have come before the runs were as full.
    rule.sample(
        Math.max(blocks.bytes() + bytes, mostBlockBytes + Math.min(bytes, liveInRuns)),
        memory.tick());
    mostBlockBytes = 0;
    liveInRuns = bytes;
  }

  boolean hasTouchedMuch() {
    return touchedBytes > IdleRule.STEP;
  }

  long excessInRuns() {
    return rule.excess(idleInRuns, liveBytes());
  }

  long excess() {
    touchedBytes = 0;
    if (occupiedBytes == blocks.bytes()) {
      setLiveInRuns(0);
    }
    return rule.excess(idleInRuns + dirtyBytes + memory.idleBytes(), liveBytes());
  }

  boolean hasRoomToSpare() {
    return rule.excess(memory.reservedBytes() - memory.idleBytes() - liveBytes(), liveBytes()) > 0;
  }

  private long liveBytes() {
    return occupiedBytes - idleInRuns;
  }
}
