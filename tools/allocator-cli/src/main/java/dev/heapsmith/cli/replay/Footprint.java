package dev.heapsmith.cli.replay;

import java.io.Serializable;
import java.util.List;

/**
 * What the checking pass saw.
 *
 * @param timeline evenly spaced over the trace, with the peak of live bytes among them
 * @param mapSvg the heap at that peak; empty for the C library
 */
public record Footprint(
    long peakReservedBytes, List<Sample> timeline, String mapSvg, String mapCaption)
    implements Serializable {
  /** The bytes after one operation. */
  public record Sample(int operation, long liveBytes, long reservedBytes) implements Serializable {}
}
