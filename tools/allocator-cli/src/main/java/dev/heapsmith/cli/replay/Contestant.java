package dev.heapsmith.cli.replay;

import com.google.common.base.Joiner;
import com.google.common.base.Splitter;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.Heaps;
import dev.heapsmith.Sizes;
import dev.heapsmith.cli.trace.Trace;
import dev.heapsmith.spi.HeapDecorator;
import dev.heapsmith.spi.HeapProvider;
import java.lang.foreign.Linker;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;

/** A heap as {@code --heap} writes it, such as {@code tlsf,chunk-size=64k}; or the C library. */
public record Contestant(String spec) {
  /** The C library's malloc, as a yardstick. */
  public static final Contestant GLIBC = new Contestant("glibc");

  /** A pool is entered by default if no request would waste more than half a block, or this. */
  private static final long SMALL_BLOCK = 64;

  /** Returns every strategy that can serve a trace with no further choice, and the yardstick. */
  public static List<Contestant> defaultsFor(Trace trace) {
    List<String> decorators = Heaps.decorators().stream().map(HeapDecorator::name).toList();
    List<Contestant> contestants = new ArrayList<>();
    LongSummaryStatistics sizes = trace.requestedSizes().summaryStatistics();
    for (HeapProvider provider : Heaps.providers()) {
      String name = provider.name();
      if (name.equals("pool") && sizes.getMax() <= Math.max(SMALL_BLOCK, 2.0 * sizes.getMin())) {
        long alignment = trace.largestAlignment();
        contestants.add(
            new Contestant(
                "pool,block-size="
                    + Math.max(1, sizes.getMax())
                    + (alignment > 1 ? ",alignment=" + alignment : "")));
      } else if (!decorators.contains(name)
          && provider.options().stream().allMatch(option -> option.defaultValue().isPresent())) {
        contestants.add(new Contestant(name));
      }
      if (name.equals("freelist")) {
        contestants.add(new Contestant("freelist,fit=best"));
      }
    }
    // The C library of Windows cannot align a block for free to take back.
    if (Linker.nativeLinker().defaultLookup().find("aligned_alloc").isPresent()) {
      contestants.add(GLIBC);
    }
    return contestants;
  }

  public boolean isHeap() {
    return !equals(GLIBC);
  }

  /** Returns the keys and values in the order written, the type first. */
  public Map<String, String> settings() {
    Map<String, String> settings = new LinkedHashMap<>();
    for (String part : Splitter.on(',').trimResults().split(spec)) {
      List<String> pair =
          Splitter.on('=')
              .trimResults()
              .limit(2)
              .splitToList(settings.isEmpty() && !part.contains("=") ? "type=" + part : part);
      if (pair.size() != 2 || settings.put(keyOf(pair), pair.getLast()) != null) {
        throw new HeapConfigException(
            "write TYPE,KEY=VALUE,... with each key once, and no comma in a value");
      }
    }
    return settings;
  }

  /** Returns a pair's key as the library spells it. */
  private static String keyOf(List<String> pair) {
    HeapConfig alone = HeapConfig.builder("replay").option(pair.getFirst(), pair.getLast()).build();
    return alone.options().keySet().iterator().next();
  }

  /** Returns this heap with a limit, unless it has a lower one. */
  public Contestant limitedTo(long maxSize) {
    if (!isHeap() || config().maxSize() <= maxSize) {
      return this;
    }
    Map<String, String> limited = settings();
    limited.put("max-size", Sizes.format(maxSize));
    return new Contestant(
        Joiner.on(',').withKeyValueSeparator('=').join(limited).replaceFirst("^type=", ""));
  }

  /** Replays a trace once in this JVM, checking every block. */
  public Footprint footprint(Trace trace) {
    try (Heap heap = open()) {
      return new CheckingPass(trace, new HeapTarget(heap)).run();
    }
  }

  public Heap open() {
    return Heaps.create(config());
  }

  private HeapConfig config() {
    HeapConfig.Builder config = HeapConfig.builder("replay");
    settings().forEach(config::option);
    return config.option("on-failure", "throw").build();
  }

  /** Throws {@link HeapConfigException} unless such a heap can be made. */
  public void check() {
    try {
      if (settings().containsKey("record")) {
        throw new HeapConfigException("a replay cannot be recorded");
      } else if (isHeap()) {
        open().close();
      }
    } catch (HeapConfigException e) {
      throw new HeapConfigException("--heap " + spec + ": " + e.getMessage(), e);
    }
  }
}
