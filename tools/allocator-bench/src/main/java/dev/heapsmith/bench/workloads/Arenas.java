package dev.heapsmith.bench.workloads;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heapsmith.bench.peers.Peers;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Supplier;

/**
 * What a call to C takes. An operation opens an arena, allocates a string and two small blocks, and
 * closes it.
 */
record Arenas(Supplier<Arena> arenas, int batches) implements Workload {
  private static final int BATCH = 1024;

  static Supplier<Arena> of(String peer) {
    return peer.equals("arena") ? Arena::ofConfined : Peers.heap(peer)::openArena;
  }

  @Override
  public int run() {
    for (int i = 0; i < batches * BATCH; i++) {
      call();
    }
    return batches * BATCH;
  }

  private void call() {
    try (Arena arena = arenas.get()) {
      MemorySegment path = arena.allocateFrom("/var/lib/data/file.db");
      arena.allocate(JAVA_LONG).set(JAVA_LONG, 0, path.address());
      arena.allocate(144, 8).set(JAVA_LONG, 0, path.byteSize());
    }
  }
}
