package com.example.app;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.pool.Capacity;
import dev.heapsmith.pool.ObjectPool;
import dev.heapsmith.pool.Struct;
import java.lang.invoke.MethodHandles;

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
  }
}
