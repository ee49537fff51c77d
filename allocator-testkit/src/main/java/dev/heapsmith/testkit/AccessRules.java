package dev.heapsmith.testkit;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.heapsmith.Heap;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.core.source.Posix;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.List;
import java.util.Set;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * The accessors, buffers and shared arenas reach blocks as segments do, and nothing reaches another
 * heap's.
 */
abstract class AccessRules extends Rules {
  AccessRules(HeapContract contract) {
    super(contract);
  }

  @Test
  void accessorsAgreeWithSegmentsOnValuesAndRefusals() {
    Heap heap = open(config());
    for (long wanted : new long[] {0, 24, 1000, 100_000}) {
      long block = heap.malloc(size(wanted));
      MemorySegment segment = heap.segment(block);
      long size = heap.sizeOf(block);
      assertEquals(segment.byteSize(), size);
      for (long offset :
          new long[] {
            -8, -1, 0, 1, 8, size - 8, size - 7, size - 1, size, Long.MAX_VALUE - 3, Long.MIN_VALUE
          }) {
        assertEquals(
            outcome(() -> set(segment, offset, 7)),
            outcome(() -> set(heap, block, offset, offset)),
            "at " + offset);
        assertEquals(
            outcome(() -> segment.get(JAVA_LONG, offset)),
            outcome(() -> heap.get(JAVA_LONG, block, offset)),
            "at " + offset);
        assertEquals(
            outcome(() -> segment.get(JAVA_BYTE, offset)),
            outcome(() -> heap.get(JAVA_BYTE, block, offset)),
            "at " + offset);
      }
      heap.free(block);
      assertThrows(InvalidBlockException.class, () -> heap.get(JAVA_BYTE, block, 0));
      assertThrows(InvalidBlockException.class, () -> heap.sizeOf(block));
    }
  }

  private static long set(MemorySegment segment, long offset, long value) {
    segment.set(JAVA_LONG, offset, value);
    return 0;
  }

  private static long set(Heap heap, long block, long offset, long value) {
    heap.set(JAVA_LONG, block, offset, value);
    return heap.segment(block).get(JAVA_LONG, offset) - value;
  }

  private static Object outcome(LongSupplier access) {
    try {
      return access.getAsLong();
    } catch (IndexOutOfBoundsException | IllegalArgumentException refused) {
      return refused.getClass();
    }
  }

  @Test
  void atomicsAndCopiesHaveEveryCheck() {
    Heap heap = open(config());
    long block = heap.malloc(size(24), Long.BYTES);
    long size = heap.sizeOf(block);
    List<LongConsumer> accesses =
        List.of(
            offset -> heap.getAcquire(JAVA_LONG, block, offset),
            offset -> heap.setRelease(JAVA_INT, block, offset, 1),
            offset -> heap.compareAndSet(JAVA_INT, block, offset, 1, 2),
            offset -> heap.getAndAdd(JAVA_LONG, block, offset, 1),
            offset -> heap.read(block, offset, new byte[8]),
            offset -> heap.write(block, offset, new byte[8]));
    for (LongConsumer access : accesses) {
      access.accept(8);
      assertThrows(IndexOutOfBoundsException.class, () -> access.accept(-8));
      assertThrows(IndexOutOfBoundsException.class, () -> access.accept((size + 7) & -8));
    }
    accesses
        .subList(0, 4)
        .forEach(atomic -> assertThrows(IllegalArgumentException.class, () -> atomic.accept(2)));
    heap.write(block, 3, new byte[] {1, 2, 3});
    heap.read(block, 3, heap.segment(block).asSlice(4, 3));
    assertEquals(3, heap.get(JAVA_BYTE, block, 6));
    heap.free(block);
    accesses.forEach(access -> assertThrows(InvalidBlockException.class, () -> access.accept(8)));
  }

