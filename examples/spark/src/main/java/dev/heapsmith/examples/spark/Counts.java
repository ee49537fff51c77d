package dev.heapsmith.examples.spark;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heapsmith.Heap;
import dev.heapsmith.spark.TaskHeaps;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import scala.Tuple2;

/**
 * Counts keys in a chained hash table whose nodes are blocks. When memory runs out, the counts so
 * far go to a file.
 *
 * <p>That frees every block, and so empties the chunks, which are all that Spark can take back. A
 * cache that frees only some would give {@code TaskHeaps.open} a third argument, by which the heap
 * names the blocks to evict.
 */
final class Counts {
  private static final int NEXT = 0;
  private static final int KEY = 8;
  private static final int COUNT = 16;
  private static final int NODE = 24;

  private final Heap heap = TaskHeaps.open("counts", this::spill);
  private final long[] buckets = new long[1 << 16];
  private final List<Path> files = new ArrayList<>();
  private int nodes;

  void add(long key) {
    int bucket = Long.hashCode(key) & (buckets.length - 1);
    long node = buckets[bucket];
    while (node != 0 && heap.get(JAVA_LONG, node, KEY) != key) {
      node = heap.get(JAVA_LONG, node, NEXT);
    }
    if (node == 0) {
      // This may spill, and so empty the bucket.
      node = heap.allocate(NODE).address();
      heap.set(JAVA_LONG, node, NEXT, buckets[bucket]);
      heap.set(JAVA_LONG, node, KEY, key);
      buckets[bucket] = node;
      nodes++;
    }
    heap.set(JAVA_LONG, node, COUNT, heap.get(JAVA_LONG, node, COUNT) + 1);
  }

  private boolean spill() {
    if (nodes == 0) {
      return false;
    }
    ByteBuffer pairs = ByteBuffer.allocate(2 * Long.BYTES * nodes);
    for (long first : buckets) {
      for (long node = first, next; node != 0; node = next) {
        next = heap.get(JAVA_LONG, node, NEXT);
        pairs.putLong(heap.get(JAVA_LONG, node, KEY)).putLong(heap.get(JAVA_LONG, node, COUNT));
        heap.free(node);
      }
    }
    Arrays.fill(buckets, 0);
    nodes = 0;
    try {
      files.add(Files.write(Files.createTempFile("counts", ".bin"), pairs.array()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return true;
  }

  int spills() {
    return files.size();
  }

  /** Returns partial counts: a key comes once for each spill that had it. */
  Iterator<Tuple2<Long, Long>> drain() {
    spill();
    return files.stream().flatMap(Counts::readAndDelete).iterator();
  }

  private static Stream<Tuple2<Long, Long>> readAndDelete(Path file) {
    try {
      ByteBuffer pairs = ByteBuffer.wrap(Files.readAllBytes(file));
      Files.delete(file);
      return Stream.generate(() -> new Tuple2<>(pairs.getLong(), pairs.getLong()))
          .limit(pairs.remaining() / (2 * Long.BYTES));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
