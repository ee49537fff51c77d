package dev.heapsmith.bench.workloads;

import dev.heapsmith.bench.peers.Slots;
import dev.heapsmith.cli.trace.Trace;
import dev.heapsmith.cli.trace.TraceReader;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.stream.IntStream;

/** Replays a trace, and frees what it leaves. An operation is one line of it. */
final class TraceReplay implements Workload {
  private static final int RUN = 2048;

  private final Trace trace;
  private final Slots slots;
  private final int[] leftovers;

  TraceReplay(Slots.Factory allocator, Path file) {
    trace = TraceReader.read(file);
    slots = allocator.create(trace.summary().slots());
    BitSet live = new BitSet();
    IntStream.range(0, trace.operations())
        .forEach(i -> live.set(trace.slot(i), trace.kind(i) != Trace.FREE));
    leftovers = live.stream().toArray();
  }

  @Override
  public int run() {
    for (int from = 0; from < trace.operations(); from += RUN) {
      run(from, Math.min(trace.operations(), from + RUN));
    }
    for (int slot : leftovers) {
      slots.free(slot);
    }
    return trace.operations() + leftovers.length;
  }

  private void run(int from, int to) {
    for (int i = from; i < to; i++) {
      int size = (int) Math.max(1, trace.size(i));
      switch (trace.kind(i)) {
        case Trace.FREE -> slots.free(trace.slot(i));
        case Trace.REALLOC -> slots.resize(trace.slot(i), size);
        default -> slots.allocate(trace.slot(i), size);
      }
    }
  }
}
