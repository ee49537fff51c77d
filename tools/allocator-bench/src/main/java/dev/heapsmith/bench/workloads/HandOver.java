package dev.heapsmith.bench.workloads;

import dev.heapsmith.bench.peers.Slots;
import java.util.concurrent.atomic.AtomicIntegerArray;

/** A ring of 1,024 blocks between a producer and a consumer. An operation is one block. */
final class HandOver {
  private static final int RING = 1024;

  /** The ends tell each other where they are this seldom, so that the ring itself costs little. */
  private static final int STRIDE = 128;

  private static final int PRODUCED = 16;
  private static final int CONSUMED = 48;

  private final Slots slots;
  private final Script script = new Script(RING, Script::logUniform, 1);
  private final AtomicIntegerArray counters = new AtomicIntegerArray(64);

  HandOver(Slots.Factory allocator) {
    slots = allocator.create(RING);
  }

  int produce() {
    for (int at = counters.get(PRODUCED), end = at + Script.LENGTH; at != end; at += STRIDE) {
      while (at - counters.getAcquire(CONSUMED) > RING - STRIDE) {
        Thread.onSpinWait();
      }
      fill(at);
      counters.setRelease(PRODUCED, at + STRIDE);
    }
    return Script.LENGTH;
  }

  private void fill(int from) {
    for (int i = 0; i < STRIDE; i++) {
      slots.allocate((from + i) & (RING - 1), script.size(from + i));
    }
  }

  int consume() {
    for (int at = counters.get(CONSUMED), end = at + Script.LENGTH; at != end; at += STRIDE) {
      while (counters.getAcquire(PRODUCED) == at) {
        Thread.onSpinWait();
      }
      empty(at);
      counters.setRelease(CONSUMED, at + STRIDE);
    }
    return 0;
  }

  private void empty(int from) {
    for (int i = 0; i < STRIDE; i++) {
      slots.free((from + i) & (RING - 1));
    }
  }
}
