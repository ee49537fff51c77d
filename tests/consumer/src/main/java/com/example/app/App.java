package com.example.app;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.Heaps;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.pool.Capacity;
import dev.heapsmith.pool.ObjectPool;
import dev.heapsmith.pool.Struct;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandles;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;

/** A user's application. Its record is in a package that its module neither exports nor opens. */
public final class App {
  private record Quote(@Capacity(8) String symbol, double price) {}

  private App() {}

  public static void main(String[] args) {
    try (Heap heap = Heaps.open("app");
        ObjectPool<Quote> quotes =
            ObjectPool.of(
                Struct.of(Quote.class, MethodHandles.lookup()), HeapConfig.load("quotes"))) {
      System.out.println(heap.allocateFrom("hello from " + heap.config().type()).getString(0));
      System.out.println(quotes.get(quotes.create(new Quote("ACME", 1.5))));
    }
    runCache();
  }

  private static void runCache() {
    Deque<Long> entries = new ArrayDeque<>();
    try (Handles values =
        Handles.create(
            HeapConfig.load(
                "app",
                Map.of(
                    "heapsmith.app.max-size",
                    "4m",
                    "heapsmith.app.profile",
                    "true",
                    "heapsmith.app.profile-interval",
                    "16k")))) {
      values.reconfigure(
          config ->
              config.errorHandler(
                  HeapErrorHandler.evicting(
                      () -> {
                        values.free(entries.remove());
                        return true;
                      })));
      for (long key = 0; key < 20_000; key++) {
        entries.add(values.malloc(1000));
        values.set(ValueLayout.JAVA_LONG, entries.getLast(), 0, key);
      }
      System.out.println(
          "newest "
              + values.get(ValueLayout.JAVA_LONG, entries.getLast(), 0)
              + ", held by "
              + values.heap().profile().sites().getFirst().stack().getFirst().getMethodName());
    }
  }
}
