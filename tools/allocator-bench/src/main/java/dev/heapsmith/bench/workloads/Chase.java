package dev.heapsmith.bench.workloads;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import com.google.common.primitives.Longs;
import dev.heapsmith.Heap;
import dev.heapsmith.bench.peers.Peers;
import dev.heapsmith.cli.replay.CAllocator;
import java.util.Collections;
import java.util.Random;
import java.util.function.LongUnaryOperator;
import java.util.stream.LongStream;

/**
 * Follows links through shuffled nodes: by accessor, by segment, or as {@code raw} with no check.
 * An operation is one hop.
 */
final class Chase implements Workload {
  static final int NODE = 32;

  private static final int HOPS = 4096;

  private final Heap heap;
  private final LongUnaryOperator hop;
  private long node;

  Chase(String peer, int count) {
    // Raw reads get a heap's memory too, and with it the same huge pages.
    heap = Peers.heap(peer.equals("raw") ? "slab" : peer);
    Heap memory = heap;
    long[] nodes = LongStream.generate(() -> memory.malloc(NODE)).limit(count).toArray();
    Collections.shuffle(Longs.asList(nodes), new Random(1));
    for (int i = 0; i < count; i++) {
      heap.segment(nodes[i]).set(JAVA_LONG, 8, nodes[(i + 1) % count]);
    }
    node = nodes[0];
    if (peer.equals("raw")) {
      hop = at -> CAllocator.MEMORY.get(JAVA_LONG, at + 8);
    } else {
      hop =
          peer.contains("-segment")
              ? at -> memory.segment(at).get(JAVA_LONG, 8)
              : at -> memory.get(JAVA_LONG, at, 8);
    }
  }

  @Override
  public int run() {
    long at = node;
    for (int i = 0; i < HOPS; i++) {
      at = hop.applyAsLong(at);
    }
    node = at;
    return HOPS;
  }

  @Override
  public void close() {
    heap.close();
  }
}
