package dev.heapsmith.core;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.Heap;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.source.RegionSource;
import dev.heapsmith.core.source.SystemSource;
import java.lang.foreign.MemorySegment;

/** The sources that come with Heapsmith. */
public final class MemorySources {
  private MemorySources() {}

  /**
   * Returns the default source. On Linux and macOS it maps pages itself. Elsewhere, and where the
   * JVM denies native access, it uses the JDK's arenas, whose memory the C library may keep
   * resident after it is released.
   */
  public static MemorySource operatingSystem() {
    return SystemSource.INSTANCE;
  }

  /**
   * Returns a source that deals out one fixed region, such as a mapped file. The region stays the
   * caller's, and must outlive the heaps. Heaps that share a region must share this source.
   *
   * @throws IllegalArgumentException if the region is on-heap or read-only
   */
  public static MemorySource of(MemorySegment region) {
    checkArgument(region.isNative(), "the region is on-heap; it must be native or mapped");
    checkArgument(!region.isReadOnly(), "the region is read-only");
    return new RegionSource(region);
  }

  /**
   * Returns a source whose chunks are blocks of another heap, so that one limit covers several
   * heaps. Each chunk costs the parent 16 bytes more than its size, or its alignment if that is
   * more. When the parent is full, its handler is asked before the child's. When it closes, so do
   * the heaps that hold its blocks.
   */
  public static MemorySource of(Heap parent) {
    return new InnerHeap(requireNonNull(parent, "parent")).asSource();
  }
}
