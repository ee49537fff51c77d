package dev.heapsmith.cache;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.core.sync.Failures;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The loaders that are running, one at most for each key. */
final class Loads {
  /** One run of a loader. */
  static final class Load {
    private final Thread thread = Thread.currentThread();
    private final CompletableFuture<byte @Nullable []> result = new CompletableFuture<>();
  }

  private final Map<ByteBuffer, Load> running = new ConcurrentHashMap<>();

  /** At least the size of the map, which itself may say 0 while it changes. */
  private final AtomicInteger count = new AtomicInteger();

  /** Runs some work, or else waits for that of the thread which is loading the key already. */
  byte @Nullable [] once(byte[] key, Function<Load, byte @Nullable []> work) {
    ByteBuffer name = ByteBuffer.wrap(key.clone());
    Load load = new Load();
    count.incrementAndGet();
    try {
      Load other = running.putIfAbsent(name, load);
      if (other != null) {
        return await(other);
      }
      byte[] value = work.apply(load);
      running.remove(name, load);
      load.result.complete(value == null ? null : value.clone());
      return value;
    } catch (Throwable e) {
      running.remove(name, load);
      load.result.completeExceptionally(new CompletionException(e));
      throw e;
    } finally {
      count.decrementAndGet();
    }
  }

  private static byte @Nullable [] await(Load load) {
    checkState(load.thread != Thread.currentThread(), "a loader may not load its own key");
    try {
      byte[] value = load.result.join();
      return value == null ? null : value.clone();
    } catch (CompletionException e) {
      throw Failures.rethrow(requireNonNull(e.getCause()));
    }
  }

  /**
   * Ends a key's load, as a put or a remove has overtaken it or it is about to be stored. Returns
   * false, and ends none, if {@code own} is given and has been overtaken.
   */
  @CanIgnoreReturnValue
  boolean end(byte[] key, @Nullable Load own) {
    if (own != null) {
      return running.remove(ByteBuffer.wrap(key), own);
    } else if (count.get() > 0) {
      running.remove(ByteBuffer.wrap(key));
    }
    return true;
  }

  void endAll() {
    running.clear();
  }
}
