package dev.heapsmith.micrometer;

import dev.heapsmith.core.Epochs;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.binder.BaseUnits;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.concurrent.TimeUnit;

/**
 * Shows {@link Epochs} as the gauges {@code heapsmith.retired} and {@code heapsmith.read.oldest},
 * tagged with the heap's name. They hold the epochs weakly, and replace earlier meters with the
 * same tags. It needs {@code allocator-core}, which every built-in heap brings.
 */
public final class EpochsMetrics implements MeterBinder {
  private final Epochs epochs;
  private final Tags tags;

  /** Creates a binder. */
  public EpochsMetrics(Epochs epochs) {
    this(epochs, Tags.empty());
  }

  /** Creates a binder with more tags, which tell the epochs of one heap apart. */
  public EpochsMetrics(Epochs epochs, Tags tags) {
    this.epochs = epochs;
    this.tags = tags.and("heap", epochs.heap().config().name());
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    Gauge.builder(vacated(registry, "heapsmith.retired"), epochs, it -> (double) it.retiredBytes())
        .description("Bytes that are retired and not yet freed")
        .baseUnit(BaseUnits.BYTES)
        .tags(tags)
        .register(registry);
    TimeGauge.builder(
            vacated(registry, "heapsmith.read.oldest"),
            epochs,
            TimeUnit.NANOSECONDS,
            it -> (double) it.oldestReadAge().toNanos())
        .description("How long the oldest open read has lasted")
        .tags(tags)
        .register(registry);
  }

  /** Returns a meter's name, having removed any holder: a registry would keep the old one. */
  private String vacated(MeterRegistry registry, String name) {
    registry.removeByPreFilterId(new Meter.Id(name, tags, null, null, Meter.Type.GAUGE));
    return name;
  }
}
