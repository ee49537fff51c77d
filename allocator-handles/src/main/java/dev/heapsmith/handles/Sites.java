package dev.heapsmith.handles;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Sets;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.monitor.CallSite;
import dev.heapsmith.spi.Option;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Under {@code debug}: where each handle was allocated, freed and pinned. */
final class Sites {
  private static final int FREES_REMEMBERED = 16 * 1024;
  private static final long USUAL_DEPTH = 16;

  private record Life(CallSite allocated, CallSite freed) {}

  private final long depth;
  private final Map<Long, CallSite> live = new ConcurrentHashMap<>();
  private final Cache<Long, Life> ended =
      CacheBuilder.newBuilder().maximumSize(FREES_REMEMBERED).build();
  private final Set<CallSite> pins = Collections.synchronizedSet(Sets.newIdentityHashSet());

  private Sites(long depth) {
    this.depth = depth;
  }

  /** Returns null unless {@code debug} is on. */
  static @Nullable Sites of(HeapConfig config) {
    return Option.flag("debug", false, "").in(config)
        ? new Sites(Option.count("debug-stack-depth", USUAL_DEPTH, Long.MAX_VALUE, "").in(config))
        : null;
  }

  void noteAllocated(long handle) {
    live.put(handle, CallSite.capture(depth));
  }

  void noteFreed(long handle) {
    CallSite allocated = live.remove(handle);
    if (allocated != null) {
      ended.put(handle, new Life(allocated, CallSite.capture(depth)));
    }
  }

  /** Returns what is to run at the unpin. */
  Runnable notePinned(Runnable unpin) {
    CallSite site = CallSite.capture(depth);
    pins.add(site);
    return () -> {
      pins.remove(site);
      unpin.run();
    };
  }

  /** Returns lines about a handle that was freed lately, or else nothing. */
  String describe(long handle) {
    Life life = ended.getIfPresent(handle);
    return life == null ? "" : life.allocated.describe("allocated") + life.freed.describe("freed");
  }

  String describePins() {
    return List.copyOf(pins).stream()
        .map(site -> site.describe("pinned"))
        .distinct()
        .collect(Collectors.joining());
  }
}