  @Test
  void noAtomicUpdateIsLost() {
    Heap heap = open(config());
    long block = heap.allocate(size(24), Long.BYTES).address();
    Concurrently.run(
        4,
        _ -> {
          for (int done = 0; done < 10_000; ) {
            int seen = heap.getAcquire(JAVA_INT, block, 8);
            if (heap.compareAndSet(JAVA_INT, block, 8, seen, seen - 1)) {
              heap.getAndAdd(JAVA_LONG, block, 0, 1L << 32);
              done++;
            }
          }
        });
    assertEquals(40_000L << 32, heap.get(JAVA_LONG, block, 0));
    assertEquals(-40_000, heap.get(JAVA_INT, block, 8));
  }

  @Test
  void accessorsMakeNoObject() {
    Heap heap = open(config());
    long small = heap.malloc(size(24));
    long large = heap.malloc(size(100_000));
    assertEquals(
        0,
        Garbage.bytesOf(
            () -> {
              for (int i = 0; i < 100; i++) {
                heap.set(JAVA_LONG, small, 8, heap.get(JAVA_LONG, large, 8) + heap.sizeOf(small));
                heap.getAndAdd(JAVA_LONG, small, 8, heap.getAcquire(JAVA_INT, large, 8));
              }
            }));
  }

  @Test
  void accessorsThatRaceWithFreeTrimAndCloseCompleteOrThrow() {
    for (int round = 0; round < 10; round++) {
      // A write that loses the race is a stale one, which a debug heap would rightly report.
      boolean writes = round % 2 == 0 && contract.config().build().option("debug").isEmpty();
      Heap heap = open(config());
      AtomicLong shared = new AtomicLong(heap.malloc(size(64)));
      AtomicLong completed = new AtomicLong();
      Concurrently.run(
          2,
          thread -> {
            if (thread == 0) {
              try {
                Concurrently.await("an access has completed", () -> completed.get() > 0);
                for (int i = 0; i < 20; i++) {
                  heap.free(shared.get());
                  heap.trim();
                  shared.set(heap.malloc(size(i % 2 == 0 ? 64 : 100_000)));
                }
              } finally {
                close(heap);
              }
              return;
            }
            assertThrows(
                IllegalStateException.class,
                () -> {
                  while (true) {
                    completed.addAndGet(tryAccess(heap, shared.get(), writes) ? 1 : 0);
                  }
                });
          });
    }
  }

  /** Returns false if the block was not live. */
  private static boolean tryAccess(Heap heap, long block, boolean writes) {
    try {
      if (writes) {
        // A late write lands in free memory, and here it misses the tags at a range's ends.
        heap.set(JAVA_INT, block, 8, 42);
      }
      heap.get(JAVA_INT, block, 8);
      return true;
    } catch (InvalidBlockException freed) {
      return false;
    }
  }

  @Test
  void aClosedHeapTakesNoWriteAndLeavesNothingToTheNext() {
    Heap first = open(config());
    long large = first.malloc(size(3 * MIB + 100_000));
    List<Long> stale = allocate(first, 40_000, size(64));
    first.realloc(large, size(6 * MIB + 200_000));
    close(first);
    for (int i = 0; i < stale.size(); i += 500) {
      long block = stale.get(i);
      assertThrows(IllegalStateException.class, () -> first.set(JAVA_BYTE, block, 0, (byte) 1));
    }
    Heap next = open(config());
    next.malloc(size(3 * MIB + 100_000));
    assertEquals(10_000, Set.copyOf(allocate(next, 10_000, size(64))).size());
    assertEquals(10_001, next.stats().liveBlocks());
  }

  @Test
  void aClosedChildsSegmentCannotReachItsSibling() {
    assumeTrue(Posix.AVAILABLE, "chunks that are arenas of the JDK keep their own scopes");
    assumeFalse(isPool(), "a pool's blocks are too small to be chunks");
    MemorySource parent = MemorySources.of(open(config()));
    Heap child = open(config().source(parent));
    MemorySegment stale = child.allocate(64);
    close(child);
    MemorySegment siblings = open(config().source(parent)).allocate(64);
    assertThrows(IllegalStateException.class, () -> stale.set(JAVA_LONG, 0, 99));
    assertEquals(0, siblings.get(JAVA_LONG, 0));
  }

