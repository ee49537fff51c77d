package dev.heapsmith.tests.model;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.testkit.CountingSource;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** Draws the heaps of a run, their settings and their sources. */
final class Subjects {
  private static final long KIB = 1024;
  private static final long MIB = 1024 * KIB;

  private final Run run;
  private final double shareWithHandles;
  private int opened;

  Subjects(Run run) {
    this.run = run;
    shareWithHandles = run.oneOf(0.0, 0.0, 0.3, 0.8);
  }

  /** Opens a heap, nested in {@code parent} unless that is null. */
  Subject open(Subject parent) {
    Subject subject = new Subject("heap" + opened++, parent);
    String type = run.oneOf("slab", "slab", "slab", "tlsf", "freelist", "pool");
    HeapConfig.Builder config =
        HeapConfig.builder(subject.name)
            .type(type)
            .purgeDelay(HeapConfig.NEVER)
            .errorHandler(failure -> run.intrusions.handle(subject, failure));
    if (type.equals("pool")) {
      subject.largestBlock = run.oneOf(24, 64, 1000, 40_000);
      config.option("block-size", subject.largestBlock);
    }
    if (run.chance(0.2)) {
      config
          .option("debug", true)
          .option("debug-stack-depth", 0)
          .option("debug-quarantine", run.oneOf("0", "64k", "16m"));
    }
    for (int changes = run.random.nextInt(4); changes > 0; changes--) {
      drawChange(type).accept(config);
    }
    String source = drawSource(subject, config);
    if (run.chance(shareWithHandles)) {
      subject.handles = Handles.create(config.build());
      subject.heap = subject.handles.heap();
    } else {
      subject.heap = Heaps.create(config.build());
    }
    run.note(
        subject,
        subject.handles != null ? "has handles," : "is",
        config.build().options(),
        "on",
        source);
    return subject;
  }

  /** Draws a change of one setting that a live heap of a type accepts. */
  Consumer<HeapConfig.Builder> drawChange(String type) {
    long limit = run.oneOf(64 * KIB, 256 * KIB, MIB, 4 * MIB, 8 * MIB, 16 * MIB, 64 * MIB);
    return switch (run.random.nextInt(7)) {
      case 0, 1 -> setting("max-size", limit);
      case 2 -> setting("max-size", "none");
      case 3 -> setting("chunk-size", run.oneOf("auto", "4k", "64k", "1m"));
      case 4 -> setting("large-blocks", run.oneOf("direct", "direct", "retained"));
      case 5 ->
          type.equals("pool")
              ? setting("max-size", limit)
              : setting("min-alloc-size", run.oneOf("0", "0", "200", "8k", "100k"));
      default ->
          type.equals("freelist")
              ? run.oneOf(
                  setting("fit", run.oneOf("first", "best")),
                  setting("split", run.oneOf("top-down", "bottom-up")),
                  setting("combine", run.chance(0.5)))
              : setting("large-blocks", "direct");
    };
  }

  private static Setting setting(String key, Object value) {
    return new Setting(key, value.toString());
  }

  private record Setting(String key, String value) implements Consumer<HeapConfig.Builder> {
    @Override
    public void accept(HeapConfig.Builder config) {
      config.option(key, value);
    }
  }

  /** Sets a source, and returns its description. */
  private String drawSource(Subject subject, HeapConfig.Builder config) {
    Subject parent = subject.parent;
    if (parent != null && run.chance(0.5)) {
      config.source(MemorySources.of(parent.heap));
      return parent.name;
    } else if (parent != null || run.chance(0.4)) {
      MemorySource inner =
          parent != null ? MemorySources.of(parent.heap) : MemorySources.operatingSystem();
      boolean resizes = parent == null && run.chance(0.5);
      UserSource source =
          new UserSource(inner, resizes, call -> run.intrusions.admit(subject, call));
      subject.hasUsersSource = true;
      subject.borrowed = source::lentBytes;
      config.source(source);
      return "a user's source over " + (parent != null ? parent : "the system");
    } else if (run.chance(0.25)) {
      return "the default source";
    }
    // Unlike a user's source, this one leaves the heap on the paths that the default takes.
    CountingSource source = new CountingSource();
    AtomicLong acquisitions = new AtomicLong();
    source.beforeEachCall(
        () -> {
          boolean acquires = acquisitions.getAndSet(source.acquisitions()) != source.acquisitions();
          if (!run.intrusions.admit(subject, acquires ? SourceCall.ACQUIRE : SourceCall.OTHER)) {
            throw new Intrusions.SourceFault();
          }
        });
    subject.borrowed = source::outstandingBytes;
    config.source(source);
    return "the default source, watched";
  }
}
