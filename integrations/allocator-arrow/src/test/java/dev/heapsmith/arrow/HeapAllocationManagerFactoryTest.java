package dev.heapsmith.arrow;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.Heaps;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.apache.arrow.memory.AllocationListener;
import org.apache.arrow.memory.AllocationOutcome;
import org.apache.arrow.memory.AllocationReservation;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@ValueSource(strings = {"slab", "tlsf", "debug"})
class HeapAllocationManagerFactoryTest {
  private final Heap heap;
  private final RootAllocator allocator;

  HeapAllocationManagerFactoryTest(String type) {
    heap = Heaps.create(HeapConfig.builder("arrow").type(type).maxSize(32 << 20).build());
    allocator = HeapAllocationManagerFactory.rootAllocator(heap);
  }

  @AfterEach
  void nothingIsLeft() {
    allocator.close();
    assertThat(heap.stats().liveBlocks()).isZero();
    heap.close();
  }

  @Test
  void buffersAreBlocksAlignedTo64AndNotRoundedToPowersOfTwo() {
    try (ArrowBuf buffer = allocator.buffer(70_001)) {
      assertThat(buffer.memoryAddress() % 64).isZero();
      assertThat(heap.segment(buffer.memoryAddress()).byteSize()).isEqualTo(70_016);
      assertThat(allocator.getAllocatedMemory()).isEqualTo(70_016);
    }
  }

