package dev.heapsmith.core.block;

/** Addresses in one chunk, from a start up to an end. */
public record Span(long start, long end) {
  public boolean contains(long address) {
    return start <= address && address < end;
  }
}
