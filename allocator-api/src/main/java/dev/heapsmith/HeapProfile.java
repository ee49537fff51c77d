package dev.heapsmith;

import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Estimates, from a sample of the allocations, of who holds a heap's memory.
 *
 * @param sites by falling live bytes
 */
public record HeapProfile(String heapName, List<Site> sites) {
  /**
   * The estimates for one stack.
   *
   * @param stack from the caller of the heap outwards
   * @param totalBytes of all blocks allocated there, freed or not
   */
  public record Site(
      List<StackTraceElement> stack, long liveBytes, long liveBlocks, long totalBytes) {}

  /** Returns the live bytes of all sites. */
  public long liveBytes() {
    return sites.stream().mapToLong(Site::liveBytes).sum();
  }

  /** Returns the live bytes as collapsed stacks, from which flame graphs are drawn. */
  public String collapsed() {
    return collapsed(Site::liveBytes);
  }

  /** Returns any figure, such as {@code Site::totalBytes}, as collapsed stacks. */
  public String collapsed(ToLongFunction<Site> figure) {
    StringBuilder text = new StringBuilder();
    for (Site site : sites) {
      long value = figure.applyAsLong(site);
      if (value > 0) {
        Stream<String> frames = site.stack.reversed().stream().map(HeapProfile::nameOf);
        text.append(frames.collect(Collectors.joining(";", "", " " + value + "\n")));
      }
    }
    return text.toString();
  }

  /** Collapsed stacks put a semicolon between frames and a space after them, so a name has none. */
  private static String nameOf(StackTraceElement frame) {
    String name = frame.getClassName() + "." + frame.getMethodName() + ":" + frame.getLineNumber();
    return name.replaceAll("[;\\s]", "_");
  }

  /** Returns a report for people. */
  @Override
  public String toString() {
    StringBuilder text =
        new StringBuilder("heap '" + heapName + "' holds about " + liveBytes() + " sampled bytes");
    for (Site site : sites) {
      text.append(
          "\n  %s bytes live in %s blocks, of %s allocated"
              .formatted(site.liveBytes, site.liveBlocks, site.totalBytes));
      site.stack.forEach(frame -> text.append("\n    at ").append(frame));
    }
    return text.toString();
  }
}
