package dev.heapsmith;

import java.util.List;
import java.util.stream.Collectors;

/**
 * What a heap holds for the blocks of one size class.
 *
 * @param slotSize the usable bytes of each block
 * @param idleBytes the bytes of the pages that are in no live block, whether resident or not
 */
public record SizeClassUsage(long slotSize, long pages, long liveSlots, long idleBytes) {
  /** Returns a table for people, with a line for each class. */
  public static String report(List<SizeClassUsage> classes) {
    String row = "%9s %9s %12s %14s%n";
    return row.formatted("slot size", "pages", "live slots", "idle bytes")
        + classes.stream()
            .map(each -> row.formatted(each.slotSize, each.pages, each.liveSlots, each.idleBytes))
            .collect(Collectors.joining());
  }
}
