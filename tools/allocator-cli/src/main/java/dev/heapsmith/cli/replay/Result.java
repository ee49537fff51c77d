package dev.heapsmith.cli.replay;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** How one contestant did: a time and a footprint, or else a failure. */
public record Result(
    Contestant contestant,
    double nanosPerOperation,
    @Nullable Footprint footprint,
    @Nullable String failure) {
  public boolean served() {
    return footprint != null;
  }

  public long peakReservedBytes() {
    return requireNonNull(footprint).peakReservedBytes();
  }
}
