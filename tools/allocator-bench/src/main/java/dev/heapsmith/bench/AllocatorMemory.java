package dev.heapsmith.bench;

import com.google.common.collect.ImmutableRangeSet;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Watches, from outside, how much an allocator makes resident in a timed JVM.
 *
 * <p>The Java heap and the compilers take far more than most workloads. But they lie in addresses
 * that the JVM reserves as it starts, so only what is mapped later counts.
 */
final class AllocatorMemory {
  /** The kernel's own mapping has an address of 16 digits, and does not match. */
  private static final Pattern MAPPING = Pattern.compile("([0-9a-f]{1,15})-([0-9a-f]{1,15}) ");

  private final ProcessMemory process;
  private final boolean isReadable;
  private final RangeSet<Long> jvmAddresses;

  /** Takes a JVM that has started, and has not yet opened its allocator. */
  AllocatorMemory(ProcessHandle jvm) throws IOException {
    process = ProcessMemory.of(jvm);
    isReadable = Files.isWritable(process.directory().resolve("clear_refs"));
    List<String> mappings = isReadable ? process.lines("maps") : List.of();
    jvmAddresses =
        ImmutableRangeSet.unionOf(
            mappings.stream()
                .map(MAPPING::matcher)
                .filter(Matcher::lookingAt)
                .map(AllocatorMemory::addresses)
                .toList());
  }

  /** Returns the peak since the last call, or NaN where the system does not tell. */
  double takePeakBytes() throws IOException {
    if (!isReadable) {
      return Double.NaN;
    }
    long peak = residentBytes() + process.bytesBelowPeak();
    process.resetPeak();
    return (double) peak;
  }

  private long residentBytes() throws IOException {
    long resident = 0;
    long newBytes = 0;
    for (String line : process.lines("smaps")) {
      Matcher mapping = MAPPING.matcher(line);
      if (mapping.lookingAt()) {
        newBytes = bytesOutsideJvm(addresses(mapping));
      } else if (line.startsWith("Anonymous:")) {
        // The kernel may have joined a new mapping to one of the JVM's.
        resident += Math.min(newBytes, ProcessMemory.bytesIn(line));
      }
    }
    return resident;
  }

  private long bytesOutsideJvm(Range<Long> mapping) {
    return jvmAddresses.complement().subRangeSet(mapping).asRanges().stream()
        .mapToLong(range -> range.upperEndpoint() - range.lowerEndpoint())
        .sum();
  }

  private static Range<Long> addresses(Matcher mapping) {
    return Range.closedOpen(
        Long.parseLong(mapping.group(1), 16), Long.parseLong(mapping.group(2), 16));
  }
}
