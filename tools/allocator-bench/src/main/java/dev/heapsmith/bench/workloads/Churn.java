package dev.heapsmith.bench.workloads;

import dev.heapsmith.bench.peers.Slots;
import java.util.function.ToIntFunction;
import java.util.random.RandomGenerator;

/** Frees a random slot and refills it. */
final class Churn implements Workload {
  static final int BATCH = 4096;

  private final Slots slots;
  private final Script script;
  private final boolean zeroed;
  private int position;

  Churn(
      Slots.Factory allocator,
      int slotCount,
      ToIntFunction<RandomGenerator> sizes,
      boolean zeroed,
      long seed) {
    this.slots = allocator.create(slotCount);
    this.script = new Script(slotCount, sizes, seed);
    this.zeroed = zeroed;
    for (int slot = 0; slot < slotCount; slot++) {
      slots.allocate(slot, script.size(slot));
    }
  }

  static Churn standard(Slots.Factory allocator, int slotCount, long seed) {
    return new Churn(allocator, slotCount, Script::logUniform, false, seed);
  }

  @Override
  public int run() {
    int from = position;
    position = from + BATCH;
    for (int i = 0; i < BATCH; i++) {
      int slot = script.slot(from + i);
      slots.free(slot);
      if (zeroed) {
        slots.allocateZeroed(slot, script.size(from + i));
      } else {
        slots.allocate(slot, script.size(from + i));
      }
    }
    return BATCH;
  }

  int run(int batches) {
    int operations = 0;
    for (int i = 0; i < batches; i++) {
      operations += run();
    }
    return operations;
  }
}
