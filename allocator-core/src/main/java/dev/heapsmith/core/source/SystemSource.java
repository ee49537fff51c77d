package dev.heapsmith.core.source;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.MemorySource;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The system's memory for a caller that may pass it on to any heap, as a user's own source may, or
 * where there is no native access. Each chunk has a scope, which is closed before its memory goes.
 */
@SuppressWarnings("restricted")
public final class SystemSource implements SystemBacked {
  public static final SystemSource INSTANCE = new SystemSource();

  /** A chunk's scope, and what lies behind it in the shared space, if there is one. */
  private record Lent(Arena arena, @Nullable MemorySegment pages) {}

  private final @Nullable AddressSpace shared = Posix.AVAILABLE ? new AddressSpace() : null;
  private final Map<MemorySegment.Scope, Lent> lent = new ConcurrentHashMap<>();

  private SystemSource() {}

  @Override
  public MemorySource over(MemorySource addressSpace) {
    return addressSpace;
  }

  @Override
  public @Nullable MemorySegment acquire(long size, long alignment) {
    Arena arena = Arena.ofShared();
    MemorySegment memory =
        shared != null ? shared.acquire(size, alignment) : fromTheJdk(arena, size, alignment);
    if (memory == null) {
      return null;
    }
    lent.put(arena.scope(), new Lent(arena, shared != null ? memory : null));
    return shared != null ? memory.reinterpret(arena, null) : memory;
  }

  private static @Nullable MemorySegment fromTheJdk(Arena arena, long size, long alignment) {
    try {
      return arena.allocate(size, alignment);
    } catch (OutOfMemoryError none) {
      return null;
    }
  }

  /** Throws {@link IllegalStateException} while I/O holds the chunk. */
  @Override
  public void release(MemorySegment chunk) {
    Lent record = recordOf(chunk);
    if (chunk.scope().isAlive()) {
      record.arena.close();
    }
    if (shared != null) {
      shared.release(requireNonNull(record.pages));
    }
    lent.remove(chunk.scope());
  }

  @Override
  public boolean purge(MemorySegment range) {
    MemorySegment pages = recordOf(range).pages;
    return shared != null
        && pages != null
        && shared.purge(pages.asSlice(range.address() - pages.address(), range.byteSize()));
  }

  private Lent recordOf(MemorySegment memory) {
    Lent record = lent.get(memory.scope());
    checkArgument(record != null, "%s is not from this source", memory);
    return record;
  }
}
