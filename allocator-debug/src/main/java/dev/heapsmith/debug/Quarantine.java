package dev.heapsmith.debug;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Freed blocks that are held back from reuse, oldest first. The debug heap's lock guards it. */
final class Quarantine {
  /** Bounds the records on the Java heap, which for small blocks outweigh the blocks. */
  private static final int MAX_BLOCKS = 16_384;

  private static final int REMEMBERED = 1024;

  // Never grown: an ArrayDeque that finds the Java heap full as it grows loses its elements.
  private final Deque<GuardedBlock> held = new ArrayDeque<>(2 * MAX_BLOCKS);
  private final Deque<GuardedBlock> departed = new ArrayDeque<>(REMEMBERED + 1);
  private long bytes;

  void add(GuardedBlock block) {
    held.addLast(block);
    bytes += block.innerSize();
  }

  boolean isOver(long maxBytes) {
    return !held.isEmpty() && (bytes > maxBytes || held.size() > MAX_BLOCKS);
  }

  GuardedBlock removeOldest() {
    if (departed.size() == REMEMBERED) {
      departed.removeFirst();
    }
    GuardedBlock oldest = held.removeFirst();
    departed.addLast(oldest);
    bytes -= oldest.innerSize();
    return oldest;
  }

  Collection<GuardedBlock> blocks() {
    return held;
  }

  /** Searches, for an error's message, for the block that was last freed at an address. */
  @Nullable GuardedBlock freedAt(long address) {
    return Stream.concat(held.reversed().stream(), departed.reversed().stream())
        .filter(block -> block.address() == address)
        .findFirst()
        .orElse(null);
  }
}
