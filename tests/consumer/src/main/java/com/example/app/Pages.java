package com.example.app;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.cache.Codec;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.cache.TypedCache;
import java.io.IOException;
import java.nio.file.Path;

/** Fills a cache in a file, says how much of it was there already, and waits to be killed. */
public final class Pages {
  private Pages() {}

  public static void main(String[] args) throws IOException {
    HeapConfig config = HeapConfig.builder("pages").maxSize(16 << 20).build();
    try (OffHeapCache cache = OffHeapCache.builder(config).file(Path.of(args[0])).build()) {
      TypedCache<Long, String> pages = cache.typed(Codec.LONG, Codec.STRING);
      for (long number = 0; number < 50_000; number++) {
        pages.get(number, missing -> "page " + missing);
      }
      System.out.println(cache.stats().hits() + " hits, and " + pages.get(7L));
      System.in.read();
    }
  }
}
