package dev.heapsmith;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a limit such as {@code 50%}: of the container's memory, or else of the machine's. */
final class MemoryShare {
  private static final Pattern SHARE = Pattern.compile("(\\d{1,3}(?:\\.\\d{1,9})?)\\h*%");

  private MemoryShare() {}

  static long parse(String text) {
    Matcher share = SHARE.matcher(text);
    if (!share.matches() || Double.parseDouble(share.group(1)) > 100) {
      throw new IllegalArgumentException("write a share like 50% or 12.5%, of at most 100%");
    } else if (ModuleLayer.boot().findModule("jdk.management").isEmpty()) {
      throw new IllegalArgumentException(
          "a share needs the module jdk.management, which this runtime lacks");
    }
    long total =
        Math.min(
            ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize(),
            Cgroups.memoryLimit(Path.of("/")));
    return (long) ((double) total * Double.parseDouble(share.group(1)) / 100);
  }
}
