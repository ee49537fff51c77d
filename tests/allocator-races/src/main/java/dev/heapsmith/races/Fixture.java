package dev.heapsmith.races;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapStats;
import dev.heapsmith.Heaps;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.sync.Waiting;
import dev.heapsmith.spi.HeapProvider;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/** Small heaps, cheap enough to make for every trial of a race. */
final class Fixture {
  static final String OK = "ok";
  static final long BLOCK = 64;
  static final long CHUNK = 16 * 1024;

  /** JDK arenas that the collector frees. Their pages are not flat. */
  private static final MemorySource FOREIGN =
      new MemorySource() {
        @Override
        public MemorySegment acquire(long size, long alignment) {
          return Arena.ofAuto().allocate(size, alignment);
        }

        @Override
        public void release(MemorySegment chunk) {}
      };

  private static final List<Supplier<Heap>> STRATEGIES =
      List.of(
          factory(config("slab")),
          factory(config("slab").source(FOREIGN)),
          factory(config("tlsf")),
          factory(config("pool").option("block-size", BLOCK)));

  private Fixture() {}

  static HeapConfig.Builder config(String type) {
    return HeapConfig.builder("race").type(type).chunkSize(CHUNK).purgeDelay(HeapConfig.NEVER);
  }

  /** Finds the strategy once, as that takes longer than a trial. */
  static Supplier<Heap> factory(HeapConfig.Builder builder) {
    HeapConfig config;
    try (Heap first = Heaps.create(builder.build())) {
      config = first.config();
    }
    HeapProvider provider =
        Heaps.providers().stream()
            .filter(found -> found.name().equals(config.type()))
            .findFirst()
            .orElseThrow();
    return () -> provider.create(config);
  }

  static Heap slab() {
    return STRATEGIES.get(ThreadLocalRandom.current().nextInt(2)).get();
  }

  static Heap anyHeap() {
    return STRATEGIES.get(ThreadLocalRandom.current().nextInt(STRATEGIES.size())).get();
  }

  /** Allocates, marks, checks and frees a few blocks, a few times: mostly on the fast paths. */
  static String churn(Heap heap) {
    long mark = Thread.currentThread().threadId() << 8;
    long[] blocks = new long[4];
    for (int round = 0; round < 8; round++) {
      for (int i = 0; i < blocks.length; i++) {
        blocks[i] = heap.malloc(BLOCK);
        heap.segment(blocks[i]).set(JAVA_LONG, 8, mark + i);
      }
      for (int i = 0; i < blocks.length; i++) {
        if (heap.segment(blocks[i]).get(JAVA_LONG, 8) != mark + i) {
          return "a live block changed";
        }
        heap.free(blocks[i]);
      }
    }
    return OK;
  }

  /** Checks that a heap with no live block is sound and gives everything back, and closes it. */
  static String audit(Heap heap) {
    try (heap) {
      heap.verify();
      heap.trim();
      HeapStats stats = heap.stats();
      return stats.liveBlocks() == 0 && stats.usedBytes() == 0 && stats.reservedBytes() == 0
          ? OK
          : "something was lost";
    }
  }

  /**
   * Does the purge timer's work on the calling thread, until even an idle cache has been emptied.
   */
  static void passThePurgeDelayTwice(Heap heap) {
    for (int tick = 0; tick < 5; tick++) {
      requireNonNull(new InnerHeap(heap).memory()).onTick();
    }
  }

  /** Waits for an address from the other actor, which is not yet there while it is 0. */
  static long await(AtomicLong address) {
    for (int round = 0; address.get() == 0; round++) {
      Waiting.pause(round);
    }
    return address.get();
  }
}
