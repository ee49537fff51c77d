package dev.heapsmith.testkit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapStats;
import dev.heapsmith.Sizes;
import java.lang.management.ManagementFactory;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.function.Executable;

/** What the tests of each rule share. Every heap is verified and closed after its test. */
abstract class Rules {
  static final long KIB = 1024;
  static final long MIB = 1024 * KIB;

  final HeapContract contract;
  final CountingSource source = new CountingSource();
  private final Deque<Heap> heaps = new ArrayDeque<>();

  Rules(HeapContract contract) {
    this.contract = contract;
  }

  /** Starts a configuration on the counted source. Memory stays until a test asks otherwise. */
  final HeapConfig.Builder config() {
    return contract.config().source(source).purgeDelay(HeapConfig.NEVER);
  }

  final HeapConfig.Builder limitedTo(long maxSize) {
    return config().maxSize(maxSize).chunkSize(maxSize / 4);
  }

  final Heap open(HeapConfig.Builder config) {
    Heap heap = contract.create(config.build());
    heaps.push(heap);
    return heap;
  }

  /** Closes a heap that is not to be verified. */
  final void close(Heap heap) {
    heaps.removeIf(open -> open == heap);
    heap.close();
  }

  final boolean isPool() {
    return contract.config().build().option("block-size").isPresent();
  }

  /** Skips the rest of a test where there can be no arenas. */
  static void assumeArenas() {
    assumeFalse(
        ManagementFactory.getRuntimeMXBean()
            .getInputArguments()
            .contains("--illegal-native-access=deny"),
        "native access is denied");
  }

  /** Cuts a size to what the strategy can serve. */
  final long size(long wanted) {
    return Math.min(
        wanted, contract.config().build().option("block-size").map(Sizes::parse).orElse(wanted));
  }

  /** Returns the alignment that every block must have. */
  final long naturalAlignment() {
    return contract
        .config()
        .build()
        .option("alignment")
        .map(Sizes::parse)
        .orElse(isPool() ? Math.min(16, Long.lowestOneBit(size(Long.MAX_VALUE))) : 16);
  }

  /** Allocates until the heap refuses. */
  static List<Long> fill(Heap heap, long size) {
    List<Long> blocks = new ArrayList<>();
    for (long address = heap.tryMalloc(size, 1); address != 0; address = heap.tryMalloc(size, 1)) {
      blocks.add(address);
      assertTrue(
          blocks.size() * size <= heap.config().maxSize(),
          "more bytes are live than max-size allows");
    }
    return blocks;
  }

  static List<Long> allocate(Heap heap, int count, long size) {
    return LongStream.generate(() -> heap.malloc(size))
        .limit(count)
        .boxed()
        .collect(Collectors.toCollection(ArrayList::new));
  }

  static void freeAll(Heap heap, Collection<Long> blocks) {
    blocks.forEach(heap::free);
  }

  /** Expects an exception, and that no block came or went. */
  static <T extends Throwable> T assertRefused(Heap heap, Class<T> expected, Executable call) {
    HeapStats before = heap.stats();
    T thrown = assertThrows(expected, call);
    assertEquals(before.liveBlocks(), heap.stats().liveBlocks(), "live blocks after a refusal");
    assertEquals(before.usedBytes(), heap.stats().usedBytes(), "used bytes after a refusal");
    return thrown;
  }

  @AfterEach
  final void verifyAndClose() {
    source.beforeEachCall(() -> {});
    for (Heap heap : heaps) {
      try (heap) {
        heap.verify();
      }
    }
    Concurrently.await("closed heaps have given all back", () -> source.outstandingBytes() == 0);
  }
}
