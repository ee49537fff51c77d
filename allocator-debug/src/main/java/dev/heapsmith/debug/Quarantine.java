package dev.heapsmith.debug;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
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

  /** Removes the oldest block, if more than {@code maxBytes} or too many are held. */
  @Nullable GuardedBlock pollIfOver(long maxBytes) {
    if (held.isEmpty() || (bytes <= maxBytes && held.size() <= MAX_BLOCKS)) {
      return null;
    }
    // What may find the Java heap full comes first.
    Map.Entry<Long, GuardedBlock> oldest = held.firstEntry();
    if (departed.size() == REMEMBERED) {
      departed.pollFirstEntry();
    }
    departed.putLast(oldest.getKey(), oldest.getValue());
    held.remove(oldest.getKey());
    bytes -= oldest.getValue().innerSize();
    return oldest.getValue();
  }

  Collection<GuardedBlock> blocks() {
    return held.values();
  }

  /** Returns the block that was last freed at an address, if it is still known. */
  @Nullable GuardedBlock freedAt(long address) {
    return held.getOrDefault(address, departed.get(address));
  }
}
