package dev.heapsmith.bench.caches;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.handles.Handles;
import java.nio.file.Path;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.LongStream;

/** How long a file of many entries takes to open. */
public final class Reopening {
  private static final int VALUE = 100;

  private Reopening() {}

  /**
   * Takes {@code cache} or {@code handles}, a file, a count of entries, and what to do: {@code
   * close} or {@code halt} after it has made sure of that many. Prints the seconds that opening
   * took.
   */
  public static void main(String[] args) {
    long count = Long.parseLong(args[2]);
    HeapConfig config = HeapConfig.builder("bench").maxSize(200 * count).build();
    long start = System.nanoTime();
    Heap heap;
    if (args[0].equals("cache")) {
      OffHeapCache cache = OffHeapCache.builder(config).file(Path.of(args[1])).build();
      System.out.println((double) (System.nanoTime() - start) / 1e9);
      LongStream.range(cache.size(), count)
          .forEach(number -> cache.put(CachePeer.key(number), new byte[VALUE]));
      heap = cache.heap();
    } else {
      Handles handles = Handles.open(Path.of(args[1]), config);
      System.out.println((double) (System.nanoTime() - start) / 1e9);
      LongStream.range(handles.stats().liveBlocks(), count).forEach(_ -> handles.calloc(VALUE));
      heap = handles.heap();
    }
    if (args[3].equals("halt")) {
      Runtime.getRuntime().halt(0);
    }
    heap.close();
  }

  /** Returns a path for a new file. */
  public static Path scratchFile() {
    return Path.of(System.getProperty("java.io.tmpdir"), "heapsmith-bench-" + UUID.randomUUID());
  }

  /** Opens something in a file that has no name afterwards, so that a killed JVM leaves none. */
  public static <T> T inScratchFile(Function<Path, T> open) {
    Path file = scratchFile();
    try {
      return open.apply(file);
    } finally {
      file.toFile().delete();
    }
  }
}
