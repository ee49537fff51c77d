package dev.heapsmith.testkit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** Blocks are distinct, aligned, and as large as asked. */
abstract class BlockRules extends Rules {
  BlockRules(HeapContract contract) {
    super(contract);
  }

  @Test
  void blocksAreAlignedAndDoNotOverlap() {
    Heap heap = open(config());
    NavigableMap<Long, Long> ends = new TreeMap<>();
    for (long wanted = 0; wanted < 300_000; wanted += 1 + wanted / 16) {
      long address = heap.malloc(size(wanted));
      assertEquals(0, address % naturalAlignment());
      assertTrue(heap.segment(address).byteSize() >= size(wanted));
      assertEquals(null, ends.put(address, address + heap.segment(address).byteSize()));
    }
    ends.forEach(
        (start, end) -> assertTrue(ends.subMap(start, false, end, false).isEmpty(), "overlap"));
  }

  @Test
  void sizeZeroGivesDistinctBlocks() {
    Heap heap = open(config());
    long shrunk = heap.realloc(heap.malloc(size(100)), 0);
    List<Long> blocks =
        List.of(heap.malloc(0), heap.realloc(0, 0), heap.allocate(0).address(), shrunk);
    assertEquals(4, blocks.stream().filter(address -> address != 0).distinct().count());
    freeAll(heap, blocks);
  }

  @Test
  void segmentsAreZeroedAndExact() {
    Heap heap = open(config());
    for (long wanted : new long[] {1, 7, 24, 100, 1000, 5000, 70_000}) {
      for (int round = 0; round < 3; round++) {
        MemorySegment block = heap.allocate(size(wanted));
        assertEquals(-1, block.mismatch(MemorySegment.ofArray(new byte[(int) size(wanted)])));
        heap.free(block.fill((byte) -1));
      }
    }
  }

  @Test
  void reallocateKeepsTheBytesAndZeroesTheRest() {
    Heap heap = open(config());
    MemorySegment block = heap.reallocate(MemorySegment.NULL, 3);
    for (long wanted : new long[] {9, 20, 5, 24, 900, 100_000, 3 * MIB, 50, 60}) {
      heap.segment(block.address()).fill((byte) -1);
      Contents.fill(block, wanted);
      long kept = Math.min(block.byteSize(), size(wanted));
      block = heap.reallocate(block, size(wanted));
      Contents.check(block.asSlice(0, kept), wanted);
      assertEquals(
          -1,
          block
              .asSlice(kept)
              .mismatch(MemorySegment.ofArray(new byte[(int) (size(wanted) - kept)])));
    }
    assertEquals(1, heap.stats().liveBlocks());
  }

  @Test
  void anyAlignmentIsKeptThroughReallocation() {
    Heap heap = open(config());
    for (long alignment = 1;
        alignment <= (isPool() ? naturalAlignment() : 2 * MIB);
        alignment *= 2) {
      long address = heap.malloc(size(40), alignment);
      for (long wanted : new long[] {0, 100, 3000, 50_000, 10}) {
        assertEquals(0, address % alignment);
        heap.malloc(size(40));
        address = heap.realloc(address, size(wanted));
      }
      assertEquals(0, address % alignment);
    }
  }

  @Test
  void badArgumentsAreRefusedAndHugeOnesDoNotWrap() {
    Heap heap = open(limitedTo(MIB));
    long block = heap.malloc(1);
    assertRefused(heap, IllegalArgumentException.class, () -> heap.malloc(-1));
    assertRefused(heap, IllegalArgumentException.class, () -> heap.realloc(block, Long.MIN_VALUE));
    for (long alignment : new long[] {0, 3, -16, Long.MIN_VALUE}) {
      assertRefused(heap, IllegalArgumentException.class, () -> heap.allocate(1, alignment));
      assertRefused(heap, IllegalArgumentException.class, () -> heap.tryMalloc(1, alignment));
    }
    for (long size :
        new long[] {1L << 31, 1L << 32, (1L << 32) + 8, Long.MAX_VALUE - 15, Long.MAX_VALUE}) {
      assertRefused(heap, HeapExhaustedException.class, () -> heap.malloc(size));
      assertRefused(heap, HeapExhaustedException.class, () -> heap.malloc(size, 1L << 62));
      assertRefused(heap, HeapExhaustedException.class, () -> heap.realloc(block, size));
    }
    assertRefused(heap, HeapExhaustedException.class, () -> heap.malloc(1, 1L << 62));
  }
}
