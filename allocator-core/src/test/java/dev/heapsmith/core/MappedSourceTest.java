package dev.heapsmith.core;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.MemorySource;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MappedSourceTest {
  /** Real memory that insists on pages of a given size, as other kernels have them. */
  private static final class LargePages implements VirtualMemory {
    final Posix posix = new Posix();
    final RangeSet<Long> mapped = TreeRangeSet.create();
    final long pageSize;
    int discards;

    LargePages(long pageSize) {
      this.pageSize = pageSize;
    }

    @Override
    public long pageSize() {
      return pageSize;
    }

    @Override
    public long map(long size) {
      long address = Alignments.up(posix.map(size + pageSize), pageSize);
      mapped.add(pages(address, size));
      return address;
    }

    @Override
    public boolean unmap(long address, long size) {
      assertThat(mapped.encloses(pages(address, size))).isTrue();
      mapped.remove(pages(address, size));
      return posix.unmap(address, size);
    }

    @Override
    public boolean discard(MemorySegment pages) {
      assertThat(mapped.encloses(pages(pages.address(), pages.byteSize()))).isTrue();
      discards++;
      return posix.discard(pages);
    }

    private Range<Long> pages(long address, long size) {
      assertThat((address | size) % pageSize).isZero();
      return Range.closedOpen(address, address + size);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {16 * 1024, 64 * 1024})
  void alignmentAndPurgingRespectTheSystemsPages(long pageSize) {
    LargePages memory = new LargePages(pageSize);
    try (Heap heap =
        Heaps.create(
            HeapConfig.builder("pages")
                .source(new MappedSource(memory, 100))
                .chunkSize(500_000)
                .build())) {
      List<MemorySegment> blocks = new ArrayList<>();
      for (long alignment = 1; alignment <= 2 << 20; alignment *= 2) {
        MemorySegment block = heap.reallocate(heap.allocate(100, alignment), 70_000).fill((byte) 1);
        assertThat(block.address() % alignment).isZero();
        blocks.add(block);
        heap.free(heap.malloc(200_000));
      }
      heap.trim();
      assertThat(memory.discards).isPositive();
      blocks.forEach(block -> assertThat(block.toArray(JAVA_BYTE)).containsOnly(1));
    }
    assertThat(memory.mapped.asRanges()).isEmpty();
  }

  @Test
  void pastTheLimitOnMappingsHolesAreNotUnmapped() {
    LargePages memory = new LargePages(16 * 1024);
    MappedSource source = new MappedSource(memory, 8);
    List<MemorySegment> chunks = Stream.generate(() -> source.acquire(4096, 16)).limit(20).toList();
    source.release(chunks.get(3));
    assertThat(memory.mapped.contains(chunks.get(3).address())).isTrue();

    MemorySegment reused = source.acquire(4096, 16);
    assertThat(reused.address()).isEqualTo(chunks.get(3).address());
    source.release(reused);
    chunks.stream().filter(chunk -> chunk.scope().isAlive()).forEach(source::release);
    assertThat(memory.mapped.asRanges()).isEmpty();
  }

  @Test
  void aFailedMappingIsNullAndAReleasedChunkThrows() {
    MemorySource source = new MappedSource(new Posix(), 100);
    assertThat(new Posix().map(1L << 62)).isZero();
    MemorySegment chunk = source.acquire(10, 16);
    source.release(chunk);
    assertThatThrownBy(() -> chunk.get(JAVA_BYTE, 0)).isInstanceOf(IllegalStateException.class);
  }
}
