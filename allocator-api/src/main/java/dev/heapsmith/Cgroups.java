package dev.heapsmith;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * The memory limits of Linux's control groups. The JVM reports that of the process's own group,
 * though a group above it, such as a systemd slice or a pod, may have a lower one.
 */
final class Cgroups {
  private Cgroups() {}

  /** Returns the lowest limit of the process's group and those above, or {@link Long#MAX_VALUE}. */
  static long memoryLimit(Path root) {
    long lowest = Long.MAX_VALUE;
    for (String line : linesOf(root.resolve("proc/self/cgroup"))) {
      // As in "4:memory:/a/b" for version 1, and "0::/a/b" for version 2.
      String[] fields = line.split(":", 3);
      if (fields[1].isEmpty() || fields[1].equals("memory")) {
        Path top = root.resolve("sys/fs/cgroup").resolve(fields[1]);
        String name = fields[1].isEmpty() ? "memory.max" : "memory.limit_in_bytes";
        Path group = top.resolve("." + fields[2]).normalize();
        for (; group != null && group.startsWith(top); group = group.getParent()) {
          for (String limit : linesOf(group.resolve(name))) {
            lowest = limit.equals("max") ? lowest : Math.min(lowest, Long.parseLong(limit));
          }
        }
      }
    }
    return lowest;
  }

  private static List<String> linesOf(Path file) {
    try {
      return Files.readAllLines(file);
    } catch (IOException noSuchGroupOrLimit) {
      return List.of();
    }
  }
}
