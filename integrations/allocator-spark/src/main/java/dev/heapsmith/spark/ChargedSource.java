package dev.heapsmith.spark;

import dev.heapsmith.MemorySource;
import dev.heapsmith.core.source.SystemBacked;
import java.lang.foreign.MemorySegment;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Another source's chunks, each of which Spark has granted first. */
record ChargedSource(TaskMemory memory, long poolSize, MemorySource source)
    implements SystemBacked {
  @Override
  public MemorySource over(MemorySource addressSpace) {
    return new ChargedSource(memory, poolSize, SystemBacked.over(source, addressSpace));
  }

  @Override
  public @Nullable MemorySegment acquire(long size, long alignment) {
    return charged(size, () -> source.acquire(size, alignment));
  }

  @Override
  public @Nullable MemorySegment resize(MemorySegment chunk, long size, long alignment) {
    MemorySegment resized =
        charged(Math.max(0, size - chunk.byteSize()), () -> source.resize(chunk, size, alignment));
    if (resized != null && size < chunk.byteSize()) {
      memory.freeMemory(chunk.byteSize() - size);
    }
    return resized;
  }

  private @Nullable MemorySegment charged(long bytes, Supplier<@Nullable MemorySegment> call) {
    if (!memory.tryAcquire(bytes)) {
      return null;
    }
    MemorySegment chunk = null;
    try {
      chunk = call.get();
      return chunk;
    } finally {
      if (chunk == null) {
        memory.freeMemory(bytes);
      }
    }
  }

  @Override
  public void release(MemorySegment chunk) {
    source.release(chunk);
    memory.freeMemory(chunk.byteSize());
  }

  @Override
  public long capacity() {
    return Math.min(poolSize, source.capacity());
  }

  @Override
  public boolean purge(MemorySegment range) {
    return source.purge(range);
  }
}
