package dev.heapsmith.arrow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.AllocationReservation;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@ValueSource(strings = {"slab", "tlsf"})
class ReservationsTest {
  private static final long MIB = 1 << 20;
  private static final long LIMIT = 64 * MIB;

  private final Heap heap;
  private final RootAllocator root;

  ReservationsTest(String type) {
    heap = Heaps.create(HeapConfig.builder("arrow").type(type).maxSize(LIMIT).build());
    root = HeapAllocationManagerFactory.rootAllocator(heap);
  }

  @AfterEach
  void nothingIsLeft() {
    try (heap) {
      root.close();
      assertThat(heap.stats().liveBlocks()).isZero();
      assertThat(heap.stats().peakReservedBytes()).isLessThanOrEqualTo(LIMIT);
    }
  }

  private static BufferAllocator child(BufferAllocator parent, long reservation) {
    return parent.newChildAllocator("child", reservation, Long.MAX_VALUE);
  }

  private static void takeAndRelease(BufferAllocator from, long bytes, long piece) {
    Stream.generate(() -> from.buffer(piece))
        .limit(bytes / piece)
        .toList()
        .forEach(ArrowBuf::close);
  }

  /** Fills the heap behind Arrow's back. */
  private List<Long> fillHeap(long size) {
    return Stream.generate(() -> heap.tryMalloc(size, 1)).takeWhile(block -> block != 0).toList();
  }

  private static ArrowBuf transfer(ArrowBuf buffer, BufferAllocator to) {
    try (buffer) {
      return buffer.getReferenceManager().transferOwnership(buffer, to).getTransferredBuffer();
    }
  }

  @Test
  void aReservationHoldsInPiecesAndWholeWhileASiblingChurns() {
    for (int seed = 0; seed < 4; seed++) {
      Random random = new Random(seed);
      long reserved = random.nextInt(4, 17) * MIB;
      List<ArrowBuf> live = new ArrayList<>();
      try (BufferAllocator keeper = child(root, reserved);
          BufferAllocator sibling = child(root, 0)) {
        for (int step = 1; step <= 2000; step++) {
          try {
            live.add(sibling.buffer(1L << random.nextInt(9, 22)));
          } catch (OutOfMemoryException full) {
            live.remove(random.nextInt(live.size())).close();
          }
          if (step % 100 == 0) {
            takeAndRelease(keeper, reserved, reserved >> random.nextInt(9));
            takeAndRelease(keeper, reserved, reserved);
          }
        }
        assertThat(sibling.getPeakMemoryAllocation()).isGreaterThan((LIMIT - reserved) * 9 / 10);
        live.forEach(ArrowBuf::close);
      }
    }
  }

  @Test
  void nestedReservationsHoldAgainstTheHeapsOtherUsers() {
    try (BufferAllocator query = child(root, 16 * MIB)) {
      List<Long> others = fillHeap(100_000);
      try (BufferAllocator scan = child(query, 12 * MIB);
          BufferAllocator unreserved = child(scan, 0);
          ArrowBuf own = query.buffer(4 * MIB)) {
        takeAndRelease(unreserved, 12 * MIB, 12 * MIB);
        assertThat(query.getAllocatedMemory()).isEqualTo(12 * MIB + own.capacity());
      }
      takeAndRelease(query, 16 * MIB, 16 * MIB);
      others.forEach(heap::free);
    }
  }

  @Test
  void aBufferLargerThanTheReservationNeedsRoomOnlyForTheRest() {
    try (BufferAllocator query = child(root, 32 * MIB);
        BufferAllocator scan = child(query, 0)) {
      try (ArrowBuf large = scan.buffer(48 * MIB)) {
        large.setLong(large.capacity() - 8, 1);
        takeAndRelease(root, 14 * MIB, 14 * MIB);
      }
      List<Long> others = fillHeap(100_000);
      assertThat(others.size() * 100_000L).isGreaterThan(28 * MIB);
      assertThatThrownBy(() -> query.buffer(48 * MIB)).isInstanceOf(OutOfMemoryException.class);
      takeAndRelease(query, 32 * MIB, 32 * MIB);
      others.forEach(heap::free);
    }
  }

  @Test
  void aBufferLargerThanTheReservationMayOutliveItsAllocator() {
    ArrowBuf result;
    try (BufferAllocator query = child(root, MIB)) {
      result = transfer(query.buffer(3 * MIB), root);
    }
    result.close();
  }

  @Test
  void aTransferredBufferTakesOnlyItsOwnBytesOfTheReservationUntilItIsReleased() {
    try (BufferAllocator query = child(root, 4 * MIB)) {
      List<Long> others = fillHeap(100_000);
      try (ArrowBuf _ = transfer(query.buffer(64), root)) {
        assertThatThrownBy(() -> query.buffer(4 * MIB)).isInstanceOf(OutOfMemoryException.class);
        takeAndRelease(query, 4 * MIB - 64, 64);
      }
      takeAndRelease(query, 4 * MIB, 4 * MIB);
      others.forEach(heap::free);
    }
  }

