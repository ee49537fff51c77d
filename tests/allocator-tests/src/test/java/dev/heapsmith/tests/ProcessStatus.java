package dev.heapsmith.tests;

import dev.heapsmith.Sizes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** What Linux says of this process. */
final class ProcessStatus {
  private ProcessStatus() {}

  /** Returns a size from {@code /proc/self/status}. */
  static long bytes(String key) {
    try (Stream<String> status = Files.lines(Path.of("/proc/self/status"))) {
      String line = status.filter(each -> each.startsWith(key + ":")).findFirst().orElseThrow();
      return Sizes.parse(line.substring(key.length() + 1));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
