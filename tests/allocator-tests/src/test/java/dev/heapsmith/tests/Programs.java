package dev.heapsmith.tests;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** Runs other processes. */
final class Programs {
  static final String JAVA = Path.of(System.getProperty("java.home"), "bin", "java").toString();

  static final String NATIVE_ACCESS = "--enable-native-access=ALL-UNNAMED";

  private Programs() {}

  /** Returns the lines of an output, less the JVM's own warning about native access. */
  static List<String> withoutJvmWarning(String output) {
    return output.lines().filter(line -> !line.isEmpty() && !line.startsWith("WARNING: ")).toList();
  }

  /** Returns the command that runs a class of these tests in a JVM of its own. */
  static List<String> java(List<String> options, Class<?> main, String... arguments) {
    return Stream.of(
            List.of(JAVA, "-cp", System.getProperty("java.class.path")),
            options,
            List.of(main.getName()),
            List.of(arguments))
        .flatMap(List::stream)
        .toList();
  }

  /** Returns all that a command prints, and fails unless it ends with status 0. */
  static String run(List<String> command) {
    return run(command, Duration.ofSeconds(170));
  }

  static String run(List<String> command, Duration patience) {
    try {
      Path log = Files.createTempFile("heapsmith", ".log");
      ProcessBuilder builder =
          new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
      builder.environment().keySet().removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"));
      builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
      Process process = builder.start();
      try {
        boolean ended = process.waitFor(patience);
        String output = Files.readString(log);
        assertThat(ended && process.exitValue() == 0)
            .withFailMessage("%s failed or hangs:%n%s", command.getLast(), output)
            .isTrue();
        return output;
      } finally {
        process.destroyForcibly();
        Files.delete(log);
      }
    } catch (IOException | InterruptedException e) {
      throw new AssertionError(e);
    }
  }
}
