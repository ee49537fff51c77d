package dev.heapsmith.cache;

import static com.google.common.base.Preconditions.checkArgument;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Opening;
import dev.heapsmith.handles.store.FileStores;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Bytes by key, off the Java heap. The limit covers the keys, the values and the index.
 *
 * {@snippet :
 * try (OffHeapCache cache = OffHeapCache.builder(config).build()) {
 *   cache.put(key, value);
 *   byte[] copy = cache.get(key);
 * }
 * }
 *
 * <p>Any thread may call any method. A {@code get} returns the bytes of the latest {@code put} of
 * its key, or null: never another key's, a torn value, or one older than a finished {@code put} or
 * {@code remove}. After {@link #close}, calls on entries throw {@link IllegalStateException}.
 */
public final class OffHeapCache implements AutoCloseable {
  private static final String RESERVE = "reserve";
  private static final long SMALLEST_LIMIT = 32 * 1024;

  /**
   * The cache evicts by itself. A refusal gets this far only so that a parent's handler hears of
   * it.
   */
  private static final HeapErrorHandler NO_HANDLER = _ -> HeapErrorHandler.Action.RETURN_NULL;

  private final Store store;
  private final Contents contents;

  private final Puts puts;

  /** The timer holds it weakly. */
  @SuppressWarnings("UnusedVariable")
  private final Upkeep upkeep;

  private final @Nullable Duration usualLifetime;
  private final TypedCache<byte[], byte[]> unnamed;

  private final long seed;
  private final String version;

  private OffHeapCache(Store store, Builder builder, long entriesInFile) {
    this.store = store;
    usualLifetime = builder.lifetime;
    Memory memory = store.blocks().memory();
    if (memory == null) {
      throw new HeapConfigException(
          "cache '" + builder.config.name() + "' needs a strategy that is built on allocator-core");
    }
    if (store.blocks().naturalAlignment() < Links.ALIGNMENT) {
      throw new HeapConfigException(
          "cache '"
              + builder.config.name()
              + "' needs a pool whose block-size is a multiple of 16");
    }
    // With small chunks, a lower limit can be met in small steps.
    memory.makeDivisible();
    HeapFile file = store.file();
    // With the same seed, a file's named views find their keys, and its index needs no more room.
    seed = file == null ? new SecureRandom().nextLong() : file.seed();
    version = builder.version;
    Lifetimes lifetimes = new Lifetimes(builder.clock, file, usualLifetime, builder.afterAccess);
    contents = new Contents(store, seed, lifetimes, builder.listener);
    if (file != null) {
      new Restoration(contents, file, entriesInFile).run();
    }
    puts = new Puts(contents);
    unnamed = typed(Codec.BYTES, Codec.BYTES);
    store.onReconfigure(OffHeapCache::checkChange, puts.shrinker::follow);
    // Only now is the min-size taken: in ordinary chunks, and with room left for the index.
    store
        .heap()
        .reconfigure(
            config -> {
              config.minSize(builder.config.minSize());
              builder.config.option(RESERVE).ifPresent(blocks -> config.option(RESERVE, blocks));
            });
    upkeep = new Upkeep(contents, puts.shrinker, new Moves(contents));
  }

  private static void checkChange(HeapConfig next) {
    checkLimit(next);
    if (next.errorHandler() != NO_HANDLER) {
      throw new HeapConfigException(
          "cache '" + next.name() + "' takes no error handler: it evicts");
    }
  }

  /**
   * Starts a cache on a heap of its own. The configuration needs a {@code max-size}. Its error
   * handler is not used: the cache evicts.
   */
  public static Builder builder(HeapConfig config) {
    return new Builder(config);
  }

  /**
   * Collects what a cache has beyond its heap. Each setting overrides the configuration's key of
   * that name.
   */
  public static final class Builder {
    private final HeapConfig config;
    private @Nullable Duration lifetime;
    private @Nullable Duration afterAccess;
    private @Nullable Path file;
    private @Nullable RemovalListener listener;
    private String version;
    private Duration lockTimeout;
    private InstantSource clock = InstantSource.system();

    private Builder(HeapConfig config) {
      this.config = requireNonNull(config, "config");
      file = CacheKeys.FILE.in(config).orElse(null);
      version = CacheKeys.VERSION.in(config);
      lockTimeout = CacheKeys.LOCK_TIMEOUT.in(config);
      lifetime = CacheKeys.lifetimeIn(config, CacheKeys.EXPIRE_AFTER_WRITE);
      afterAccess = CacheKeys.lifetimeIn(config, CacheKeys.EXPIRE_AFTER_ACCESS);
    }

    /**
     * Sets the lifetime of entries that are given none. By default they do not expire. If a file's
     * entries were put with none, or with a longer one of this kind, they get this one from now.
     */
    @CanIgnoreReturnValue
    public Builder expireAfterWrite(Duration lifetime) {
      this.lifetime = checked(lifetime);
      return this;
    }

    /**
     * Has an entry expire when it has been neither read nor written for some time, or at the end of
     * its lifetime if that comes first. Each entry takes 16 bytes more than one that never expires.
     */
    @CanIgnoreReturnValue
    public Builder expireAfterAccess(Duration idleTime) {
      afterAccess = checked(idleTime);
      return this;
    }

    /** Sets who hears of the entries that leave. Without a listener, they are not copied. */
    @CanIgnoreReturnValue
    public Builder removalListener(RemovalListener listener) {
      this.listener = requireNonNull(listener, "listener");
      return this;
    }

    /** Sets what tells the time, in place of the system's clock. */
    @CanIgnoreReturnValue
    public Builder clock(InstantSource clock) {
      this.clock = requireNonNull(clock, "clock");
      return this;
    }

    /**
     * Keeps the cache in a file, which is created if need be. It comes back after a close, or a
     * kill of the process. It starts empty after the system has gone down with it open, or if the
     * file is a copy that was made while it was open. Damage costs entries, and is logged.
     */
    @CanIgnoreReturnValue
    public Builder file(Path file) {
      this.file = requireNonNull(file, "file");
      return this;
    }

    /**
     * Names the version of the application, for when its keys or values change their meaning. A
     * file that was written under another version, or under none, starts empty.
     */
    @CanIgnoreReturnValue
    public Builder version(String version) {
      this.version = requireNonNull(version, "version");
      return this;
    }

    /**
     * Sets how long {@link #build} waits for another process to close the file. By default it does
     * not wait. An interrupt ends the wait.
     */
    @CanIgnoreReturnValue
    public Builder lockTimeout(Duration timeout) {
      checkArgument(!timeout.isNegative(), "a lock timeout of %s is negative", timeout);
      lockTimeout = timeout;
      return this;
    }

    /**
     * Creates the cache.
     *
     * @throws HeapConfigException without a {@code max-size} of 32 KiB or more
     * @throws dev.heapsmith.handles.FileInUseException if the file stays open elsewhere
     * @throws java.io.UncheckedIOException if the file is no cache's, and is left as it was; or if
     *     it cannot be created or written
     */
    public OffHeapCache build() {
      checkLimit(config);
      HeapConfig.Builder empty = config.toBuilder().errorHandler(NO_HANDLER).minSize(0);
      config.option(RESERVE).ifPresent(_ -> empty.option(RESERVE, 0));
      config
          .option(CacheKeys.FILE.key())
          .ifPresent(_ -> empty.option(CacheKeys.FILE.key(), CacheKeys.NO_FILE));
      HeapConfig own = empty.build();
      if (file != null) {
        return open(file, own);
      }
      Store store = new Store(own);
      try {
        return new OffHeapCache(store, this, 0);
      } catch (RuntimeException | Error e) {
        store.heap().close();
        throw e;
      }
    }

    private OffHeapCache open(Path path, HeapConfig own) {
      EntryFormat format = new EntryFormat(config.maxSize(), clock.millis());
      Opening opening = new Opening(path, format).waitingFor(lockTimeout).ofVersion(version);
      OffHeapCache cache =
          FileStores.open(
              opening, own, store -> new OffHeapCache(store, this, opening.blocksKept()));
      long expired = Math.min(format.expired(), opening.blocksDropped());
      cache.contents.expiries.add(expired);
      cache.contents.evictions.add(opening.blocksDropped() - expired);
      return cache;
    }
  }

  private static void checkLimit(HeapConfig config) {
    if (config.maxSize() < SMALLEST_LIMIT || config.maxSize() == Long.MAX_VALUE) {
      throw new HeapConfigException(
          "cache '%s' needs a max-size of 32k or more, and has %s"
              .formatted(
                  config.name(), config.maxSize() == Long.MAX_VALUE ? "none" : config.maxSize()));
    }
  }

  static Duration checked(Duration lifetime) {
    checkArgument(!lifetime.isNegative(), "a lifetime of %s is negative", lifetime);
    return lifetime;
  }

  /**
   * Stores a copy of a value, and evicts as much as that takes. If it is refused, the key keeps the
   * value that it had, and nothing has been evicted, unless a source of your own has taken memory
   * back and then not given it again.
   *
   * @throws IllegalArgumentException for a key above 65,535 bytes
   * @throws dev.heapsmith.HeapExhaustedException at once for an entry above about seven eighths of
   *     the limit, or 2 GiB; and if pinned entries leave no room
   */
  public void put(byte[] key, byte[] value) {
    put(key, MemorySegment.ofArray(value), usualLifetime);
  }

  /** Like {@link #put(byte[], byte[])}, with a lifetime of its own, in whole milliseconds. */
  public void put(byte[] key, byte[] value, Duration lifetime) {
    put(key, MemorySegment.ofArray(value), checked(lifetime));
  }

  /** Like {@link #put(byte[], byte[])}, from segments. */
  public void put(MemorySegment key, MemorySegment value) {
    put(bytesOf(key), value, usualLifetime);
  }

  /** Like {@link #put(byte[], byte[], Duration)}, from segments. */
  public void put(MemorySegment key, MemorySegment value, Duration lifetime) {
    put(bytesOf(key), value, checked(lifetime));
  }

  private void put(byte[] key, MemorySegment value, @Nullable Duration lifetime) {
    puts.put(key, value, contents.lifetimes.deadlineAfter(lifetime), null);
  }

  /** A key that is too long stays so, and is not copied whole. */
  private static byte[] bytesOf(MemorySegment key) {
    return key.asSlice(0, Math.min(key.byteSize(), Entry.LONGEST_KEY + 1)).toArray(JAVA_BYTE);
  }

  /** Returns a copy of a key's value, or null. */
  public byte @Nullable [] get(byte[] key) {
    return contents.lookups.counted(contents.lookups.get(key, true));
  }

  /** Like {@link #get(byte[])}, for a key in a segment. */
  public byte @Nullable [] get(MemorySegment key) {
    return get(bytesOf(key));
  }

  /**
   * Returns copies of the keys' values in their order, with null for each miss. It is faster than a
   * {@code get} of each, and no more atomic.
   */
  public List<byte @Nullable []> getAll(List<byte[]> keys) {
    return contents.lookups.getAll(List.copyOf(keys));
  }

  /**
   * Returns a key's value, and on a miss has a loader make it. Threads that ask meanwhile wait, and
   * share what the loader returns or throws, unless that comes of its thread's interrupt. The value
   * is returned but not stored if it is too large, or if a put, a remove or a clear of the key has
   * ended while the loader ran. Null is never stored.
   *
   * @throws java.util.concurrent.CancellationException if the thread is interrupted while it waits
   *     for another's loader; the interrupt stays set
   * @throws IllegalStateException if loaders would wait for each other's keys
   */
  public byte @Nullable [] get(byte[] key, Function<byte[], byte @Nullable []> loader) {
    requireNonNull(loader, "loader");
    return unnamed.get(key, _ -> loader.apply(key.clone()));
  }

  /**
   * Changes a key's value atomically, and returns the new one. Null stands for no value. The
   * function runs once, while other updates of that key wait and other keys go on. An entry keeps
   * its lifetime. If the function throws, or its value is refused, nothing changes. A put or a
   * remove of the key does not wait for the function, and counts as coming after it.
   */
  @CanIgnoreReturnValue
  public byte @Nullable [] compute(byte[] key, UnaryOperator<byte @Nullable []> change) {
    return unnamed.compute(key, change);
  }

  /** Tells whether a key has a value. This counts as no use of it. */
  public boolean containsKey(byte[] key) {
    return unnamed.containsKey(key);
  }

  /**
   * Returns the time until a key's entry expires; empty if there is no entry, or it never expires.
   */
  public Optional<Duration> lifetimeLeft(byte[] key) {
    return unnamed.lifetimeLeft(key);
  }

  /**
   * Returns exactly a key's value, in place, read-only and aligned to eight bytes; or null. It does
   * not change while the pin is open, whatever becomes of the key, and counts towards the limit.
   */
  public @Nullable Pin pin(byte[] key) {
    return contents.lookups.pin(key);
  }

  /** Like {@link #pin(byte[])}, for a key in a segment. */
  public @Nullable Pin pin(MemorySegment key) {
    return pin(bytesOf(key));
  }

  /** Removes a key, and returns whether it had a value. */
  @CanIgnoreReturnValue
  public boolean remove(byte[] key) {
    return contents.remove(key, null);
  }

  /** Like {@link #remove(byte[])}, for a key in a segment. */
  @CanIgnoreReturnValue
  public boolean remove(MemorySegment key) {
    return remove(bytesOf(key));
  }

  /** Removes every entry that was there when the call began, those of named views included. */
  public void clear() {
    if (contents.removals.areHeard()) {
      // One at a time, so that the listener's copies do not pile up.
      contents.removeAll(_ -> true);
      cleanUp();
    } else {
      dropAll();
    }
    if (store.blocks().usage().blocks() > contents.size.sum()) {
      puts.freeLeaks();
    }
  }

  private void dropAll() {
    contents.loads.endAll(_ -> true);
    contents.index.forEachLocked(
        shard -> {
          for (int position = 0; shard.count() > 0; position = Shard.next(position)) {
            if (shard.slot(position) != 0) {
              contents.drop(shard, position, RemovalCause.EXPLICIT);
            }
          }
        });
    // A load that began meanwhile may have found a value that is now gone.
    contents.loads.endAll(_ -> true);
  }

  /**
   * Shows copies of the entries that belong to no named view, with no lock held. A key that stays
   * throughout is shown once, and any other once at most. This counts as no use of them.
   */
  public void forEach(BiConsumer<byte[], byte[]> action) {
    unnamed.forEach(action);
  }

  /** Like {@link #forEach}, but copies no value. */
  public void forEachKey(Consumer<byte[]> action) {
    unnamed.forEachKey(action);
  }

  /**
   * Writes the entries to a closed file, which a cache of the same {@link Builder#version} opens.
   * That works for a cache in memory too, and while other threads use it. Each entry is copied
   * whole. One that comes or goes meanwhile may be left out, so pause the writers to get the state
   * of one moment. Calls on the keys near one entry wait while that entry is written.
   *
   * <p>The file is no larger than its entries need, and is on the disk when this returns. It
   * appears whole or not at all. It replaces an earlier file of a cache, and nothing else.
   *
   * @throws dev.heapsmith.handles.FileInUseException if the file that it would replace is open
   * @throws java.io.UncheckedIOException if another kind of file is there, or the disk is full
   */
  public void copyTo(Path file) {
    store.copyTo(
        file,
        HeapFile.Content.CACHE,
        seed,
        version,
        copy -> {
          contents.lifetimes.noteIn(copy);
          contents
              .lookups
              .keys(_ -> true)
              .forEachRemaining(
                  key ->
                      contents.lookups.peek(
                          key,
                          entry ->
                              EntryFormat.add(
                                  entry, contents.lifetimes.trailerBytes(entry), copy)));
        });
  }

  /** Returns how many entries there are, with those that have expired and are not yet dropped. */
  public long size() {
    return store.isClosed() ? 0 : Math.max(0, contents.size.sum());
  }

  /**
   * Drops the expired entries now, as a timer does too. It returns once the listener has heard of
   * every entry that has left.
   */
  public void cleanUp() {
    store.checkOpen();
    contents.expiry.dropAllDue();
    contents.removals.tellAndWait();
  }

  /**
   * Changes the limit. A lower one is met before this returns, or else once the pins that prevent
   * that have closed.
   */
  public void setMaxSize(long bytes) {

    heap().reconfigure(config -> config.maxSize(bytes));
  }

  /**
   * Returns a view through two codecs. Its keys are those of this cache's own calls, and of every
   * other unnamed view.
   */
  public <K, V> TypedCache<K, V> typed(Codec<K> keys, Codec<V> values) {
    return new TypedCache<>(contents, puts, contents.unnamed, keys, values, usualLifetime);
  }

  /**
   * Returns a view whose keys meet those of no other name, under the same limit. In a file they
   * outlast a restart. Each takes 16 bytes more.
   */
  public <K, V> TypedCache<K, V> typed(String name, Codec<K> keys, Codec<V> values) {
    return new TypedCache<>(
        contents, puts, contents.unnamed.named(name), keys, values, usualLifetime);
  }

  /** Returns the counters of the loaders. */
  public LoadStats loadStats() {
    return contents.loads.stats();
  }

  /** Returns the counters of the entries. */
  public CacheStats stats() {
    return new CacheStats(
        contents.lookups.hits.sum(),
        contents.lookups.misses.sum(),
        puts.count.sum(),
        contents.evictions.sum(),
        contents.expiries.sum(),
        contents.evictedBytes.sum());
  }

  /**
   * Returns the heap, for its statistics and meters. Its calls on blocks throw {@link
   * UnsupportedOperationException}.
   */
  public Heap heap() {
    return store.heap();
  }

  /** Gives all memory back, that of pinned values included, whose segments then throw. */
  @Override
  public synchronized void close() {
    try (Heap _ = heap()) {
      if (!store.blocks().isBare() && !store.isClosed()) {
        // Or debug would report the entries as leaks, and those of the puts under way.
        contents.writers.alone(
            () -> {
              dropAll();
              heap().close();
            });
      }
    }
  }
}
