package dev.heapsmith.core;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.MemorySource;
import java.lang.foreign.MemorySegment;
import org.slf4j.LoggerFactory;

/** The sources that come with Heapsmith. */
public final class MemorySources {
  private MemorySources() {}

  /**
   * Returns the default source. On Linux and macOS, with native access enabled for this module, it
   * maps and unmaps pages itself. Otherwise it uses the JDK's arenas, whose memory the C library
   * may keep resident after it is released.
   */
  public static MemorySource operatingSystem() {
    return OperatingSystem.SOURCE;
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
   * more. The parent's handler is not called.
   */
  public static MemorySource of(Heap parent) {
    return new NestedSource(requireNonNull(parent, "parent"));
  }

  static MemorySource configuredIn(HeapConfig config) {
    return config.source().orElseGet(MemorySources::operatingSystem);
  }

  private static final class OperatingSystem {
    static final MemorySource SOURCE = choose();

    private static MemorySource choose() {
      Module module = MemorySources.class.getModule();
      if (!Posix.isSupported()) {
        return new ArenaSource();
      } else if (module.isNativeAccessEnabled()) {
        return new MappedSource(new Posix(), MappedSource.MAX_SEPARATE_MAPPINGS);
      }
      LoggerFactory.getLogger(MemorySources.class)
          .info(
              "Using JDK arenas, whose freed memory may stay resident. To map pages directly, run with"
                  + " --enable-native-access={}",
              module.isNamed() ? module.getName() : "ALL-UNNAMED");
      return new ArenaSource();
    }
  }
}