  @Test
  void arrowsAccountsBalanceWhateverTheHeapRoundsTo() {
    allocator.buffer(1100).close();
    assertThat(allocator.getPeakMemoryAllocation()).isEqualTo(1152);
    assertThat(allocator.getAllocatedMemory()).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"throw", "return-null"})
  void exhaustionIsArrowsException(String onFailure) {
    heap.reconfigure(config -> config.option("on-failure", onFailure));
    assertThatThrownBy(() -> allocator.buffer(64 << 20)).isInstanceOf(OutOfMemoryException.class);
    assertThat(allocator.getAllocatedMemory()).isZero();
  }

  @Test
  void vectorsGrowAndSurviveAnIpcRoundTrip() throws IOException {
    IntVector ids = new IntVector("id", allocator);
    VarCharVector names = new VarCharVector("name", allocator);
    try (VectorSchemaRoot table = VectorSchemaRoot.of(ids, names)) {
      for (int row = 0; row < 50_000; row++) {
        ids.setSafe(row, row * row);
        if (row % 7 != 0) {
          names.setSafe(row, ("näme " + row).getBytes(UTF_8));
        }
      }
      table.setRowCount(50_000);
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      try (ArrowStreamWriter writer = new ArrowStreamWriter(table, null, bytes)) {
        writer.writeBatch();
      }
      try (ArrowStreamReader reader =
          new ArrowStreamReader(new ByteArrayInputStream(bytes.toByteArray()), allocator)) {
        assertThat(reader.loadNextBatch()).isTrue();
        assertThat(reader.getVectorSchemaRoot().contentToTSVString())
            .isEqualTo(table.contentToTSVString());
        assertThat(heap.stats().usedBytes())
            .isGreaterThanOrEqualTo(allocator.getAllocatedMemory())
            .isGreaterThan(1 << 20);
      }
    }
  }

  @Test
  void theLimitIsTheHeapsAsItChanges() {
    assertThat(allocator.getLimit()).isEqualTo(32 << 20);
    heap.reconfigure(config -> config.maxSize(48 << 20));
    assertThat(allocator.getLimit()).isEqualTo(48 << 20);
    assertThat(allocator.getHeadroom()).isEqualTo(48 << 20);
  }

  /** Takes buffers of one size until it is refused, and returns them. */
  private static Deque<ArrowBuf> takeAll(BufferAllocator from, long size) {
    Deque<ArrowBuf> held = new ArrayDeque<>();
    try {
      while (true) {
        held.add(from.buffer(size));
      }
    } catch (OutOfMemoryException full) {
      return held;
    }
  }

  private static List<Object> reservationsAndHeadroomOf(BufferAllocator root) {
    try (BufferAllocator child = root.newChildAllocator("child", 8 << 20, Long.MAX_VALUE);
        BufferAllocator sibling = root.newChildAllocator("sibling", 0, Long.MAX_VALUE);
        AllocationReservation reservation = sibling.newReservation()) {
      return List.of(
          reservation.add(1L << 30),
          reservation.add(4L << 20),
          root.getHeadroom(),
          child.getHeadroom(),
          sibling.getHeadroom(),
          String.valueOf(
              catchThrowable(() -> root.newChildAllocator("huge", 1 << 30, 1 << 30).close())));
    }
  }

  @Test
  void reservationsAndHeadroomAreAsOnArrowsOwnRoot() {
    try (RootAllocator arrows = new RootAllocator(32 << 20)) {
      assertThat(reservationsAndHeadroomOf(allocator)).isEqualTo(reservationsAndHeadroomOf(arrows));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1 << 20, 1100, 70_001})
  void aGreedySiblingLeavesAChildWhatItReserved(int greedySize) {
    try (BufferAllocator child = allocator.newChildAllocator("child", 8 << 20, Long.MAX_VALUE);
        BufferAllocator sibling = allocator.newChildAllocator("sibling", 0, Long.MAX_VALUE)) {
      Deque<ArrowBuf> greedy = takeAll(sibling, greedySize);
      long siblingsChunks = heap.stats().reservedBytes() - (8 << 20);
      Deque<ArrowBuf> reserved = takeAll(child, 1 << 20);
      greedy.forEach(ArrowBuf::close);
      reserved.forEach(ArrowBuf::close);
      assertThat(siblingsChunks).isBetween(20L << 20, 24L << 20);
      assertThat(reserved).hasSizeGreaterThanOrEqualTo(8);
    }
  }

  @Test
  void aChildFollowsTheHeapsLimitAndALowerOneOfTheRoots() {
    try (BufferAllocator child = allocator.newChildAllocator("child", 0, Long.MAX_VALUE)) {
      heap.reconfigure(config -> config.maxSize(48 << 20));
      child.buffer(40 << 20).close();
      allocator.setLimit(1 << 20);
      heap.reconfigure(config -> config.maxSize(16 << 20));
      assertThat(child.getHeadroom()).isEqualTo(1 << 20);
      allocator.setLimit(Long.MAX_VALUE);
      assertThat(child.getHeadroom()).isEqualTo(16 << 20);
    }
  }

  @Test
  void theHeapsHandlerMakesRoomAtArrowsLimitBeforeAListenerIsAsked() {
    Deque<ArrowBuf> cached = new ArrayDeque<>();
    heap.reconfigure(
        config ->
            config.errorHandler(
                HeapErrorHandler.evicting(
                    () -> !cached.isEmpty() && cached.pop().getReferenceManager().release())));
    AllocationListener unneeded =
        new AllocationListener() {
          @Override
          public boolean onFailedAllocation(long size, AllocationOutcome outcome) {
            throw new AssertionError("the handler had made room");
          }
        };
    try (BufferAllocator child = allocator.newChildAllocator("child", unneeded, 0, 1 << 30)) {
      for (BufferAllocator from : List.of(allocator, allocator, child, child)) {
        cached.add(from.buffer(20 << 20));
      }
      assertThat(cached).hasSize(1);
      cached.pop().close();
    }
  }

  @Test
  void theHeapsHandlerCanRaiseTheLimit() {
    heap.reconfigure(
        config ->
            config.errorHandler(
                _ -> {
                  heap.reconfigure(raised -> raised.maxSize(64 << 20));
                  return HeapErrorHandler.Action.TRY_AGAIN;
                }));
    allocator.buffer(40 << 20).close();
    assertThat(allocator.getLimit()).isEqualTo(64 << 20);
  }

  @Test
  void aListenerCanSpillWhenTheHeapIsFull() {
    Deque<ArrowBuf> held = new ArrayDeque<>();
    AllocationListener spiller =
        new AllocationListener() {
          @Override
          public boolean onFailedAllocation(long size, AllocationOutcome outcome) {
            assertThat(outcome.isOk()).isFalse();
            held.pop().close();
            return true;
          }
        };
    try (BufferAllocator query = allocator.newChildAllocator("query", spiller, 0, Long.MAX_VALUE)) {
      held.add(query.buffer(20 << 20));
      query.buffer(20 << 20).close();
    }
    assertThat(held).isEmpty();
  }

  @Test
  void theApplicationsOwnChoiceOfDefaultStands() {
    assertThat(String.valueOf(RootAllocator.defaultConfig())).contains("NettyAllocationManager");
  }

  @Test
  void aReservationLeavesTheRestOfASmallHeapToOthers() {
    heap.reconfigure(config -> config.maxSize(1 << 20));
    try (RootAllocator root = HeapAllocationManagerFactory.rootAllocator(heap);
        BufferAllocator child = root.newChildAllocator("child", 256 << 10, 1 << 20);
        ArrowBuf others = root.buffer(4096);
        ArrowBuf reserved = child.buffer(256 << 10)) {
      assertThat(others.capacity() + reserved.capacity()).isEqualTo(260 << 10);
    }
  }
}
