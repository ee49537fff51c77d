package dev.heapsmith.bench;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import com.google.common.math.Quantiles;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.bench.caches.CachePeer;
import dev.heapsmith.cache.Codec;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.cache.TypedCache;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Phaser;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** The calls take short turns, so that each can be compared with a plain get or put. */
@Command(name = "cache-calls", description = "Time each call of the cache, on two sizes of value.")
final class CacheCallsBench implements Runnable {
  private static final int[] VALUE_SIZES = {100, 64 << 10};
  private static final int BYTES_OF_VALUES = 20 << 20;
  private static final int KEYS_IN_GET_ALL = 32;
  private static final int ROUNDS = 15;
  private static final Duration TURN = Duration.ofMillis(40);

  @CommandLine.Option(names = "--threads", description = "That make each call. The default is 1.")
  int threads = 1;

  @Override
  public void run() {
    Map<String, List<String>> cells = new LinkedHashMap<>();
    for (int size : VALUE_SIZES) {
      try (Subjects subjects = new Subjects(size)) {
        Map<String, IntSupplier> calls = subjects.calls();
        if (threads > 1) {
          // A pass over all keys by each thread would outlast a turn many times.
          calls.remove("forEachKey");
        }
        medianNanos(calls)
            .forEach(
                (call, nanos) ->
                    cells
                        .computeIfAbsent(call, _ -> new ArrayList<>())
                        .add(Markdown.number(nanos, 0)));
      }
    }
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("ns for each key", "100 bytes", "64 KiB"));
    cells.forEach((call, nanos) -> rows.add(Markdown.row(call, nanos.stream())));
    System.out.print(Markdown.table(rows));
  }

  private Map<String, Double> medianNanos(Map<String, IntSupplier> calls) {
    Map<String, List<Double>> turns = new LinkedHashMap<>();
    for (int round = 0; round < ROUNDS; round++) {
      calls.forEach(
          (name, call) -> turns.computeIfAbsent(name, _ -> new ArrayList<>()).add(nanosOf(call)));
    }
    return Maps.transformValues(turns, Quantiles.median()::compute);
  }

  /** Returns the time of one turn over the keys that all threads have dealt with in it. */
  private double nanosOf(IntSupplier call) {
    LongAdder keys = new LongAdder();
    Phaser allHaveStarted = new Phaser(threads + 1);
    AtomicBoolean isOver = new AtomicBoolean();
    Runnable turn =
        () -> {
          allHaveStarted.arriveAndAwaitAdvance();
          long done = 0;
          while (!isOver.get()) {
            done += call.getAsInt();
          }
          keys.add(done);
        };
    List<Thread> callers =
        Stream.generate(() -> Thread.ofPlatform().start(turn)).limit(threads).toList();
    long start = System.nanoTime();
    allHaveStarted.arrive();
    Uninterruptibles.sleepUninterruptibly(TURN);
    isOver.set(true);
    callers.forEach(Uninterruptibles::joinUninterruptibly);
    return (double) (System.nanoTime() - start) / (double) keys.sum();
  }

  /** Caches that hold the same entries, with room to spare. */
  private static final class Subjects implements AutoCloseable {
    private final List<OffHeapCache> opened = new ArrayList<>();
    private final byte[] value;
    private final int entries;

    Subjects(int valueSize) {
      value = new byte[valueSize];
      entries = BYTES_OF_VALUES / valueSize;
    }

    /** Each call returns how many keys it has dealt with. */
    Map<String, IntSupplier> calls() {
      OffHeapCache plain = filled(builder -> builder);
      OffHeapCache heard = filled(builder -> builder.removalListener((_, _, _) -> {}));
      OffHeapCache renewed = filled(builder -> builder.expireAfterAccess(Duration.ofHours(1)));
      TypedCache<byte[], byte[]> view =
          open(builder -> builder).typed("named", Codec.BYTES, Codec.BYTES);
      fill(view::put);
      Map<byte[], byte[]> map = view.asMap();

      Map<String, IntSupplier> calls = new LinkedHashMap<>();
      calls.put("get", onKey(plain::get));
      calls.put("get, with a loader", onKey(key -> plain.get(key, _ -> value)));
      calls.put("get, of a named view", onKey(view::get));
      calls.put("get, under expireAfterAccess", onKey(renewed::get));
      calls.put(
          "getAll",
          () -> plain.getAll(Stream.generate(this::key).limit(KEYS_IN_GET_ALL).toList()).size());
      calls.put("containsKey", onKey(plain::containsKey));
      calls.put("lifetimeLeft", onKey(renewed::lifetimeLeft));
      calls.put(
          "forEachKey",
          () -> {
            plain.forEachKey(_ -> {});
            return entries;
          });
      calls.put("put", onKey(key -> plain.put(key, value)));
      calls.put("put, of a named view", onKey(key -> view.put(key, value)));
      calls.put("put, with a listener", onKey(key -> heard.put(key, value)));
      calls.put("compute", onKey(key -> plain.compute(key, this::changed)));
      calls.put("put, of asMap", onKey(key -> map.put(key, value)));
      calls.put("putIfAbsent, of a key that is there", onKey(key -> map.putIfAbsent(key, value)));
      return calls;
    }

    private byte[] changed(byte @Nullable [] former) {
      requireNonNull(former, "an entry is missing")[0]++;
      return former;
    }

    private IntSupplier onKey(Consumer<byte[]> call) {
      return () -> {
        call.accept(key());
        return 1;
      };
    }

    private byte[] key() {
      return CachePeer.key(ThreadLocalRandom.current().nextInt(entries));
    }

    private OffHeapCache open(UnaryOperator<OffHeapCache.Builder> settings) {
      HeapConfig config = HeapConfig.builder("bench").maxSize(4L * BYTES_OF_VALUES).build();
      opened.add(settings.apply(OffHeapCache.builder(config)).build());
      return opened.getLast();
    }

    private OffHeapCache filled(UnaryOperator<OffHeapCache.Builder> settings) {
      OffHeapCache cache = open(settings);
      fill(cache::put);
      return cache;
    }

    private void fill(BiConsumer<byte[], byte[]> put) {
      for (int number = 0; number < entries; number++) {
        put.accept(CachePeer.key(number), value);
      }
    }

    @Override
    public void close() {
      opened.forEach(OffHeapCache::close);
    }
  }
}
