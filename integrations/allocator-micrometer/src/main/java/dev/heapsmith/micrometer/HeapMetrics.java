package dev.heapsmith.micrometer;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapStats;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.BaseUnits;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.HashSet;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;

/**
 * Shows a heap's statistics as meters named {@code heapsmith.*}, tagged with its name and type.
 * They are read when they are published, so calls to the heap cost no more. They hold the heap
 * weakly, and replace the meters of an earlier heap with the same tags, whatever its type. A closed
 * heap shows no bytes or blocks in use.
 */
public final class HeapMetrics implements MeterBinder {
  private final Heap heap;
  private final Tags tags;

  /** Creates a binder. */
  public HeapMetrics(Heap heap) {
    this(heap, Tags.empty());
  }

  /** Creates a binder with more tags, which tell heaps of one name apart. */
  public HeapMetrics(Heap heap, Tags tags) {
    this.heap = heap;
    this.tags = tags.and("heap", heap.config().name(), "type", heap.config().type());
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    bytes(registry, "used", "Usable bytes of live blocks", held(HeapStats::usedBytes));
    bytes(registry, "used.peak", "Most bytes used so far", HeapStats::peakUsedBytes);
    bytes(registry, "reserved", "Bytes held from the source", HeapStats::reservedBytes);
    bytes(registry, "reserved.peak", "Most bytes reserved so far", HeapStats::peakReservedBytes);
    bytes(registry, "resident", "Bytes that the system has in memory", HeapStats::residentBytes);
    bytes(
        registry,
        "largest.free",
        "Largest request that needs no more memory",
        HeapStats::largestFreeBlock);
    Gauge.builder(vacated(registry, "max"), heap, HeapMetrics::limit)
        .description("The limit on reserved bytes, or -1")
        .baseUnit(BaseUnits.BYTES)
        .tags(tags)
        .register(registry);
    Gauge.builder(vacated(registry, "blocks"), heap, read(held(HeapStats::liveBlocks)))
        .description("Live blocks")
        .tags(tags)
        .register(registry);
    count(registry, "allocations", "Blocks handed out", HeapStats::allocations);
    count(registry, "frees", "Blocks freed", HeapStats::frees);
    count(registry, "failures", "Calls that ended without a block", HeapStats::failures);
    count(registry, "handler.calls", "Calls of the error handler", HeapStats::handlerCalls);
    count(registry, "purged", "Bytes of holes whose pages were dropped", HeapStats::purgedBytes);
    count(registry, "moved", "Bytes that compaction has moved", HeapStats::movedBytes);
    FunctionCounter.builder(
            vacated(registry, "compaction.time"),
            heap,
            it -> (double) it.stats().compactionTime().toNanos() / 1e9)
        .description("Time spent compacting")
        .baseUnit("seconds")
        .tags(tags)
        .register(registry);
    Gauge.builder(vacated(registry, "pins"), heap, read(held(HeapStats::openPins)))
        .description("Open pins")
        .tags(tags)
        .register(registry);
  }

  private void bytes(
      MeterRegistry registry, String name, String description, ToLongFunction<HeapStats> value) {
    Gauge.builder(vacated(registry, name), heap, read(value))
        .description(description)
        .baseUnit(BaseUnits.BYTES)
        .tags(tags)
        .register(registry);
  }

  private void count(
      MeterRegistry registry, String name, String description, ToLongFunction<HeapStats> value) {
    FunctionCounter.builder(vacated(registry, name), heap, read(value))
        .description(description)
        .tags(tags)
        .register(registry);
  }

  /** Returns a meter's full name, having removed any holder: a registry would keep the old one. */
  private String vacated(MeterRegistry registry, String name) {
    Meter.Id id = new Meter.Id("heapsmith." + name, tags, null, null, Meter.Type.OTHER);
    Set<String> types = new HashSet<>(Set.of(heap.config().type()));
    registry.find(id.getName()).tagKeys("type").meters().stream()
        .map(meter -> meter.getId().getTag("type"))
        .forEach(types::add);
    for (String type : types) {
      registry.removeByPreFilterId(id.withTag(Tag.of("type", type)));
    }
    return id.getName();
  }

  /** The statistics of a closed heap tell what was never freed, but it holds none of that. */
  private static ToLongFunction<HeapStats> held(ToLongFunction<HeapStats> value) {
    return stats -> stats.reservedBytes() == 0 ? 0 : value.applyAsLong(stats);
  }

  private static ToDoubleFunction<Heap> read(ToLongFunction<HeapStats> value) {
    return heap -> (double) value.applyAsLong(heap.stats());
  }

  private static double limit(Heap heap) {
    return heap.config().maxSize() == Long.MAX_VALUE ? -1 : (double) heap.config().maxSize();
  }
}
