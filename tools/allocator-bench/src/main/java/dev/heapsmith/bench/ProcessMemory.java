package dev.heapsmith.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What Linux tells of a process's memory. */
record ProcessMemory(Path directory) {
  static final ProcessMemory SELF = of(ProcessHandle.current());

  static ProcessMemory of(ProcessHandle process) {
    return new ProcessMemory(Path.of("/proc", Long.toString(process.pid())));
  }

  /** Returns the resident anonymous bytes. */
  long residentBytes() throws IOException {
    return field(lines("status"), "RssAnon:");
  }

  /** Returns how far resident memory now lies below its peak since {@link #resetPeak}. */
  long bytesBelowPeak() throws IOException {
    List<String> status = lines("status");
    return field(status, "VmHWM:") - field(status, "VmRSS:");
  }

  void resetPeak() throws IOException {
    Files.writeString(directory.resolve("clear_refs"), "5");
  }

  List<String> lines(String file) throws IOException {
    return Files.readAllLines(directory.resolve(file));
  }

  /** Reads a line such as {@code RssAnon: 12 kB}. */
  static long bytesIn(String line) {
    return 1024 * Long.parseLong(line.replaceAll("\\D", ""));
  }

  private static long field(List<String> lines, String name) {
    return bytesIn(lines.stream().filter(line -> line.startsWith(name)).findFirst().orElseThrow());
  }
}
