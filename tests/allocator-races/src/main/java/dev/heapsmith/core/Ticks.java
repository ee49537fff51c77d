package dev.heapsmith.core;

import dev.heapsmith.Heap;

/** Does the purge timer's work on the calling thread, so that a race need not wait for it. */
public final class Ticks {
  private Ticks() {}

  /** Ages a heap until even an idle cache has been emptied. */
  public static void passThePurgeDelayTwice(Heap heap) {
    for (int tick = 0; tick <= 2 * Housekeeper.TICKS_PER_DELAY; tick++) {
      ((ChunkedHeap) heap).housekeeper.onTick();
    }
  }
}
