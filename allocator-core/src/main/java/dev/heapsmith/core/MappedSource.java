package dev.heapsmith.core;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.math.LongMath;
import dev.heapsmith.MemorySource;
import java.lang.foreign.MemorySegment;
import java.util.Comparator;
import java.util.NavigableSet;
import java.util.concurrent.ConcurrentSkipListSet;
import org.jspecify.annotations.Nullable;

/**
 * Pages straight from the kernel.
 *
 * <p>The kernel joins neighbouring mappings, but each hole splits one, and a JVM that reaches
 * {@code vm.max_map_count} (65,530 by default) cannot even start a thread. So while very many
 * chunks are out, a released one is parked: its pages are dropped, and its addresses stay mapped
 * for reuse.
 */
final class MappedSource implements MemorySource {
  static final int MAX_SEPARATE_MAPPINGS = 16_384;

  private record Range(long address, long size) {}

  private final VirtualMemory memory;
  private final int maxSeparateMappings;
  private final ChunkScopes scopes = new ChunkScopes();
  private final NavigableSet<Range> parked =
      new ConcurrentSkipListSet<>(
          Comparator.comparingLong(Range::size).thenComparingLong(Range::address));

  MappedSource(VirtualMemory memory, int maxSeparateMappings) {
    this.memory = memory;
    this.maxSeparateMappings = maxSeparateMappings;
  }

  @Override
  @SuppressWarnings("restricted")
  public @Nullable MemorySegment acquire(long size, long alignment) {
    checkArgument(size > 0 && LongMath.isPowerOfTwo(alignment), "bad size or alignment");
    if (size > capacity() || alignment > capacity()) {
      return null;
    }
    long address = reuseOrMap(Alignments.up(size, memory.pageSize()), alignment);
    return address == 0
        ? null
        : scopes.open(arena -> MemorySegment.ofAddress(address).reinterpret(size, arena, null));
  }

  private long reuseOrMap(long size, long alignment) {
    Range range = parked.ceiling(new Range(0, size));
    if (range != null
        && range.size() == size
        && range.address() % alignment == 0
        && parked.remove(range)) {
      return range.address();
    }
    long slack = Math.max(0, alignment - memory.pageSize());
    long mapped = memory.map(size + slack);
    if (mapped == 0) {
      return 0;
    }
    long address = Alignments.up(mapped, alignment);
    dispose(new Range(mapped, address - mapped));
    dispose(new Range(address + size, mapped + slack - address));
    return address;
  }

  @Override
  public void release(MemorySegment chunk) {
    scopes.close(chunk);
    dispose(new Range(chunk.address(), Alignments.up(chunk.byteSize(), memory.pageSize())));
    if (scopes.size() <= maxSeparateMappings / 2 && !parked.isEmpty()) {
      // By address, so that the count of mappings never passes the count of chunks.
      parked.stream()
          .sorted(Comparator.comparingLong(Range::address))
          .toList()
          .forEach(
              range -> {
                if (parked.remove(range)) {
                  dispose(range);
                }
              });
    }
  }

  @SuppressWarnings("restricted")
  private void dispose(Range range) {
    if (range.size() > 0
        && (scopes.size() >= maxSeparateMappings || !memory.unmap(range.address(), range.size()))) {
      memory.discard(MemorySegment.ofAddress(range.address()).reinterpret(range.size()));
      parked.add(range);
    }
  }

  @Override
  public boolean purge(MemorySegment range) {
    checkArgument(scopes.owns(range), "%s is not from this source", range);
    long start = Alignments.up(range.address(), memory.pageSize());
    long end = Alignments.down(range.address() + range.byteSize(), memory.pageSize());
    return start < end && memory.discard(range.asSlice(start - range.address(), end - start));
  }

  @Override
  public long capacity() {
    return Alignments.MAX_SIZE;
  }
}
