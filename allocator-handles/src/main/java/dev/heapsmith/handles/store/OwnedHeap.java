package dev.heapsmith.handles.store;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.DecoratingHeap;
import dev.heapsmith.handles.file.HeapFile;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The heap behind a {@link Store}, as its handler and its meters see it: all but the blocks. */
final class OwnedHeap extends DecoratingHeap {
  final LongAdder movedBytes = new LongAdder();
  final LongAdder compactionNanos = new LongAdder();
  final LongAdder openPins = new LongAdder();

  private final @Nullable HeapFile file;

  /** See {@link Store#annex}. Null if there is none. */
  volatile @Nullable Heap annex;

  volatile Consumer<Runnable> changeRunner = Runnable::run;

  OwnedHeap(
      HeapConfig config, Heap inner, UnaryOperator<HeapConfig> rewrite, @Nullable HeapFile file) {
    super(config, _ -> inner, rewrite);
    this.file = file;
  }

  @Override
  public void close() {
    super.close();
    Heap metadata = annex;
    if (metadata != null) {
      metadata.close();
    }
    if (file != null) {
      file.close();
    }
  }

  @Override
  protected void runChange(Runnable change) {
    changeRunner.accept(change);
  }

  @Override
  public HeapStats stats() {
    HeapStats own = super.stats();
    HeapStats.Builder stats =
        own.toBuilder()
            .compaction(movedBytes.sum(), Duration.ofNanos(compactionNanos.sum()), openPins.sum());
    Heap metadata = annex;
    if (metadata != null) {
      // Its reserved bytes are charged to this heap, which has counted them.
      HeapStats more = metadata.stats();
      stats
          .calls(own.allocations() + more.allocations(), own.frees() + more.frees())
          .used(
              own.usedBytes() + more.usedBytes(),
              Math.min(own.peakUsedBytes() + more.peakUsedBytes(), own.peakReservedBytes()))
          .resident(() -> own.residentBytes() + more.residentBytes());
    }
    return stats.build();
  }

  private UnsupportedOperationException noRawBlocks() {
    return new UnsupportedOperationException(
        this + " moves its blocks, so they can be had by handle alone");
  }

  @Override
  protected long take(long size, long alignment) {
    throw noRawBlocks();
  }

  @Override
  protected long resize(long address, long size) {
    throw noRawBlocks();
  }

  @Override
  public void free(long address) {
    throw noRawBlocks();
  }

  @Override
  public MemorySegment segment(long address) {
    throw noRawBlocks();
  }

  @Override
  protected Runnable lease(boolean shared) {
    throw noRawBlocks();
  }

  @Override
  protected long[] victimsFor(long size, long alignment) {
    return new long[0];
  }
}