  @Test
  void reservationsMayAddUpToTheLimit() {
    for (int count : new int[] {1, 3, 64}) {
      List<BufferAllocator> children =
          Stream.generate(() -> child(root, LIMIT / count)).limit(count).toList();
      List<ArrowBuf> buffers = new ArrayList<>();
      for (BufferAllocator each : children) {
        IntStream.range(0, 15).forEach(_ -> buffers.add(each.buffer(LIMIT / count / 16)));
      }
      assertThat(buffers).hasSize(15 * count);
      buffers.forEach(ArrowBuf::close);
      children.forEach(BufferAllocator::close);
    }
  }

  @Test
  void aLateReservationIsBackedByGapsOrRefused() {
    List<Long> blocks = new ArrayList<>(fillHeap(MIB / 4));
    assertThatThrownBy(() -> child(root, 8 * MIB)).isInstanceOf(OutOfMemoryException.class);
    assertThat(root.getChildAllocators()).isEmpty();
    Collections.shuffle(blocks, new Random(1));
    IntStream.range(0, 64).forEach(_ -> heap.free(blocks.removeLast()));
    try (BufferAllocator late = child(root, 8 * MIB)) {
      blocks.addAll(fillHeap(4096));
      takeAndRelease(late, 8 * MIB, 64 << 10);
    }
    blocks.forEach(heap::free);
  }

  @Test
  void resultsOutliveTheirQueriesWithoutUsingUpTheHeap() {
    List<ArrowBuf> results = new ArrayList<>();
    for (int i = 0; i < 200; i++) {
      try (BufferAllocator query = child(root, 4 * MIB)) {
        takeAndRelease(query, 4 * MIB, 4 * MIB);
        ArrowBuf result = query.buffer(4096);
        result.setInt(0, i);
        results.add(transfer(result, root));
      }
    }
    takeAndRelease(root, 56 * MIB, 56 * MIB);
    assertThat(results.stream().map(result -> result.getInt(0)))
        .containsExactlyElementsOf(IntStream.range(0, 200).boxed().toList());
    results.forEach(ArrowBuf::close);
  }

  @Test
  void whatAClosedChildLeavesInItsParentsReservationStaysTheParents() {
    try (BufferAllocator query = child(root, 16 * MIB)) {
      ArrowBuf result;
      try (BufferAllocator scan = child(query, 16 * MIB)) {
        result = transfer(scan.buffer(MIB), query);
      }
      List<Long> others = fillHeap(100_000);
      assertThatThrownBy(() -> root.buffer(MIB)).isInstanceOf(OutOfMemoryException.class);
      takeAndRelease(query, 15 * MIB, 15 * MIB);
      result.close();
      takeAndRelease(query, 16 * MIB, 16 * MIB);
      others.forEach(heap::free);
    }
  }

  @Test
  void anAllocationReservationKeepsItsRoomFromAGreedySibling() {
    List<ArrowBuf> greedy = new ArrayList<>();
    try (AllocationReservation reservation = root.newReservation()) {
      assertThat(reservation.add(16 * MIB)).isTrue();
      assertThatThrownBy(() -> Stream.generate(() -> root.buffer(70_001)).forEach(greedy::add))
          .isInstanceOf(OutOfMemoryException.class);
      reservation.allocateBuffer().close();
    }
    greedy.forEach(ArrowBuf::close);
  }

  @Test
  void buffersOfManyThreadsAndQueriesNeverOverlap() {
    try (BufferAllocator shared = child(root, 2 * MIB)) {
      IntStream.range(0, 4).parallel().forEach(seed -> runQueries(shared, new Random(seed)));
    }
  }

  private void runQueries(BufferAllocator parent, Random random) {
    List<ArrowBuf> results = new ArrayList<>();
    for (int i = 0; i < 500; i++) {
      try (BufferAllocator query = child(parent, random.nextInt(300_000));
          AllocationReservation odd = query.newReservation()) {
        assertThat(odd.add(16L) && odd.add(random.nextLong(50_000))).isTrue();
        for (ArrowBuf buffer :
            List.of(odd.allocateBuffer(), query.buffer(random.nextInt(8, 100_000)))) {
          assertThat(buffer.memoryAddress() % 64).isZero();
          buffer.setLong(0, buffer.memoryAddress());
          buffer.setLong(buffer.capacity() - 8, buffer.memoryAddress());
          results.add(transfer(buffer, root));
        }
      }
      while (results.size() > 20) {
        try (ArrowBuf result = results.remove(random.nextInt(results.size()))) {
          assertThat(List.of(result.getLong(0), result.getLong(result.capacity() - 8)))
              .containsOnly(result.memoryAddress());
        }
      }
    }
    results.forEach(ArrowBuf::close);
  }
}
