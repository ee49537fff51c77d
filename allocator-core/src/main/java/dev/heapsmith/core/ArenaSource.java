package dev.heapsmith.core;

import dev.heapsmith.MemorySource;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** The operating system's memory by way of the JDK, which needs no permission. */
final class ArenaSource implements MemorySource {
  private final ChunkScopes scopes = new ChunkScopes();

  @Override
  public @Nullable MemorySegment acquire(long size, long alignment) {
    try {
      return scopes.open(arena -> arena.allocate(size, alignment));
    } catch (OutOfMemoryError e) {
      return null;
    }
  }

  @Override
  public void release(MemorySegment chunk) {
    scopes.close(chunk);
  }

  @Override
  public long capacity() {
    return Alignments.MAX_SIZE;
  }
}
