package dev.heapsmith.testkit;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.MemorySources;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** No misuse crashes the JVM or hangs it. */
abstract class MisuseRules extends Rules {
  MisuseRules(HeapContract contract) {
    super(contract);
  }

  @Test
  void aClosedHeapRefusesCallsAndItsSegmentsThrow() {
    Heap heap = open(config());
    MemorySegment block = heap.allocate(8);
    close(heap);
    heap.close();
    Stream.<Executable>of(
            () -> heap.malloc(1),
            () -> heap.tryMalloc(1, 1),
            () -> heap.free(block.address()),
            () -> heap.free(block),
            () -> heap.segment(block.address()),
            () -> heap.realloc(block.address(), 1),
            heap::trim,
            heap::verify,
            heap::freeze,
            () -> heap.get(JAVA_BYTE, block.address(), 0),
            () -> heap.relocate(block.address()),
            () -> heap.walk((address, size, used) -> {}),
            () -> heap.reconfigure(c -> {}),
            () -> block.get(JAVA_BYTE, 0))
        .forEach(call -> assertThrows(IllegalStateException.class, call));
    assumeArenas();
    assertThrows(IllegalStateException.class, heap::openArena);
  }

  @Test
  void callsThatRaceWithCloseCompleteOrThrow() {
    for (int round = 0; round < 10; round++) {
      Heap heap = open(config().chunkSize(64 * KIB));
      Concurrently.run(
          3,
          thread -> {
            if (thread == 0) {
              Concurrently.await("the others run", () -> heap.stats().allocations() > 100);
              close(heap);
            } else {
              long size = size(thread == 1 ? 100 : 40_000);
              assertThrows(
                  IllegalStateException.class,
                  () -> {
                    while (true) {
                      heap.free(heap.allocate(size));
                    }
                  });
            }
          });
    }
  }

  @Test
  void anArenaKeepsItsHeapOpenAndFreesItsBlocks() {
    assumeArenas();
    Heap heap = open(config());
    MemorySegment segment;
    try (Arena arena = heap.openArena()) {
      assertThrows(IllegalStateException.class, heap::close);
      segment = arena.allocateFrom(JAVA_INT, 7);
      assertEquals(1, heap.stats().liveBlocks());
      Concurrently.run(
          1,
          i -> {
            assertThrows(WrongThreadException.class, () -> arena.allocate(1));
            assertThrows(WrongThreadException.class, arena::close);
          });
      assertEquals(7, segment.get(JAVA_INT, 0));
    }
    assertEquals(0, heap.stats().liveBlocks());
    assertThrows(IllegalStateException.class, () -> segment.get(JAVA_INT, 0));
  }

  @Test
  void anArenaOnANestedHeapKeepsTheParentOpen() {
    assumeArenas();
    assumeFalse(isPool(), "a pool's blocks are too small to be chunks");
    Heap parent = open(config());
    try (Arena arena = open(config().source(MemorySources.of(parent))).openArena()) {
      MemorySegment segment = arena.allocate(8);
      assertThrows(IllegalStateException.class, parent::close);
      assertEquals(0, segment.get(JAVA_LONG, 0));
    }
  }

  @Test
  void anArenasMemoryStaysMappedUntilItCloses() {
    assumeArenas();
    // Unlike the default source, this one unmaps what it is given back.
    CountingSource unmapping =
        new CountingSource(
            new MemorySource() {
              @Override
              public @Nullable MemorySegment acquire(long size, long alignment) {
                return source.acquire(size, alignment);
              }

              @Override
              public void release(MemorySegment chunk) {
                source.release(chunk);
              }
            });
    Heap heap = open(config().source(unmapping).purgeDelay(Duration.ZERO));
    try (Arena arena = heap.openArena()) {
      MemorySegment segment = arena.allocate(8);
      assertRefused(heap, InvalidBlockException.class, () -> heap.free(segment.address()));
      heap.trim();
      assertTrue(source.outstandingBytes() > 0);
      assertEquals(0, segment.get(JAVA_LONG, 0));
    }
    assertEquals(0, heap.stats().liveBlocks());
  }

  @Test
  void aVisitorThatCallsBackIsRefused() {
    Heap heap = open(config());
    long block = heap.malloc(8);
    Stream.<Runnable>of(
            () -> heap.malloc(8),
            () -> heap.free(block),
            () -> heap.reconfigure(c -> {}),
            heap::trim,
            heap::verify,
            heap::close)
        .forEach(
            call ->
                assertRefused(
                    heap,
                    IllegalStateException.class,
                    () -> heap.walk((address, size, used) -> call.run())));
  }

  @Test
  void garbageInFreeMemoryNeverReachesALiveBlock() {
    Heap heap = open(limitedTo(MIB).chunkSize(64 * KIB));
    RandomGenerator random = new SplittableRandom(7);
    NavigableMap<Long, MemorySegment> live = new TreeMap<>();
    List<MemorySegment> stale = new ArrayList<>();
    long largest = size(40_000);
    for (int step = 0; step < 4000; step++) {
      try {
        if (live.size() < 20 || (live.size() < 60 && random.nextBoolean())) {
          MemorySegment block =
              heap.segment(
                  heap.malloc(1 + random.nextLong(Math.min(largest, 16L << random.nextInt(12)))));
          assertFalse(
              overlaps(live, block.address(), block.byteSize()), "a block overlaps a live one");
          live.put(block.address(), block);
        } else {
          MemorySegment block = List.copyOf(live.values()).get(random.nextInt(live.size()));
          stale.add(live.remove(block.address()));
          heap.free(block);
          scribble(stale.get(stale.size() - 1 - random.nextInt(Math.min(8, stale.size()))), random);
        }
      } catch (HeapCorruptedException | HeapExhaustedException ours) {
        assertTrue(
            String.valueOf(ours.getMessage()).contains("contract"), "the error names the heap");
      }
    }
    try {
      close(heap);
    } catch (HeapCorruptedException foundAtClose) {
      assertEquals(0, source.outstandingBytes());
    }
  }

  private static boolean overlaps(NavigableMap<Long, MemorySegment> live, long address, long size) {
    Map.Entry<Long, MemorySegment> below = live.lowerEntry(address + size);
    return below != null && below.getKey() + below.getValue().byteSize() > address;
  }

  // Headers and links lie at the ends of free blocks. Swapping them makes the most plausible lies.
  private static void scribble(MemorySegment stale, RandomGenerator random) {
    if (stale.scope().isAlive() && stale.byteSize() >= 16) {
      long last = stale.byteSize() - 8;
      long value =
          switch (random.nextInt(4)) {
            case 0 -> random.nextLong();
            case 1 -> stale.address() + 16L * random.nextInt(8);
            case 2 -> stale.get(JAVA_LONG_UNALIGNED, 0) ^ random.nextInt(4);
            default -> Long.rotateLeft(stale.get(JAVA_LONG_UNALIGNED, last), 32);
          };
      stale.set(JAVA_LONG_UNALIGNED, random.nextBoolean() ? last : 8L * random.nextInt(2), value);
    }
  }
}
