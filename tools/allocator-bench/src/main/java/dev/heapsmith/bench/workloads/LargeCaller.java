package dev.heapsmith.bench.workloads;

import dev.heapsmith.bench.peers.Slots;

/** Churn from a method with more calls than the compiler will inline into one. */
final class LargeCaller implements Workload {
  private static final int CALLS = 16;

  private final Slots slots;
  private final Script script;
  private int position;

  LargeCaller(Slots.Factory allocator, int slotCount) {
    slots = allocator.create(slotCount);
    script = new Script(slotCount, Script::logUniform, 1);
    for (int slot = 0; slot < slotCount; slot++) {
      slots.allocate(slot, script.size(slot));
    }
  }

  @Override
  public int run() {
    for (int done = 0; done < Churn.BATCH; done += CALLS) {
      replace();
      replace();
      replace();
      replace();
      replace();
      replace();
      replace();
      replace();
      replace();
      replace();
      replace();
      replace();
      replace();
      replace();
      replace();
      replace();
    }
    return Churn.BATCH;
  }

  private void replace() {
    int step = position++;
    int slot = script.slot(step);
    slots.free(slot);
    slots.allocate(slot, script.size(step));
  }
}
