package dev.heapsmith.cache;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.core.sync.Failures;
import dev.heapsmith.core.sync.Headroom;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The loaders and the functions of {@code compute} that are running, one at most for each key. They
 * run with no lock held, so they stop no other key. A put or a remove does not wait for one: it
 * overtakes it, and the result is then not stored.
 */
final class Loads {
  /** What each thread waits for, in any cache. */
  private static final Map<Thread, Load> AWAITED = new ConcurrentHashMap<>();

  /** One run of a loader or a function. */
  static final class Load {
    private final Thread thread = Thread.currentThread();
    private final CountDownLatch end = new CountDownLatch(1);

    // These are set before the end.
    private boolean isShared;
    private byte @Nullable [] value;
    private @Nullable Throwable failure;
  }

  private final Map<ByteBuffer, Load> running = new ConcurrentHashMap<>();

  /** At least the size of the map, which itself may say 0 while it changes. */
  private final AtomicInteger count = new AtomicInteger();

  private final LongAdder successes = new LongAdder();
  private final LongAdder failures = new LongAdder();
  private final LongAdder nanos = new LongAdder();

  /**
   * Runs some work once nothing else runs for a key, and returns its value.
   *
   * @param isLoader whether the outcome of another thread's loader will do as well
   */
  byte @Nullable [] run(byte[] key, boolean isLoader, Function<Load, byte @Nullable []> work) {
    // An overflow of the stack must come now, and not when the key is to be given up.
    Headroom.ensure();
    ByteBuffer name = ByteBuffer.wrap(key.clone());
    Load load = new Load();
    count.incrementAndGet();
    try {
      for (Load other; (other = running.putIfAbsent(name, load)) != null; ) {
        await(other, isLoader);
        if (isLoader && other.isShared && other.failure != null) {
          throw Failures.rethrow(other.failure);
        } else if (isLoader && other.isShared) {
          return other.value == null ? null : other.value.clone();
        }
      }
      return runAsOwner(load, isLoader, work);
    } finally {
      running.remove(name, load);
      load.end.countDown();
      count.decrementAndGet();
    }
  }

  private static byte @Nullable [] runAsOwner(
      Load load, boolean isLoader, Function<Load, byte @Nullable []> work) {
    try {
      byte[] value = work.apply(load);
      load.value = value == null || !isLoader ? null : value.clone();
      load.isShared = isLoader;
      return value;
    } catch (Throwable e) {
      load.failure = e;
      // An interrupt is meant for this thread alone, so those who wait run their own loaders.
      load.isShared =
          isLoader
              && !Thread.currentThread().isInterrupted()
              && Throwables.getCausalChain(e).stream().noneMatch(Loads::isInterrupt);
      throw e;
    }
  }

  private static boolean isInterrupt(Throwable failure) {
    return failure instanceof InterruptedException
        || failure.getClass() == InterruptedIOException.class;
  }

  private static void await(Load load, boolean heedsInterrupt) {
    Thread self = Thread.currentThread();
    AWAITED.put(self, load);
    try {
      checkNoCycle(load);
      if (heedsInterrupt) {
        load.end.await();
      } else {
        Uninterruptibles.awaitUninterruptibly(load.end);
      }
    } catch (InterruptedException e) {
      self.interrupt();
      throw (CancellationException)
          new CancellationException("interrupted while waiting for another thread's loader")
              .initCause(e);
    } finally {
      AWAITED.remove(self);
    }
  }

  /**
   * Each thread says what it waits for before it looks, so the last to close a cycle sees all of
   * it.
   */
  private static void checkNoCycle(Load first) {
    Set<Load> chain = new HashSet<>();
    for (Load next = first; next != null && chain.add(next); next = AWAITED.get(next.thread)) {
      checkState(
          next.thread != Thread.currentThread()
              || chain.stream().anyMatch(load -> load.end.getCount() == 0),
          "a loader or a function of compute waits for its own key, directly or through another's");
    }
  }

  /** Runs a user's loader, and counts it. */
  <T extends @Nullable Object> T counted(Supplier<T> loader) {
    long start = System.nanoTime();
    LongAdder outcome = failures;
    try {
      T value = loader.get();
      outcome = successes;
      return value;
    } finally {
      nanos.add(System.nanoTime() - start);
      outcome.increment();
    }
  }

  LoadStats stats() {
    return new LoadStats(successes.sum(), failures.sum(), Duration.ofNanos(nanos.sum()));
  }

  /**
   * Ends what runs for a key, as a put or a remove has overtaken it or it is about to be stored.
   * Returns false, and ends nothing, if {@code own} is given and has been overtaken.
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

  @SuppressWarnings("ByteBufferBackingArray") // Each wraps a whole array.
  void endAll(Predicate<byte[]> keys) {
    running.keySet().removeIf(name -> keys.test(name.array()));
  }
}
