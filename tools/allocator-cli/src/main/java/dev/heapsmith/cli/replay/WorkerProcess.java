package dev.heapsmith.cli.replay;

import com.google.common.math.Quantiles;
import dev.heapsmith.cli.trace.Trace;
import java.io.File;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A contestant's JVM, as seen from the command. After a failure, calls do nothing. */
final class WorkerProcess implements AutoCloseable {
  private final Contestant contestant;
  private final Process process;
  private final ObjectOutputStream out;
  private final List<Double> timings = new ArrayList<>();
  private @Nullable ObjectInputStream in;
  private @Nullable Footprint footprint;
  private @Nullable String failure;

  WorkerProcess(Contestant contestant, List<Path> plugins) throws IOException {
    this.contestant = contestant;
    String classPath =
        Stream.concat(
                Stream.of(System.getProperty("java.class.path")),
                plugins.stream().map(Path::toString))
            .collect(Collectors.joining(File.pathSeparator));
    process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:+DisplayVMOutputToStderr",
                "-Xlog:disable",
                "-cp",
                classPath,
                Worker.class.getName())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    out = new ObjectOutputStream(process.getOutputStream());
  }

  void check(Trace trace) {
    footprint =
        ask(
            Footprint.class,
            () -> {
              out.writeUTF(contestant.spec());
              trace.writeTo(out);
            });
  }

  /** Has the worker replay for a while; the timing is kept unless this is a warm-up. */
  void time(Duration time, boolean keep) {
    Double nanos =
        ask(
            Double.class,
            () -> {
              out.write(1);
              out.writeObject(time);
            });
    if (nanos != null && keep) {
      timings.add(nanos);
    }
  }

  private interface Question {
    void send() throws IOException;
  }

  private <T> @Nullable T ask(Class<T> type, Question question) {
    if (failure != null) {
      return null;
    }
    try {
      question.send();
      out.flush();
      in = in != null ? in : new ObjectInputStream(process.getInputStream());
      Object answer = in.readObject();
      if (type.isInstance(answer)) {
        return type.cast(answer);
      }
      failure = answer.toString();
    } catch (IOException | ClassNotFoundException e) {
      failure = "its JVM ended before the replay did";
    }
    return null;
  }

  Result result() {
    return failure != null
        ? new Result(contestant, Double.NaN, null, failure)
        : new Result(contestant, Quantiles.median().compute(timings), footprint, null);
  }

  @Override
  public void close() {
    process.destroyForcibly();
  }
}
