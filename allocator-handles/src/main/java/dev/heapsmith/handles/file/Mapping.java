package dev.heapsmith.handles.file;

import dev.heapsmith.core.source.Tabled;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;

/**
 * All of a file in memory, for any thread.
 *
 * @param original what the JDK has mapped, and can force
 * @param view the same bytes, where the heap is to use them: see {@link Tabled#view}
 */
record Mapping(Arena arena, MemorySegment original, MemorySegment view) {
  static Mapping of(LockedFile file, Header header) throws IOException {
    Arena arena = Arena.ofShared();
    MemorySegment original = file.map(FileChannel.MapMode.READ_WRITE, header.end(), arena);
    return new Mapping(arena, original, Tabled.view(original, arena));
  }

  boolean isOpen() {
    return arena.scope().isAlive();
  }

  /** Throws {@link IllegalStateException} while I/O holds a block. */
  void close() {
    if (isOpen()) {
      arena.close();
    }
  }
}
