package dev.heapsmith.debug;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.front.InnerHeap;
import java.util.function.Function;

/**
 * The heap inside a debug heap, in which every block is larger by its guards, and frees come late.
 */
final class GuardedStore extends InnerHeap {
  private final Guards guards;
  private final BlockRecords records;

  GuardedStore(
      HeapConfig config, Function<HeapConfig, Heap> factory, Guards guards, BlockRecords records) {
    super(config, factory, guards::enlarge);
    this.guards = guards;
    this.records = records;
  }

  @Override
  public long naturalAlignment() {
    return guards.naturalAlignment();
  }

  @Override
  public long freeCount() {
    return records.frees() + super.freeCount();
  }

  @Override
  public long[] roomFor(long size, long alignment) {
    return super.roomFor(size + guards.lead(alignment) + guards.width(), alignment);
  }
}
