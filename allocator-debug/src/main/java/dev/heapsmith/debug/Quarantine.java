package dev.heapsmith.debug;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import org.jspecify.annotations.Nullable;

/** Freed blocks that are held back from reuse, oldest first. The debug heap's lock guards it. */
final class Quarantine {
  /** Bounds the records on the Java heap, which for small blocks outweigh the blocks. */
  private static final int MAX_BLOCKS = 16_384;

  private static final int REMEMBERED = 1024;

  private final SequencedMap<Long, GuardedBlock> held = new LinkedHashMap<>();
  private final SequencedMap<Long, GuardedBlock> departed = new LinkedHashMap<>();
  private long bytes;

  void add(GuardedBlock block) {
    held.put(block.address(), block);
    bytes += block.innerSize();
  }

  /** Removes the oldest blocks until at most {@code maxBytes} remain. */
  List<GuardedBlock> shrinkTo(long maxBytes) {
    List<GuardedBlock> leaving = new ArrayList<>();
    while (bytes > maxBytes || held.size() > MAX_BLOCKS) {
      GuardedBlock block = held.pollFirstEntry().getValue();
      bytes -= block.innerSize();
      leaving.add(block);
      departed.putLast(block.address(), block);
      if (departed.size() > REMEMBERED) {
        departed.pollFirstEntry();
      }
    }
    return leaving;
  }

  Collection<GuardedBlock> blocks() {
    return held.values();
  }

  /** Returns the block that was last freed at an address, if it is still known. */
  @Nullable GuardedBlock freedAt(long address) {
    return held.getOrDefault(address, departed.get(address));
  }
}
