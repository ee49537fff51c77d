package dev.heapsmith.bench.workloads;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.bench.peers.Slots;
import java.util.List;
import java.util.stream.IntStream;

/** Starts virtual threads. Each fills 8 slots, churns them 256 times, and frees them. */
final class VirtualThreads implements Workload {
  private static final int SLOTS = 8;
  private static final int STEPS = 256;

  private final Slots.Factory allocator;
  private final int count;
  private final boolean yields;
  private final Script script = new Script(SLOTS, Script::logUniform, 1);

  /** If they yield, each does so once with its slots full, as a server's thread waits for I/O. */
  VirtualThreads(Slots.Factory allocator, int count, boolean yields) {
    this.count = count;
    this.yields = yields;
    this.allocator = allocator;
  }

  @Override
  public int run() {
    List<Thread> threads =
        IntStream.range(0, count)
            .mapToObj(i -> Thread.startVirtualThread(() -> live(i * STEPS)))
            .toList();
    threads.forEach(Uninterruptibles::joinUninterruptibly);
    return count * (SLOTS + STEPS);
  }

  @SuppressWarnings("ThreadPriorityCheck") // Leaving the carrier is what is measured.
  private void live(int from) {
    Slots slots = allocator.create(SLOTS);
    for (int slot = 0; slot < SLOTS; slot++) {
      slots.allocate(slot, script.size(from + slot));
    }
    if (yields) {
      Thread.yield();
    }
    for (int step = from; step < from + STEPS; step++) {
      slots.free(script.slot(step));
      slots.allocate(script.slot(step), script.size(step));
    }
    for (int slot = 0; slot < SLOTS; slot++) {
      slots.free(slot);
    }
  }
}
