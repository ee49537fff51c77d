package dev.heapsmith.testkit;

import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.heapsmith.Heap;
import dev.heapsmith.core.source.Tables;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Resident memory follows live memory, with no help from the purge delay. */
abstract class IdleMemoryRules extends Rules {
  private static final int SEEDS = 4;

  /** The rule's 4 MiB, the newest chunk, and what the threads have freed since their last call. */
  private static final long CONSTANT = 12 * MIB;

  IdleMemoryRules(HeapContract contract) {
    super(contract);
  }

  @Test
  @Tag("counts-resident-pages")
  void idleMemoryStaysWithinAQuarterOfWhatIsLive() {
    assumeTrue(Tables.AVAILABLE, "only Linux tells which pages are resident");
    for (int seed = 1; seed <= SEEDS; seed++) {
      Heap heap = open(config().option("debug-quarantine", 0));
      MemoryPattern.Peaks peaks = MemoryPattern.run(seed, heap, size(Long.MAX_VALUE));
      assertTrue(
          peaks.residentBytes() <= peaks.pinnedBytes() * 5 / 4 + CONSTANT,
          "seed " + seed + ": " + peaks);
      heap.verify();
      close(heap);
    }
  }
}
