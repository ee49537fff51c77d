package dev.heapsmith.core;

import static com.google.common.base.Preconditions.checkArgument;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** One shared arena per chunk, so that a stale segment throws once its chunk is released. */
final class ChunkScopes {
  private final Map<MemorySegment.Scope, Arena> arenas = new ConcurrentHashMap<>();

  MemorySegment open(Function<Arena, MemorySegment> chunkInScope) {
    Arena arena = Arena.ofShared();
    MemorySegment chunk = chunkInScope.apply(arena);
    arenas.put(arena.scope(), arena);
    return chunk;
  }

  /** Ends a chunk's scope, or throws {@link IllegalStateException} while I/O holds it. */
  void close(MemorySegment chunk) {
    Arena arena = arenas.get(chunk.scope());
    checkArgument(arena != null, "%s is not from this source", chunk);
    arena.close();
    arenas.remove(chunk.scope());
  }

  boolean owns(MemorySegment range) {
    return arenas.containsKey(range.scope());
  }

  int size() {
    return arenas.size();
  }
}
