package dev.heapsmith.spark;

import dev.heapsmith.HeapConfig;
import java.nio.file.Files;
import java.nio.file.Path;

/** Gives each of the tasks' heaps a file of its own for {@code record}, which overwrites none. */
final class TraceFiles {
  private static final String KEY = "record";

  private TraceFiles() {}

  /** Turns {@code a.rep} into {@code a-ATTEMPT.rep}, or if that exists {@code a-ATTEMPT-2.rep}. */
  static HeapConfig forAttempt(HeapConfig config, long attempt) {
    String given = config.option(KEY).orElse("off");
    if (given.equalsIgnoreCase("off") || given.equalsIgnoreCase("false")) {
      return config;
    }
    Path file = withSuffix(Path.of(given), "-" + attempt);
    Path unused = file;
    for (int number = 2; Files.exists(unused); number++) {
      unused = withSuffix(file, "-" + number);
    }
    return config.toBuilder().option(KEY, unused).build();
  }

  private static Path withSuffix(Path file, String suffix) {
    String name = String.valueOf(file.getFileName());
    int dot = name.indexOf('.', 1);
    int end = dot < 0 ? name.length() : dot;
    return file.resolveSibling(name.substring(0, end) + suffix + name.substring(end));
  }
}
