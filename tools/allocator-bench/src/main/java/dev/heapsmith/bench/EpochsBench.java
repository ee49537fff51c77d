package dev.heapsmith.bench;

import com.google.common.util.concurrent.Uninterruptibles;
import com.sun.management.ThreadMXBean;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.cli.report.Text;
import dev.heapsmith.core.Epochs;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;

/** It counts threads' processor time, so that more threads than processors can be compared. */
@Command(name = "epochs", description = "Time entering and leaving a read, and retiring a block.")
final class EpochsBench implements Runnable {
  private static final ThreadMXBean THREADS =
      ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
  private static final int CALLS = 1_000_000;
  private static final int ROUNDS = 21;

  private record Cost(double nanos, double garbage) {}

  @Override
  public void run() {
    try (Heap heap = Heaps.create(HeapConfig.builder("bench").build());
        Epochs epochs = Epochs.of(heap)) {
      List<List<String>> rows =
          new ArrayList<>(List.of(Markdown.row("Each call", Stream.of("ns", "Bytes of garbage"))));
      Runnable reads = () -> read(epochs);
      for (int threads : new int[] {1, 2, 16, 64}) {
        rows.add(row("a read, threads: " + threads, meanOn(threads, reads)));
      }
      rows.add(row("malloc and retire", meanOn(1, () -> retire(heap, epochs))));

      Thread writer =
          Thread.ofPlatform()
              .start(
                  () -> {
                    while (!Thread.interrupted()) {
                      retire(heap, epochs);
                    }
                  });
      rows.add(row("a read beside a thread that only retires", meanOn(1, reads)));
      writer.interrupt();
      Uninterruptibles.joinUninterruptibly(writer);
      System.out.print(Markdown.table(rows));
    }
  }

  private static void read(Epochs epochs) {
    for (int call = 0; call < CALLS; call++) {
      epochs.read().close();
    }
  }

  private static void retire(Heap heap, Epochs epochs) {
    for (int call = 0; call < CALLS; call++) {
      epochs.retire(heap.malloc(64));
    }
  }

  private static List<String> row(String name, Cost cost) {
    return Markdown.row(
        name, Stream.of(Text.format("%.1f", cost.nanos), Text.format("%.0f", cost.garbage)));
  }

  private static Cost meanOn(int threads, Runnable round) {
    try (ExecutorService pool = Executors.newFixedThreadPool(threads)) {
      List<Cost> costs =
          Stream.generate(() -> CompletableFuture.supplyAsync(() -> medianOf(round), pool))
              .limit(threads)
              .toList()
              .stream()
              .map(CompletableFuture::join)
              .toList();
      return new Cost(
          costs.stream().mapToDouble(Cost::nanos).sum() / threads,
          costs.stream().mapToDouble(Cost::garbage).sum() / threads);
    }
  }

  private static Cost medianOf(Runnable round) {
    List<Cost> costs = new ArrayList<>();
    for (int i = 0; i < ROUNDS; i++) {
      long garbage = THREADS.getCurrentThreadAllocatedBytes();
      long nanos = THREADS.getCurrentThreadCpuTime();
      round.run();
      costs.add(
          new Cost(
              (double) (THREADS.getCurrentThreadCpuTime() - nanos) / CALLS,
              (double) (THREADS.getCurrentThreadAllocatedBytes() - garbage) / CALLS));
    }
    costs.sort(Comparator.comparingDouble(Cost::nanos));
    return costs.get(ROUNDS / 2);
  }
}
