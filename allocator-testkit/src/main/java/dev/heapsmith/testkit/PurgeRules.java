package dev.heapsmith.testkit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.heapsmith.Heap;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Unused memory goes back to the source. */
abstract class PurgeRules extends Rules {
  PurgeRules(HeapContract contract) {
    super(contract);
  }

  private void burst(Heap heap) {
    List<Long> blocks = allocate(heap, 3000, size(300));
    blocks.addAll(allocate(heap, 3, size(200_000)));
    Collections.shuffle(blocks, new Random(1));
    freeAll(heap, blocks);
  }

  @Test
  void trimGivesEverythingBackAtOnce() {
    Heap heap = open(config().chunkSize(64 * KIB));
    burst(heap);
    long held = source.outstandingBytes();
    assertTrue(held > 0);
    assertEquals(held, heap.trim());
    assertEquals(0, source.outstandingBytes());
  }

  @Test
  void anIdleHeapGivesEverythingBack() {
    Heap heap = open(config().chunkSize(64 * KIB));
    burst(heap);
    heap.reconfigure(c -> c.purgeDelay(Duration.ofMillis(20)));
    Concurrently.await("the heap is empty", () -> source.outstandingBytes() == 0);
  }

  @Test
  void anUnsynchronisedHeapGivesItsEmptyChunksBack() {
    Heap heap =
        open(
            config()
                .chunkSize(64 * KIB)
                .threadSafe(false)
                .purgeDelay(Duration.ofMillis(20))
                .option("debug-quarantine", 0));
    burst(heap);
    Concurrently.await("the heap is empty", () -> source.outstandingBytes() == 0);
  }

  @Test
  void purgingHolesSparesTheBlocksBetween() {
    long released = trimBetweenSurvivors(open(config()));
    assertTrue(source.purgedBytes() > 0, "no hole was purged");
    assertTrue(
        released + source.purgedBytes() >= 1000 * size(500),
        "only " + released + " bytes were released, and " + source.purgedBytes() + " purged");
  }

  @Test
  void theHolesOfALargeChunkArePurged() {
    trimBetweenSurvivors(open(config().chunkSize(2 * MIB)));
    assertTrue(
        source.purgedBytes() >= 1000 * size(500),
        "only " + source.purgedBytes() + " bytes were purged");
  }

  /** Frees all but a few of many blocks, trims, checks those few, and returns what trim did. */
  private long trimBetweenSurvivors(Heap heap) {
    List<Long> blocks = allocate(heap, 4000, size(500));
    List<MemorySegment> kept = new ArrayList<>();
    for (int i = 0; i < blocks.size(); i++) {
      if (i % 700 == 0) {
        kept.add(heap.segment(blocks.get(i)));
        Contents.fill(kept.getLast(), blocks.get(i));
      } else {
        heap.free(blocks.get(i));
      }
    }
    long released = heap.trim();
    kept.forEach(block -> Contents.check(block, block.address()));
    return released;
  }
}
