package dev.heapsmith.cache;

import static dev.heapsmith.cache.Caches.MIB;
import static dev.heapsmith.cache.Caches.key;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.testkit.Concurrently;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Loaders and {@code compute}. */
class UpdatesTest {
  private final AtomicLong now = new AtomicLong();

  @AutoClose
  private final OffHeapCache cache =
      Caches.of("slab", MIB)
          .expireAfterWrite(Duration.ofSeconds(10))
          .clock(() -> Instant.ofEpochMilli(now.get()))
          .build();

  private final TypedCache<Long, Long> counts = cache.typed("counts", Codec.LONG, Codec.LONG);

  @Test
  void noUpdateIsLostAndEachFunctionRunsOnce() {
    AtomicLong runs = new AtomicLong();
    Concurrently.run(
        8,
        _ ->
            LongStream.range(0, 10_000)
                .forEach(
                    i ->
                        counts.compute(
                            i % 2,
                            count -> {
                              runs.incrementAndGet();
                              return count == null ? 1 : count + 1;
                            })));
    assertThat(List.of(counts.get(0L), counts.get(1L), runs.get()))
        .containsExactly(40_000L, 40_000L, 80_000L);
  }

  @Test
  void aFunctionStopsNoOtherKeyAndNoRead() {
    counts.put(1L, 1L);
    counts.compute(
        1L,
        one -> {
          Concurrently.run(
              1,
              _ ->
                  LongStream.range(2, 3000)
                      .forEach(other -> counts.compute(other, _ -> counts.get(1L))));
          return one + 1;
        });
    assertThat(List.of(counts.get(1L), counts.get(2999L))).containsExactly(2L, 1L);
  }

  @Test
  void aFunctionThatThrowsOrIsRefusedChangesNothing() {
    cache.put(key(1), key(1));
    assertThatThrownBy(
            () ->
                cache.compute(
                    key(1),
                    bytes -> {
                      bytes[0]++;
                      throw new UnsupportedOperationException();
                    }))
        .isInstanceOf(UnsupportedOperationException.class);
    assertThatThrownBy(() -> cache.compute(key(1), _ -> new byte[MIB]))
        .isInstanceOf(HeapExhaustedException.class);
    assertThat(cache.get(key(1))).isEqualTo(key(1));
    cache.compute(
        key(1),
        bytes -> {
          bytes[7]++;
          return bytes;
        });
    assertThat(cache.get(key(1))).isEqualTo(key(2));
  }

  @Test
  void anUpdateKeepsTheLifetime() {
    counts.put(1L, 1L, Duration.ofSeconds(3));
    now.set(1000);
    counts.compute(1L, one -> one + 1);
    counts.compute(2L, _ -> 2L);
    assertThat(counts.lifetimeLeft(1L)).contains(Duration.ofSeconds(2));
    assertThat(counts.lifetimeLeft(2L)).contains(Duration.ofSeconds(10));
    now.set(3000);
    assertThat(List.of(counts.containsKey(1L), counts.containsKey(2L)))
        .containsExactly(false, true);
    assertThat(counts.lifetimeLeft(1L)).isEmpty();
    assertThat(cache.stats().hits() + cache.stats().misses()).isZero();
  }

  @Test
  void aLoadedValueThatIsTooLargeIsReturned() {
    assertThat(cache.get(key(1), _ -> new byte[MIB])).hasSize(MIB);
    assertThat(cache.size()).isZero();
  }

  @Test
  void anEntryThatCannotBeDecodedIsLoadedAgain() {
    cache.typed("counts", Codec.LONG, Codec.STRING).put(1L, "one");
    assertThat(counts.get(1L, _ -> 1L)).isOne();
    assertThat(counts.get(1L)).isOne();
    assertThatThrownBy(() -> counts.get(2L, key -> key / (key - 2)))
        .isInstanceOf(ArithmeticException.class);
    assertThat(cache.loadStats())
        .matches(
            loads -> loads.successes() == 1 && loads.failures() == 1 && loads.time().isPositive());
  }

  private Thread waitingFor(FutureTask<Long> call) {
    Thread thread = Thread.ofPlatform().start(call);
    Concurrently.await("it waits", () -> thread.getState() == Thread.State.WAITING);
    return thread;
  }

  @Test
  void eachThreadHasItsOwnInterrupt() throws Exception {
    FutureTask<Long> cancelled = new FutureTask<>(() -> counts.get(1L, _ -> 2L));
    FutureTask<Long> bystander = new FutureTask<>(() -> counts.get(1L, _ -> 3L));
    assertThatThrownBy(
            () ->
                counts.get(
                    1L,
                    _ -> {
                      waitingFor(bystander);
                      waitingFor(cancelled).interrupt();
                      assertThatThrownBy(cancelled::get)
                          .hasCauseInstanceOf(CancellationException.class);
                      throw new IllegalStateException(new InterruptedException());
                    }))
        .hasCauseInstanceOf(InterruptedException.class);
    assertThat(bystander.get()).isEqualTo(3);
  }

  @Test
  void loadersThatAskForEachOthersKeysThrow() {
    FutureTask<Long> other = new FutureTask<>(() -> counts.get(2L, _ -> counts.get(1L, _ -> 1L)));
    assertThatThrownBy(
            () ->
                counts.get(
                    1L,
                    _ -> {
                      waitingFor(other);
                      return counts.get(2L, _ -> 2L);
                    }))
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContaining("its own key");
    assertThatThrownBy(other::get).hasCauseInstanceOf(IllegalStateException.class);
  }
}
