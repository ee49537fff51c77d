package dev.heapsmith.races;

import dev.heapsmith.Heap;
import java.util.concurrent.atomic.AtomicLong;

/** Keeps one actor calling a heap for as long as the other intrudes, so that the two do meet. */
final class Overlap {
  private final AtomicLong started = new AtomicLong();
  private volatile boolean over;

  String call(Heap heap) {
    String result = Fixture.churn(heap);
    started.set(1);
    while (!over && result.equals(Fixture.OK)) {
      result = Fixture.churn(heap);
    }
    return result;
  }

  void intrude(Runnable intrusion) {
    Fixture.await(started);
    try {
      intrusion.run();
    } finally {
      over = true;
    }
  }
}
