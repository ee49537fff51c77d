package dev.heapsmith.bench.workloads;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heapsmith.BlockAccess;
import dev.heapsmith.Heap;
import dev.heapsmith.bench.peers.Peers;
import dev.heapsmith.handles.Handles;
import java.util.function.LongSupplier;
import java.util.stream.LongStream;

/** Reads a word of each of some blocks in the processor's cache, by address or by handle. */
final class Reads implements Workload {
  private static final int BLOCKS = 1024;
  private static final int SIZE = 64;

  private final BlockAccess access;
  private final long[] blocks;

  /** Keeps the compiler from dropping the reads. */
  @SuppressWarnings("UnusedVariable")
  private long total;

  Reads(String peer) {
    LongSupplier malloc;
    if (peer.startsWith("handles")) {
      Handles handles = Peers.handles(peer);
      access = handles;
      malloc = () -> handles.malloc(SIZE);
    } else {
      Heap heap = Peers.heap(peer);
      access = heap;
      malloc = () -> heap.malloc(SIZE);
    }
    blocks = LongStream.generate(malloc).limit(BLOCKS).toArray();
  }

  @Override
  public int run() {
    long sum = 0;
    for (long block : blocks) {
      sum += access.get(JAVA_LONG, block, 0);
    }
    total += sum;
    return BLOCKS;
  }
}
