package dev.heapsmith.debug;

import dev.heapsmith.core.monitor.CallSite;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Live blocks, grouped by where they were allocated.
 *
 * @param sites largest first
 */
public record LeakReport(String heapName, List<Site> sites) {
  /**
   * The live blocks of one allocation site.
   *
   * @param firstSerial the oldest one's serial number, for {@code debug-break-at}
   * @param stack from the caller of the heap outwards
   */
  public record Site(long bytes, long blocks, long firstSerial, List<StackTraceElement> stack) {}

  static LeakReport of(String heapName, List<GuardedBlock> blocks) {
    Map<List<StackTraceElement>, Site> sites = new HashMap<>();
    for (GuardedBlock block : blocks) {
      List<StackTraceElement> stack = block.allocated.stack();
      sites.merge(
          stack,
          new Site(block.size(), 1, block.serial, stack),
          (one, other) ->
              new Site(
                  one.bytes + other.bytes,
                  one.blocks + other.blocks,
                  Math.min(one.firstSerial, other.firstSerial),
                  stack));
    }
    Comparator<Site> largestFirst =
        Comparator.comparingLong(Site::bytes).reversed().thenComparingLong(Site::firstSerial);
    return new LeakReport(heapName, sites.values().stream().sorted(largestFirst).toList());
  }

  /** Tells whether nothing leaked. */
  public boolean isEmpty() {
    return sites.isEmpty();
  }

  /** Returns the bytes of all the blocks. */
  public long bytes() {
    return sites.stream().mapToLong(Site::bytes).sum();
  }

  /** Returns the count of all the blocks. */
  public long blocks() {
    return sites.stream().mapToLong(Site::blocks).sum();
  }

  @Override
  public String toString() {
    StringBuilder text =
        new StringBuilder("heap '" + heapName + "' leaks " + amount(bytes(), blocks()));
    for (Site site : sites) {
      text.append("\n  ")
          .append(amount(site.bytes, site.blocks))
          .append(", the first #")
          .append(site.firstSerial)
          .append(CallSite.format(site.stack));
    }
    return text.toString();
  }

  private static String amount(long bytes, long blocks) {
    return bytes + " bytes in " + blocks + (blocks == 1 ? " block" : " blocks");
  }
}
