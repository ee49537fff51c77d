package dev.heapsmith.cache;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.spi.HeapDecorator;
import dev.heapsmith.spi.Option;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Declares the configuration keys that only a cache takes, so that they are found and checked as a
 * heap's are. It wraps no heap: {@link OffHeapCache#builder} reads the keys.
 */
public final class CacheKeys implements HeapDecorator {
  static final String NO_FILE = "none";

  static final Option<Optional<Path>> FILE =
      Option.of(
          "file",
          NO_FILE,
          "where a cache is kept between runs",
          text ->
              text.isEmpty() || text.equalsIgnoreCase(NO_FILE)
                  ? Optional.empty()
                  : Optional.of(Path.of(text)));
  static final Option<String> VERSION =
      Option.of("version", "", "a cache's file of another version starts empty", text -> text);
  static final Option<Duration> LOCK_TIMEOUT =
      Option.duration("lock-timeout", "0s", "how long a cache waits for a file that is in use");
  static final Option<Duration> EXPIRE_AFTER_WRITE =
      Option.duration(
          "expire-after-write", "never", "the lifetime of a cache's entry, from its put");
  static final Option<Duration> EXPIRE_AFTER_ACCESS =
      Option.duration(
          "expire-after-access", "never", "the lifetime of a cache's entry, from its last use");

  /** For {@link java.util.ServiceLoader}. */
  public CacheKeys() {}

  /** Returns null for {@code never}. */
  static @Nullable Duration lifetimeIn(HeapConfig config, Option<Duration> key) {
    Duration lifetime = key.in(config);
    return lifetime.equals(HeapConfig.NEVER) ? null : lifetime;
  }

  @Override
  public String name() {
    return FILE.key();
  }

  @Override
  public List<Option<?>> options() {
    return List.of(FILE, VERSION, LOCK_TIMEOUT, EXPIRE_AFTER_WRITE, EXPIRE_AFTER_ACCESS);
  }

  @Override
  public Heap decorate(HeapConfig config, Function<HeapConfig, Heap> inner) {
    throw new HeapConfigException(
        "heap '"
            + config.name()
            + "' takes no key 'file', which is for an OffHeapCache; for handles in a file, call Handles.open");
  }
}
