package dev.heapsmith.core.source;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class AddressSpaceTest {
  private final AddressSpace space = new AddressSpace();

  @Test
  void aReleasedChunkStaysMappedUntilTheScopeEndsAndIsUsedAgain() {
    MemorySegment chunk = space.acquire(100_000, 1 << 20).fill((byte) 1);
    assertThat(chunk.address() % (1 << 20)).isZero();
    space.release(chunk);
    chunk.set(JAVA_BYTE, 5, (byte) 2);
    assertThat(space.acquire(100_000, 1 << 20).address()).isEqualTo(chunk.address());
    assertThat(space.endScope()).isTrue();
    assertThatThrownBy(() -> chunk.get(JAVA_BYTE, 0)).isInstanceOf(IllegalStateException.class);
  }

  @Test
  void aChunkKeepsItsBytesWhetherItIsExtendedOrMoved() {
    MemorySegment chunk = space.acquire(3 << 20, 16);
    Set<Long> addresses = new HashSet<>();
    for (long size = 4 << 20; size < 1 << 29; size *= 2) {
      long old = chunk.byteSize();
      chunk.set(JAVA_LONG, old - 8, old);
      space.acquire(4096, 16);
      chunk = space.resize(chunk, size, 16);
      addresses.add(chunk.address());
      assertThat(List.of(chunk.get(JAVA_LONG, old - 8), chunk.get(JAVA_LONG, (3 << 20) - 8)))
          .containsExactly(old, 3L << 20);
    }
    assertThat(addresses).hasSizeGreaterThan(1);
    space.endScope();
    space.unmap();
  }

  @Test
  void alignmentAndPurgingRespectTheSystemsPages() {
    try (Heap heap = Heaps.create(HeapConfig.builder("pages").chunkSize(500_000).build())) {
      List<MemorySegment> blocks = new ArrayList<>();
      for (long alignment = 1; alignment <= 2 << 20; alignment *= 2) {
        MemorySegment block = heap.reallocate(heap.allocate(100, alignment), 70_000).fill((byte) 1);
        assertThat(block.address() % alignment).isZero();
        blocks.add(block);
        heap.free(heap.malloc(200_000));
      }
      heap.trim();
      assertThat(heap.stats().purgedBytes()).isPositive();
      blocks.forEach(block -> assertThat(block.toArray(JAVA_BYTE)).containsOnly(1));
    }
  }

  @Test
  void aFailedMappingIsNullAndAChunkOfTheSharedSourceHasItsOwnScope() {
    assertThat(Posix.map(1L << 62)).isZero();
    MemorySegment chunk = SystemSource.INSTANCE.acquire(10, 16);
    SystemSource.INSTANCE.release(chunk);
    assertThatThrownBy(() -> chunk.get(JAVA_BYTE, 0)).isInstanceOf(IllegalStateException.class);
  }

  @Test
  void eachCopyOfTheLibraryGetsTablesOfItsOwn() throws Exception {
    assumeTrue(Tables.AVAILABLE);
    URL[] classes = {Tables.class.getProtectionDomain().getCodeSource().getLocation()};
    for (int copy = 1; copy <= 3; copy++) {
      try (URLClassLoader loader = new URLClassLoader(classes, null)) {
        Class<?> tables = loader.loadClass(Tables.class.getName());
        assertThat(tables.getField("AVAILABLE").get(null)).isEqualTo(true);
        assertThat(tables.getMethod("covers", long.class).invoke(null, Tables.START))
            .isEqualTo(false);
      }
    }
  }

  @Test
  void closeUnmapsRangesAtOnceAndSlotsOnceNothingHoldsTheHeap() throws IOException {
    assumeTrue(Tables.AVAILABLE);
    AddressSpace closed = new AddressSpace();
    long range = closed.acquire(1 << 28, 16).address();
    long slots = acquireForSlots(closed, 1 << 28) + (1 << 27);
    closed.endScope();
    closed.unmap();
    try {
      assertThat(List.of(isMapped(range), isMapped(slots))).containsExactly(false, true);
    } finally {
      Reference.reachabilityFence(closed);
    }
    closed = null;
    for (int round = 0; round < 100 && isMapped(slots); round++) {
      System.gc();
      Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(10));
      acquireForSlots(new AddressSpace(), 1);
    }
    assertThat(isMapped(slots)).isFalse();
  }

  private static long acquireForSlots(AddressSpace space, long size) {
    return space
        .wanting(new AddressSpace.Use(true, false))
        .call(() -> space.acquire(size, 16))
        .address();
  }

  private static boolean isMapped(long address) throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .map(line -> line.split("[- ]", 3))
        .anyMatch(
            range ->
                Long.parseUnsignedLong(range[0], 16) <= address
                    && address < Long.parseUnsignedLong(range[1], 16));
  }
}
