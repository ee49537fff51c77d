package dev.heapsmith.cli.replay;

import dev.heapsmith.cli.trace.Trace;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.time.Duration;
import java.util.Objects;

/**
 * The main class of one contestant's JVM. It reads a spec and a trace, and answers with a {@link
 * Footprint}; then it answers each duration with a timing. A string in place of either is a
 * failure.
 */
public final class Worker {
  private Worker() {}

  public static void main(String[] args) throws IOException, ClassNotFoundException {
    // Whatever a plug-in prints must not land among the answers.
    System.setOut(System.err);
    try (ObjectOutputStream out =
        new ObjectOutputStream(new FileOutputStream(FileDescriptor.out))) {
      try {
        serve(new ObjectInputStream(System.in), out);
      } catch (RuntimeException | LinkageError | OutOfMemoryError e) {
        out.writeObject(Objects.requireNonNullElse(e.getMessage(), e.toString()));
      }
    }
  }

  private static void serve(ObjectInputStream in, ObjectOutputStream out)
      throws IOException, ClassNotFoundException {
    Contestant contestant = new Contestant(in.readUTF());
    Trace trace = Trace.readFrom(in);
    Target target = contestant.isHeap() ? new HeapTarget(contestant.open()) : new LibcTarget();
    out.writeObject(new CheckingPass(trace, target).run());
    out.flush();
    target.beginTiming();
    TimedPasses passes = new TimedPasses(trace, target);
    for (int first = in.read(); first >= 0; first = in.read()) {
      out.writeObject(passes.measure((Duration) in.readObject()));
      out.flush();
    }
  }
}
