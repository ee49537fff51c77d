package dev.heapsmith.examples;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.cache.Codec;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.cache.TypedCache;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** A cache in a file, opened twice as two runs of a program would. A kill would keep it as well. */
final class WarmRestart {
  private WarmRestart() {}

  static void run() {
    try {
      Path folder = Files.createTempDirectory("heapsmith");
      Path file = folder.resolve("pages.cache");
      try {
        serve("first run", file);
        serve("second run", file);
      } finally {
        Files.deleteIfExists(file);
        Files.delete(folder);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void serve(String run, Path file) {
    HeapConfig config = HeapConfig.builder("pages").maxSize(16 << 20).build();
    try (OffHeapCache cache =
        OffHeapCache.builder(config).expireAfterWrite(Duration.ofHours(1)).file(file).build()) {
      TypedCache<Long, String> pages = cache.typed(Codec.LONG, Codec.STRING);
      for (long number = 0; number < 10_000; number++) {
        pages.get(number, missing -> "page " + missing);
      }
      System.out.printf(
          "%s: %d hits, %d misses%n", run, cache.stats().hits(), cache.stats().misses());
    }
  }
}
