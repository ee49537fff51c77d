package dev.heapsmith.testkit;

import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.MemorySources;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import org.junit.jupiter.api.Test;

/** Random calls, checked against a map of what should be live. */
abstract class ModelRules extends Rules {
  private record Block(long size, long alignment, long seed) {}

  private final NavigableMap<Long, Block> model = new TreeMap<>();
  private final List<Long> addresses = new ArrayList<>();
  private long largest;
  private long largestAlignment;

  ModelRules(HeapContract contract) {
    super(contract);
  }

  @Test
  void randomCallsMatchTheModel() {
    run(open(config().chunkSize(256 * KIB)), 1, false);
  }

  @Test
  void randomCallsMatchTheModelAtTheLimit() {
    run(open(limitedTo(700 * KIB)), 2, false);
  }

  @Test
  void reconfiguringBetweenCallsLosesNoByte() {
    run(open(config()), 3, true);
  }

  private void run(Heap heap, long seed, boolean reconfigure) {
    largest = size(300_000);
    largestAlignment = isPool() ? naturalAlignment() : 8192;
    heap.reconfigure(c -> c.option("on-failure", "return-null"));
    RandomGenerator random = new SplittableRandom(seed);
    for (int step = 0; step < 6000; step++) {
      int choice = random.nextInt(100);
      if (addresses.isEmpty() || choice < (step % 2000 < 1200 ? 55 : 20)) {
        long alignment =
            random.nextInt(4) == 0 ? Math.min(largestAlignment, 1L << random.nextInt(14)) : 1;
        Block block = new Block(randomSize(random), alignment, step);
        add(heap, heap.malloc(block.size, alignment), block, 0);
      } else if (choice < 80) {
        long address = addresses.remove(random.nextInt(addresses.size()));
        check(heap, address, requireNonNull(model.remove(address)));
        heap.free(address);
      } else if (choice < 84) {
        long old = addresses.remove(random.nextInt(addresses.size()));
        Block block = requireNonNull(model.remove(old));
        add(heap, heap.relocate(old), block, block.size);
      } else if (choice < 98) {
        reallocate(heap, random);
      } else if (reconfigure) {
        heap.reconfigure(c -> reconfigure(c, random));
      } else if (choice == 98) {
        heap.trim();
      }
      if (step % 500 == 499) {
        checkAll(heap);
      }
    }
  }

  private long randomSize(RandomGenerator random) {
    return Math.min(
        largest, random.nextLong(4L << random.nextInt(random.nextInt(8) == 0 ? 17 : 10)));
  }

  private void reallocate(Heap heap, RandomGenerator random) {
    long old = addresses.remove(random.nextInt(addresses.size()));
    Block before = requireNonNull(model.remove(old));
    Block after = new Block(randomSize(random), before.alignment, before.seed);
    long address = heap.realloc(old, after.size);
    if (address == 0) {
      add(heap, old, before, before.size);
    } else {
      add(heap, address, after, Math.min(before.size, after.size));
    }
  }

  private void add(Heap heap, long address, Block block, long kept) {
    if (address != 0) {
      assertEquals(0, address % block.alignment);
      Contents.check(heap.segment(address).asSlice(0, kept), block.seed);
      Contents.fill(heap.segment(address).asSlice(0, block.size), block.seed);
      assertEquals(null, model.put(address, block), "an address was handed out twice");
      addresses.add(address);
    }
  }

  private static void check(Heap heap, long address, Block block) {
    Contents.check(heap.segment(address).asSlice(0, block.size), block.seed);
  }

  private void reconfigure(HeapConfig.Builder config, RandomGenerator random) {
    config
        .option("chunk-size", random.nextInt(3) == 0 ? "auto" : KIB << random.nextInt(2, 11))
        .option("profile", random.nextBoolean())
        .option("profile-interval", "64k")
        .maxSize(random.nextBoolean() ? Long.MAX_VALUE : KIB << random.nextInt(8, 14))
        .largeBlocks(
            random.nextBoolean() ? HeapConfig.LargeBlocks.DIRECT : HeapConfig.LargeBlocks.RETAINED)
        .purgeDelay(random.nextBoolean() ? Duration.ZERO : HeapConfig.NEVER)
        .threadSafe(random.nextBoolean())
        .source(random.nextBoolean() ? source : MemorySources.operatingSystem());
    if (!isPool()) {
      config.minAllocSize(random.nextInt(300));
    }
    contract.reconfigureAtRandom(config, random);
  }

  private void checkAll(Heap heap) {
    heap.verify();
    model.forEach((address, block) -> check(heap, address, block));
    Map<Long, Long> walked = new TreeMap<>();
    heap.walk(
        new BlockVisitor() {
          private long next;
          private long chunkEnd;

          @Override
          public void chunk(long address, long size) {
            assertTrue(address >= chunkEnd);
            next = address;
            chunkEnd = address + size;
          }

          @Override
          public void block(long address, long size, boolean used) {
            assertTrue(
                address >= next && address + size <= chunkEnd, "blocks rise, inside their chunk");
            next = address + size;
            if (used) {
              walked.put(address, size);
            }
          }
        });
    assertEquals(model.keySet(), walked.keySet());
    assertEquals(model.size(), heap.stats().liveBlocks());
    assertEquals(walked.values().stream().mapToLong(size -> size).sum(), heap.stats().usedBytes());
  }
}
