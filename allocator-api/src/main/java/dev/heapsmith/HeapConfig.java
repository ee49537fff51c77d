package dev.heapsmith;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.spi.Option;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What a heap is to be. Immutable: make one with {@link #builder} or {@link #load}. */
public final class HeapConfig {
  /** The {@link #type} that stands for the provider of highest priority. */
  public static final String DEFAULT_TYPE = "default";

  /** The {@link #purgeDelay} that keeps unused memory until {@link Heap#trim}. */
  public static final Duration NEVER = Duration.ofSeconds(999_999_999);

  /** What becomes of a block that is too big for a chunk. */
  public enum LargeBlocks {
    /** Its memory stays in the heap when it is freed, for blocks of any size. */
    RETAINED,
    /** Its memory goes back to the source when it is freed. */
    DIRECT
  }

  /** Which chunks from the operating system get transparent huge pages. */
  public enum HugePages {
    /** Those of a big heap that hold small blocks, until a hole in them is purged. */
    AUTO,
    /** All that are large enough. */
    ALWAYS,
    /** None, whatever the system's setting. */
    NEVER
  }

  private static final long USUAL_CHUNK = 2 << 20;

  private final String name;
  private final Map<String, Setting> settings;
  private final Schema schema;
  private final @Nullable MemorySource source;
  private final HeapErrorHandler errorHandler;

  // Parsed once, as a heap reads these while it allocates.
  private final long maxSize;
  private final HugePages hugePages;
  private final long chunkSize;
  private final LargeBlocks largeBlocks;
  private final long minAllocSize;
  private final Duration purgeDelay;

  private HeapConfig(Builder builder) {
    name = builder.name;
    settings = Collections.unmodifiableMap(new TreeMap<>(builder.settings));
    schema = builder.schema;
    source = builder.source;
    errorHandler = builder.handler != null ? builder.handler : CommonKeys.ON_FAILURE.in(this);
    maxSize = CommonKeys.MAX_SIZE.in(this);
    hugePages = CommonKeys.HUGE_PAGES.in(this);
    chunkSize = CommonKeys.CHUNK_SIZE.in(this);
    largeBlocks = CommonKeys.LARGE_BLOCKS.in(this);
    minAllocSize = CommonKeys.MIN_ALLOC_SIZE.in(this);
    purgeDelay = CommonKeys.PURGE_DELAY.in(this);
  }

  /** Starts from the defaults, and reads no file or property. A name has no dots. */
  public static Builder builder(String name) {
    if (name.isBlank() || name.contains(".")) {
      throw new HeapConfigException("bad heap name '" + name + "': give a name with no dots");
    }
    return new Builder(name);
  }

  /**
   * Reads {@code heapsmith.NAME.KEY}, or else {@code heapsmith.default.KEY}, from the system
   * properties, laid over the environment, laid over {@code heapsmith.properties}. That is the file
   * which {@code -Dheapsmith.config} names, or else the class path's.
   *
   * @throws HeapConfigException for an unknown type or key, a bad value, or an unreadable file
   */
  public static HeapConfig load(String name) {
    return load(name, Map.of());
  }

  /**
   * Like {@link #load(String)}, with keys from another configuration system. They are written as in
   * {@code heapsmith.properties}, and lie between that file and the environment.
   */
  public static HeapConfig load(String name, Map<String, String> properties) {
    Builder builder = builder(name);
    Catalog catalog = Catalog.discover();
    ConfigLoader.settingsOf(name, properties, () -> catalog.schemaOfAll().keys())
        .forEach(builder::put);
    HeapConfig config = builder.build();
    catalog.resolve(config);
    return config;
  }

  /** Returns the keys that every strategy takes. */
  public static List<Option<?>> commonOptions() {
    return CommonKeys.ALL;
  }

  /** Returns a builder that starts from this configuration. */
  public Builder toBuilder() {
    Builder builder = new Builder(name);
    builder.settings.putAll(settings);
    builder.schema = schema;
    builder.source = source;
    builder.handler = errorHandler;
    return builder;
  }

  /**
   * Returns a live heap's configuration after a change; for implementations of {@link
   * Heap#reconfigure}.
   *
   * @throws HeapConfigException for an unknown key, a bad value, or a key that is fixed
   */
  public HeapConfig reconfigured(Consumer<Builder> change) {
    Builder builder = toBuilder();
    change.accept(builder);
    HeapConfig next = builder.build();
    schema.checkChange(this, next);
    return next;
  }

  /** Returns the name, which messages and metrics show. */
  public String name() {
    return name;
  }

  /** Returns the strategy's name, or {@link #DEFAULT_TYPE}. */
  public String type() {
    return CommonKeys.TYPE.in(this);
  }

  /** Returns the most bytes to hold from the source; {@link Long#MAX_VALUE} for no limit. */
  public long maxSize() {
    return maxSize;
  }

  /** Returns the bytes to take up front, touch and keep. */
  public long minSize() {
    return CommonKeys.MIN_SIZE.in(this);
  }

  /**
   * Returns the bytes to ask of the source at a time; for {@code auto}, the size that chunks grow
   * to.
   */
  public long chunkSize() {
    return isChunkSizeAuto() ? USUAL_CHUNK : chunkSize;
  }

  /** Tells whether chunks start small and grow with the heap. */
  public boolean isChunkSizeAuto() {
    return chunkSize == CommonKeys.AUTO;
  }

  /** Returns which chunks get huge pages. */
  public HugePages hugePages() {
    return hugePages;
  }

  /** Returns the mean bytes between samples, or 0 while {@code profile} is off. */
  public long profileInterval() {
    return CommonKeys.PROFILE.in(this) ? CommonKeys.PROFILE_INTERVAL.in(this) : 0;
  }

  /** Returns what becomes of a block too big for a chunk. */
  public LargeBlocks largeBlocks() {
    return largeBlocks;
  }

  /** Returns the smallest block wanted. The strategy's own smallest wins if it is larger. */
  public long minAllocSize() {
    return minAllocSize;
  }

  /** Tells whether threads may call the heap at once. */
  public boolean threadSafe() {
    return CommonKeys.THREAD_SAFE.in(this);
  }

  /** Returns what decides about a failed request. */
  public HeapErrorHandler errorHandler() {
    return errorHandler;
  }

  /** Returns how long unused memory is kept, or {@link #NEVER}. */
  public Duration purgeDelay() {
    return purgeDelay;
  }

  /** Returns where chunks come from; empty for the operating system. */
  public Optional<MemorySource> source() {
    return Optional.ofNullable(source);
  }

  /** Returns the text of any key, if it was set. */
  public Optional<String> option(String key) {
    return Optional.ofNullable(settings.get(Setting.keyOf(key))).map(Setting::value);
  }

  /** Returns the text of every key that was set, in the order of the keys. */
  public Map<String, String> options() {
    Map<String, String> values = new TreeMap<>();
    settings.forEach((key, setting) -> values.put(key, setting.value()));
    return Collections.unmodifiableMap(values);
  }

  Map<String, Setting> settings() {
    return settings;
  }

  /** Binds this to a strategy's keys, and drops the inherited settings that it lacks. */
  HeapConfig boundTo(Schema keys) {
    Builder builder = toBuilder();
    builder.schema = keys;
    builder.settings.entrySet().removeIf(e -> e.getValue().inherited() && !keys.has(e.getKey()));
    return builder.build();
  }

  @Override
  public String toString() {
    return name + options();
  }

  /** Collects a configuration. A bad value throws {@link HeapConfigException}. */
  public static final class Builder {
    private final String name;
    private final Map<String, Setting> settings = new HashMap<>();
    private Schema schema = new Schema(List.of(), List.of());
    private @Nullable MemorySource source;
    private @Nullable HeapErrorHandler handler;

    private Builder(String name) {
      this.name = name;
    }

    /** Names the strategy. */
    public Builder type(String type) {
      return option(CommonKeys.TYPE.key(), type);
    }

    /** Limits the bytes held from the source. Records on the Java heap are not counted. */
    public Builder maxSize(long bytes) {
      return option(CommonKeys.MAX_SIZE.key(), bytes);
    }

    /** Sets the bytes that are taken up front, touched and kept. */
    public Builder minSize(long bytes) {
      return option(CommonKeys.MIN_SIZE.key(), bytes);
    }

    /** Sets the bytes asked of the source at a time. */
    public Builder chunkSize(long bytes) {
      return option(CommonKeys.CHUNK_SIZE.key(), bytes);
    }

    /** Sets what becomes of a block too big for a chunk. */
    public Builder largeBlocks(LargeBlocks policy) {
      return option(CommonKeys.LARGE_BLOCKS.key(), policy.name().toLowerCase(Locale.ROOT));
    }

    /** Sets the smallest block. */
    public Builder minAllocSize(long bytes) {
      return option(CommonKeys.MIN_ALLOC_SIZE.key(), bytes);
    }

    /**
     * With false the caller promises to keep threads apart. The built-in heaps gain nothing from
     * it.
     */
    public Builder threadSafe(boolean threadSafe) {
      return option(CommonKeys.THREAD_SAFE.key(), threadSafe);
    }

    /** Sets how long unused memory is kept; {@link #NEVER} for good. */
    public Builder purgeDelay(Duration delay) {
      return option(CommonKeys.PURGE_DELAY.key(), CommonKeys.formatDelay(delay));
    }

    /** Sets what decides about a failed request, in place of {@code on-failure}. */
    public Builder errorHandler(HeapErrorHandler handler) {
      settings.remove(CommonKeys.ON_FAILURE.key());
      this.handler = requireNonNull(handler, "handler");
      return this;
    }

    /** Sets where new chunks come from. A chunk always returns to the source that gave it. */
    public Builder source(MemorySource source) {
      this.source = requireNonNull(source, "source");
      return this;
    }

    /** Sets any key to the text of {@code value}, as a line of the configuration file would. */
    public Builder option(String key, Object value) {
      put(
          Setting.keyOf(key.strip()),
          new Setting(value.toString(), "set for heap '" + name + "'", false));
      return this;
    }

    /**
     * Unsets a key if its value came from {@code heapsmith.default.KEY}; for a heap that cannot
     * take what is meant for all others.
     */
    public Builder skipDefault(String key) {
      settings.computeIfPresent(Setting.keyOf(key), (_, own) -> own.inherited() ? null : own);
      return this;
    }

    /** Returns the configuration. A strategy's own keys are checked when a heap is created. */
    public HeapConfig build() {
      return new HeapConfig(this);
    }

    private void put(String key, Setting setting) {
      CommonKeys.named(key).ifPresent(option -> option.parse(setting.value(), setting.origin()));
      if (key.equals(CommonKeys.ON_FAILURE.key())) {
        handler = null;
      }
      settings.put(key, setting);
    }
  }
}
