package dev.heapsmith.examples;

import dev.heapsmith.Heap;
import dev.heapsmith.testkit.AllocationFailures;

/** Runs code once for each allocation that it makes, with that one failing. */
final class FailurePaths {
  private FailurePaths() {}

  static void run() {
    try {
      AllocationFailures.failEachInTurn(FailurePaths::careless);
    } catch (AssertionError e) {
      System.out.println(
          "careless: " + String.valueOf(e.getMessage()).lines().findFirst().orElseThrow());
    }
    System.out.println(
        "careful: survives all "
            + AllocationFailures.failEachInTurn(FailurePaths::careful)
            + " failures");
  }

  private static void careless(Heap heap) {
    long header = heap.malloc(64);
    long body = heap.malloc(4096);
    heap.free(body);
    heap.free(header);
  }

  private static void careful(Heap heap) {
    long header = heap.malloc(64);
    try {
      heap.free(heap.malloc(4096));
    } finally {
      heap.free(header);
    }
  }
}
