package dev.heapsmith.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.heapsmith.bench.workloads.Workload;
import dev.heapsmith.bench.workloads.Workloads;
import io.netty.util.concurrent.FastThreadLocalThread;
import java.io.IOException;

/**
 * One allocator on one workload, in a JVM that stays up. It answers each number of milliseconds
 * with the nanoseconds of an operation.
 */
final class TurnTaker implements AutoCloseable {
  private final String name;
  private final Process process;
  private final AllocatorMemory memory;

  TurnTaker(Jvms jvms, String peer, String workload) throws IOException {
    name = peer + " on " + workload;
    process = jvms.start(TurnTaker.class, peer, workload);
    answer();
    memory = new AllocatorMemory(process.toHandle());
    send("open");
  }

  double nanosOver(int millis) throws IOException {
    send(Integer.toString(millis));
    return Double.parseDouble(answer());
  }

  /** Returns the allocator's peak of resident bytes since the last call. Call it between turns. */
  double takePeakResidentBytes() throws IOException {
    return memory.takePeakBytes();
  }

  private void send(String line) throws IOException {
    process.outputWriter(UTF_8).append(line + "\n").flush();
  }

  private String answer() throws IOException {
    String answer = process.inputReader(UTF_8).readLine();
    if (answer == null) {
      throw new IOException(name + " has failed");
    }
    return answer;
  }

  @Override
  public void close() {
    process.destroyForcibly();
  }

  // On the kind of thread for which Netty keeps its best caches.
  public static void main(String[] args) throws InterruptedException {
    // Waits while the JVM's own mappings are noted.
    IO.println("started");
    IO.readln();
    Thread thread = new FastThreadLocalThread(() -> serve(Workloads.create(args[1], args[0])));
    thread.start();
    thread.join();
    System.exit(0);
  }

  private static void serve(Workload workload) {
    for (String millis = IO.readln(); millis != null; millis = IO.readln()) {
      long operations = 0;
      long start = System.nanoTime();
      long elapsed;
      do {
        operations += workload.run();
        elapsed = System.nanoTime() - start;
      } while (elapsed < Long.parseLong(millis) * 1_000_000);
      IO.println((double) elapsed / operations);
    }
  }
}
