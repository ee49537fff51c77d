package dev.heapsmith.testkit;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.heapsmith.Heap;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.MemorySources;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Phaser;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** An address that is not a live block is refused. */
abstract class BadFreeRules extends Rules {
  private static final long[] SIZES = {24, 1000, 100_000, 3 * MIB};

  BadFreeRules(HeapContract contract) {
    super(contract);
  }

  private static void assertNoBlock(Heap heap, long address) {
    assertRefused(heap, InvalidBlockException.class, () -> heap.free(address));
    assertRefused(heap, InvalidBlockException.class, () -> heap.segment(address));
    assertRefused(
        heap, InvalidBlockException.class, () -> heap.set(JAVA_BYTE, address, 0, (byte) 1));
    assertRefused(heap, InvalidBlockException.class, () -> heap.relocate(address));
    assertRefused(heap, InvalidBlockException.class, () -> heap.realloc(address, 1));
  }

  @Test
  void aFreedBlockIsRefusedOnEveryThread() {
    Heap heap = open(config());
    for (long size : SIZES) {
      long here = heap.malloc(size(size));
      long there = heap.malloc(size(size));
      heap.free(here);
      Concurrently.run(
          1,
          i -> {
            heap.free(there);
            assertNoBlock(heap, here);
            assertNoBlock(heap, there);
          });
      assertNoBlock(heap, here);
      assertNoBlock(heap, there);
    }
  }

  @Test
  void anInteriorAddressIsRefusedWhateverTheBlockHolds() {
    Heap heap = open(config());
    for (long size : SIZES) {
      MemorySegment block = heap.allocate(size(size));
      // Sizes with low flag bits, as any header might look.
      for (long offset = 0; offset + 8 <= Math.min(block.byteSize(), 4096); offset += 8) {
        block.set(JAVA_LONG_UNALIGNED, offset, 32 + offset / 8 % 4);
      }
      for (long offset : new long[] {1, 8, 16, 32, 4096, block.byteSize() - 1}) {
        if (offset < block.byteSize()) {
          assertNoBlock(heap, block.address() + offset);
          assertRefused(heap, InvalidBlockException.class, () -> heap.free(block.asSlice(offset)));
        }
      }
      heap.free(block.asSlice(0, 1));
      assertEquals(0, heap.stats().usedBytes());
    }
  }

  @Test
  void foreignMemoryIsRefusedAndNullIsIgnored() {
    Heap heap = open(config());
    heap.malloc(1);
    for (long address :
        new long[] {open(config()).malloc(1), 16, -16, Long.MIN_VALUE, Long.MAX_VALUE}) {
      assertNoBlock(heap, address);
    }
    assertRefused(
        heap, InvalidBlockException.class, () -> heap.free(MemorySegment.ofArray(new long[4])));
    heap.free(0);
    heap.free(MemorySegment.NULL);
    assertEquals(1, heap.stats().liveBlocks());
  }

  @Test
  void aNestedHeapsBlockIsRefused() {
    assumeFalse(isPool(), "a pool's blocks are too small to be chunks");
    Heap parent = open(config());
    Heap child =
        open(config().source(MemorySources.of(parent)).chunkSize(16 * KIB).maxSize(32 * KIB));
    List<Long> blocks = fill(child, 1000);
    blocks.add(open(config().source(MemorySources.of(parent)).chunkSize(KIB)).malloc(4096));
    blocks.forEach(address -> assertNoBlock(parent, address));
  }

  @Test
  void racingFreesHandABlockOutOnce() {
    Heap heap = open(config());
    List<Long> blocks = new CopyOnWriteArrayList<>();
    Phaser allocated = new Phaser(2);
    Concurrently.run(
        2,
        thread -> {
          if (thread == 0) {
            blocks.addAll(allocate(heap, 2000, size(64)));
          }
          allocated.arriveAndAwaitAdvance();
          for (long address : blocks) {
            try {
              heap.free(address);
            } catch (InvalidBlockException lostTheRace) {
              assertTrue(
                  String.valueOf(lostTheRace.getMessage()).contains(Long.toHexString(address)));
            }
          }
        });
    assertEquals(0, heap.stats().liveBlocks());
    assertEquals(5000, Set.copyOf(allocate(heap, 5000, size(64))).size());
  }

  @Test
  void noSegmentOfAnOpenArenaCanBeFreedOrResized() {
    assumeArenas();
    Heap heap = open(config());
    for (boolean shared : new boolean[] {false, true}) {
      try (Arena arena = shared ? heap.openSharedArena() : heap.openArena()) {
        for (long size : new long[] {16, 16, 0, 250, 1000, 100_000}) {
          MemorySegment segment = arena.allocate(size(size));
          Stream.<Executable>of(
                  () -> heap.free(segment),
                  () -> heap.free(segment.address()),
                  () -> heap.reallocate(segment, 8),
                  () -> heap.realloc(segment.address(), 8),
                  () -> heap.realloc(segment.address(), size(200_000)))
              .forEach(call -> assertRefused(heap, InvalidBlockException.class, call));
          Concurrently.run(
              1,
              _ ->
                  assertRefused(
                      heap, InvalidBlockException.class, () -> heap.free(segment.address())));
        }
      }
    }
    assertEquals(0, heap.stats().liveBlocks());
    freeAll(heap, allocate(heap, 20, size(1000)));
  }
}
