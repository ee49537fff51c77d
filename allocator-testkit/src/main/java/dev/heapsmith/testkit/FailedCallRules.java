package dev.heapsmith.testkit;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapExhaustedException;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

/** A failed call changes nothing. */
abstract class FailedCallRules extends Rules {
  FailedCallRules(HeapContract contract) {
    super(contract);
  }

  @Test
  void aFailedReallocationLeavesTheBlock() {
    Heap heap = open(limitedTo(256 * KIB));
    MemorySegment block = heap.allocate(size(1000));
    Contents.fill(block, 1);
    fill(heap, size(1000));
    for (long size : new long[] {200 * KIB, MIB}) {
      assertRefused(heap, HeapExhaustedException.class, () -> heap.reallocate(block, size));
      Contents.check(heap.segment(block.address()).asSlice(0, block.byteSize()), 1);
    }
  }

  @Test
  void aCopyThatThrowsLeaksNothing() {
    Heap heap = open(config());
    MemorySegment tooShort = MemorySegment.ofArray(new byte[1]);
    assertRefused(
        heap,
        IndexOutOfBoundsException.class,
        () -> heap.allocateFrom(JAVA_BYTE, tooShort, JAVA_BYTE, 1, 1));
    assertRefused(heap, IllegalArgumentException.class, () -> heap.allocateFrom(ADDRESS, tooShort));
    assertEquals("hello", heap.allocateFrom("hello").getString(0));
  }

  @Test
  void aRefusedReconfigurationChangesNothing() {
    Heap heap = open(limitedTo(MIB));
    HeapConfig before = heap.config();
    Exception type =
        assertThrows(
            HeapConfigException.class,
            () -> heap.reconfigure(c -> c.maxSize(2 * MIB).type("other")));
    assertTrue(String.valueOf(type.getMessage()).contains("type"));
    assertThrows(
        HeapConfigException.class,
        () -> heap.reconfigure(c -> c.maxSize(2 * MIB).option("no-such-key", 1)));
    assertEquals(before.options(), heap.config().options());
    fill(heap, size(4000));
    assertTrue(source.peakBytes() <= MIB);
  }
}