  @Test
  void aHeapThatClosesUnderAPendingReadRefusesEveryCall() throws Exception {
    Heap heap = open(config());
    List<Long> blocks = List.of(heap.malloc(size(24)), heap.malloc(size(100_000)));
    ByteBuffer buffer = heap.allocateBuffer(8);
    Pipe pipe = Pipe.open();
    try (Pipe.SourceChannel in = pipe.source();
        Pipe.SinkChannel out = pipe.sink()) {
      FutureTask<Integer> read = new FutureTask<>(() -> in.read(buffer));
      Thread reader = Thread.ofPlatform().daemon().start(read);
      Concurrently.await("the read is pending", () -> isInNativeRead(reader));
      close(heap);
      for (long block : blocks) {
        assertThrows(IllegalStateException.class, () -> heap.set(JAVA_LONG, block, 0, 1L));
        assertThrows(IllegalStateException.class, () -> heap.get(JAVA_LONG, block, 0));
        assertThrows(IllegalStateException.class, () -> heap.segment(block));
        assertThrows(IllegalStateException.class, () -> heap.free(block));
      }
      assertThrows(IllegalStateException.class, () -> heap.malloc(size(24)));
      out.write(ByteBuffer.allocate(8));
      assertEquals(8, read.get());
    }
  }

  private static boolean isInNativeRead(Thread thread) {
    StackTraceElement[] stack = thread.getStackTrace();
    return stack.length > 0
        && stack[0].isNativeMethod()
        && stack[0].getMethodName().startsWith("read");
  }

  @Test
  void aStaleSegmentNeverChangesAnotherHeapsBlock() {
    Heap first = open(config());
    List<MemorySegment> stale =
        allocate(first, 20, size(100_000)).stream().map(first::segment).toList();
    stale.forEach(first::free);
    first.trim();
    Heap second = open(config());
    List<MemorySegment> blocks =
        Stream.generate(() -> second.allocate(size(100_000))).limit(40).toList();
    stale.stream()
        .filter(segment -> segment.scope().isAlive())
        .forEach(segment -> segment.fill((byte) 1));
    blocks.forEach(
        block ->
            assertEquals(
                -1, block.mismatch(MemorySegment.ofArray(new byte[(int) block.byteSize()]))));
    assertEquals(0, first.allocate(size(100_000)).get(JAVA_BYTE, size(100_000) / 2));
    close(first);
    stale.forEach(
        segment -> assertThrows(IllegalStateException.class, () -> segment.get(JAVA_BYTE, 0)));
  }

  @Test
  void aBufferIsZeroedAndIsFreedWhateverItsPositionAndLimit() {
    Heap heap = open(config());
    ByteBuffer buffer = heap.allocateBuffer(24);
    assertEquals(ByteBuffer.allocate(24), buffer);
    assertRefused(heap, InvalidBlockException.class, () -> heap.free(buffer.slice(8, 8)));
    assertRefused(heap, InvalidBlockException.class, () -> heap.free(ByteBuffer.allocate(8)));
    heap.free(buffer.position(5).limit(9));
    heap.free(heap.allocateBuffer(0));
    assertEquals(0, heap.stats().liveBlocks());
    assertRefused(heap, InvalidBlockException.class, () -> heap.free(buffer));
  }

  @Test
  void anyThreadMayUseAndCloseASharedArena() {
    assumeArenas();
    Heap heap = open(config());
    Arena arena = heap.openSharedArena();
    MemorySegment first = arena.allocate(8);
    assertThrows(IllegalStateException.class, heap::close);
    Concurrently.run(
        3,
        thread -> {
          if (thread == 0) {
            Concurrently.await("the others run", () -> heap.stats().allocations() > 200);
            arena.close();
          } else {
            assertThrows(
                IllegalStateException.class,
                () -> {
                  while (true) {
                    arena.allocate(8).set(JAVA_BYTE, 0, first.get(JAVA_BYTE, 0));
                  }
                });
          }
        });
    assertEquals(0, heap.stats().liveBlocks());
    assertThrows(IllegalStateException.class, arena::close);
  }
}
