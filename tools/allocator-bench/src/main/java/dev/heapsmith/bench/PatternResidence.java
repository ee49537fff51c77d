package dev.heapsmith.bench;

import dev.heapsmith.bench.patterns.MemoryPattern;
import dev.heapsmith.bench.peers.Peers;
import dev.heapsmith.bench.peers.Slots;
import dev.heapsmith.bench.peers.Tally;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * The main class of a JVM that runs one pattern on one allocator. It prints three numbers of bytes:
 * those live, the growth of resident memory, and the growth of huge pages that are partly mapped.
 */
final class PatternResidence {
  /** Netty needs the larger Java heap for a million buffers. */
  static final String JVM_OPTIONS = Residence.JVM_OPTIONS + " -Xms512m -Xmx512m";

  private static final long HUGE_PAGE = 2 << 20;
  private static final Path PARTLY_MAPPED =
      Path.of(
          "/sys/kernel/mm/transparent_hugepage/hugepages-2048kB/stats/nr_anon_partially_mapped");

  private PatternResidence() {}

  /** Takes an allocator and a pattern. */
  public static void main(String[] args) throws IOException {
    MemoryPattern pattern = MemoryPattern.valueOf(args[1]);
    Slots.Factory allocator = Peers.open(args[0]);
    Residence.warmUp(new Tally(allocator).create(1));
    Tally tally = new Tally(allocator);
    ProcessMemory memory = ProcessMemory.SELF;
    double partlyMappedBefore = partlyMappedBytes();
    memory.resetPeak();
    long before = memory.residentBytes();
    pattern.run(tally);
    long growth = memory.residentBytes() - before;
    boolean atEnd = pattern.isMeasuredAtEnd();
    System.out.println(atEnd ? tally.liveBytes() : tally.peakLiveBytes());
    System.out.println(atEnd ? growth : growth + memory.bytesBelowPeak());
    System.out.println(Math.max(0, partlyMappedBytes() - partlyMappedBefore));
  }

  /**
   * A huge page that was given back in part stays charged in full, though that part is no longer
   * counted as resident. Linux counts these for the whole machine; an old kernel gives NaN.
   */
  private static double partlyMappedBytes() throws IOException {
    return Files.isReadable(PARTLY_MAPPED)
        ? HUGE_PAGE * Double.parseDouble(Files.readAllLines(PARTLY_MAPPED).getFirst())
        : Double.NaN;
  }
}
