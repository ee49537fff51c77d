package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_BOOLEAN;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_CHAR;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.debug.DebugHeap;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.testkit.Concurrently;
import dev.heapsmith.testkit.CountingSource;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@ValueSource(strings = {"slab", "tlsf", "freelist fit=best", "slab debug=true debug-stack-depth=0"})
class HandlesTest {
  private final HeapConfig.Builder config;
  private Handles handles;

  HandlesTest(String type) {
    config = Configs.of(type, 0);
  }

  private void open(HeapConfig.Builder settings) {
    handles = Handles.create(settings.build());
  }

  @AfterEach
  void verifyAndClose() {
    handles.heap().verify();
    handles.close();
  }

  @Test
  void aStaleForgedOrForeignHandleIsRefusedByEveryCall() {
    open(config);
    long stale = handles.malloc(8);
    handles.free(stale);
    long live = handles.calloc(8);
    try (Handles other = Handles.create(config.build())) {
      for (long wrong : new long[] {stale, live + 1, live ^ (1L << 40), -1, 1, other.malloc(8)}) {
        Stream.<Runnable>of(
                () -> handles.get(JAVA_BYTE, wrong, 0),
                () -> handles.set(JAVA_BYTE, wrong, 0, (byte) 1),
                () -> handles.free(wrong),
                () -> handles.pin(wrong),
                () -> handles.realloc(wrong, 9),
                () -> handles.sizeOf(wrong),
                () -> handles.read(wrong, 0, new byte[1]))
            .forEach(
                call -> assertThatThrownBy(call::run).isInstanceOf(InvalidBlockException.class));
        assertThat(handles.tryPin(wrong)).isNull();
      }
    }
    assertThat(handles.get(JAVA_LONG, live, 0)).isZero();
    assertThatThrownBy(() -> handles.get(JAVA_LONG, live, handles.sizeOf(live)))
        .isInstanceOf(IndexOutOfBoundsException.class);
  }

  @Test
  void everyPrimitiveIsReadBack() {
    open(config);
    long handle = handles.malloc(32);
    handles.set(JAVA_DOUBLE, handle, 0, -1.5);
    handles.set(JAVA_FLOAT, handle, 8, -2.5f);
    handles.set(JAVA_INT, handle, 12, -3);
    handles.set(JAVA_SHORT, handle, 16, (short) -4);
    handles.set(JAVA_CHAR, handle, 18, '\uFFFE');
    handles.set(JAVA_BOOLEAN, handle, 20, true);
    assertThat(
            List.<Object>of(
                handles.get(JAVA_DOUBLE, handle, 0),
                handles.get(JAVA_FLOAT, handle, 8),
                handles.get(JAVA_INT, handle, 12),
                handles.get(JAVA_SHORT, handle, 16),
                handles.get(JAVA_CHAR, handle, 18),
                handles.get(JAVA_BOOLEAN, handle, 20)))
        .containsExactly(-1.5, -2.5f, -3, (short) -4, '\uFFFE', true);
  }

  @Test
  void aPinnedBlockStaysPutAndOutlivesItsHandle() {
    open(config);
    long[] all = LongStream.generate(() -> handles.malloc(100)).limit(20_000).toArray();
    long last = all[all.length - 1];
    handles.set(JAVA_LONG, last, 0, 42);
    Pin pin = handles.pin(last);
    Arrays.stream(all, 1, all.length - 1).forEach(handles::free);
    handles.compact();
    try (Pin again = handles.pin(last)) {
      assertThat(again.segment().address()).isEqualTo(pin.segment().address());
    }
    assertThatThrownBy(() -> handles.realloc(last, 5000)).isInstanceOf(IllegalStateException.class);
    handles.free(last);
    assertThat(
            List.of(
                pin.segment().get(JAVA_LONG, 0), handles.openPins(), handles.stats().liveBlocks()))
        .containsExactly(42L, 1L, 2L);
    if (config.build().option("debug").isPresent()) {
      assertThat(DebugHeap.of(handles.heap()).leaks().blocks()).isEqualTo(2);
    }
    pin.close();
    pin.close();
    assertThat(List.of(handles.openPins(), handles.stats().liveBlocks())).containsExactly(0L, 1L);
  }

  @Test
  void noRawBlockCanBeHadEvenInsideTheHandler() {
    open(
        config
            .maxSize(MIB)
            .errorHandler(
                failure -> {
                  assertThatThrownBy(() -> failure.heap().malloc(1))
                      .isInstanceOf(UnsupportedOperationException.class);
                  return HeapErrorHandler.Action.RETURN_NULL;
                }));
    assertThat(handles.malloc(2 * MIB)).isZero();
    try (Pin pin = handles.pin(handles.malloc(8))) {
      assertThatThrownBy(() -> handles.heap().segment(pin.segment().address()))
          .isInstanceOf(UnsupportedOperationException.class);
    }
    handles.reconfigure(c -> c.maxSize(8 * MIB));
    assertThat(handles.malloc(2 * MIB)).isNotZero();
    assertThat(List.of(handles.stats().failures(), handles.stats().handlerCalls()))
        .containsExactly(1L, 1L);
  }

  @Test
  void randomCallsMatchAModelWhileBlocksMoveAtEveryStep() {
    open(config.chunkSize(16 * KIB));
    Map<Long, byte[]> model = new HashMap<>();
    Map<Long, Long> addresses = new HashMap<>();
    List<Long> live = new ArrayList<>();
    RandomGenerator random = new SplittableRandom(1);
    int moves = 0;
    for (int step = 0; step < 1500; step++) {
      byte[] bytes = new byte[random.nextInt(4 << random.nextInt(10))];
      random.nextBytes(bytes);
      if (live.isEmpty() || random.nextInt(100) < (step % 500 < 300 ? 70 : 10)) {
        live.add(handles.malloc(bytes.length, 64));
        handles.write(live.getLast(), 0, bytes);
        model.put(live.getLast(), bytes);
      } else if (random.nextInt(4) == 0) {
        long handle = live.get(random.nextInt(live.size()));
        assertThat(handles.realloc(handle, bytes.length)).isEqualTo(handle);
        model.compute(handle, (_, old) -> Arrays.copyOf(old, Math.min(old.length, bytes.length)));
        addresses.remove(handle);
      } else {
        long handle = live.remove(random.nextInt(live.size()));
        model.remove(handle);
        handles.free(handle);
      }
      handles.compact(step % 2 == 0 ? 40 : 1000);
      for (long handle : live) {
        try (Pin pin = handles.pin(handle)) {
          MemorySegment expected = MemorySegment.ofArray(model.get(handle));
          assertTrue(
              pin.segment().address() % 64 == 0
                  && pin.segment().asSlice(0, expected.byteSize()).mismatch(expected) < 0);
          Long before = addresses.put(handle, pin.segment().address());
          moves += before != null && before != pin.segment().address() ? 1 : 0;
        }
      }
    }
    assertThat(moves).isGreaterThan(100);
  }

  @Test
  void noWriteIsLostToAMoveAndNoReaderSeesAnotherBlock() {
    open(config.chunkSize(16 * KIB));
    AtomicBoolean done = new AtomicBoolean();
    AtomicLong published = new AtomicLong(handles.calloc(8));
    handles.set(JAVA_LONG, published.get(), 0, published.get());
    long counter = handles.calloc(64);
    Concurrently.run(
        3,
        thread -> {
          for (long i = 0; thread == 0 && i < 1500; i++) {
            handles.realloc(counter, 64 << i % 5);
            long next = handles.malloc(8);
            handles.set(JAVA_LONG, next, 0, next);
            handles.free(published.getAndSet(next));
            handles.compact(10);
          }
          done.compareAndSet(false, thread == 0);
          for (long count = 0; thread == 1 && !done.get(); count++) {
            assertEquals(count, handles.get(JAVA_LONG, counter, 0));
            handles.set(JAVA_LONG, counter, 0, count + 1);
          }
          while (!done.get()) {
            long handle = published.get();
            try {
              assertEquals(handle, handles.get(JAVA_LONG, handle, 0));
            } catch (InvalidBlockException freed) {
              assertThat(published.get()).isNotEqualTo(handle);
            }
          }
        });
  }

  @Test
  void noAtomicUpdateIsLostToAMove() {
    open(config);
    long handle = handles.calloc(16);
    Concurrently.run(
        3,
        thread -> {
          for (int i = 0; i < 5000; i++) {
            if (thread == 0) {
              handles.realloc(handle, 16 << i % 8);
            }
            handles.getAndAdd(JAVA_LONG, handle, 0, 1);
            int seen;
            do {
              seen = handles.getAcquire(JAVA_INT, handle, 8);
            } while (!handles.compareAndSet(JAVA_INT, handle, 8, seen, seen + 2));
          }
        });
    assertThat(handles.get(JAVA_LONG, handle, 0)).isEqualTo(15_000);
    assertThat(handles.get(JAVA_INT, handle, 8)).isEqualTo(30_000);
    handles.free(handle);
    assertThatThrownBy(() -> handles.setRelease(JAVA_LONG, handle, 0, 1))
        .isInstanceOf(InvalidBlockException.class);
  }

  private List<Long> fillShuffled(long size) {
    List<Long> all =
        Stream.generate(() -> handles.malloc(size))
            .takeWhile(handle -> handle != 0)
            .collect(Collectors.toCollection(ArrayList::new));
    Collections.shuffle(all, new Random(1));
    return all;
  }

  @Test
  void theLimitStaysUsableAfterSizesShift() {
    open(config.maxSize(16 * MIB).option("on-failure", "return-null"));
    List<Long> small = fillShuffled(100);
    small.subList(small.size() / 16, small.size()).forEach(handles::free);
    assertThat(fillShuffled(20_000).size() * 20_000L + small.size() / 16 * 100L)
        .isGreaterThan(12 * MIB);
  }

  @Test
  void aLargePutEvictsAboutItsOwnSize() {
    open(config.maxSize(32 * MIB).option("on-failure", "return-null"));
    List<Long> entries = fillShuffled(200);
    int before = entries.size();
    handles.reconfigure(
        c ->
            c.errorHandler(
                HeapErrorHandler.evicting(
                    () -> {
                      handles.free(entries.removeLast());
                      return true;
                    })));
    handles.malloc(MIB);
    assertThat((before - entries.size()) * 200L).isLessThan(2 * MIB);
  }

  @Test
  void aBlockGrowsWhileAnotherThreadCopiesFromAndToIt() {
    open(config);
    long handle = handles.calloc(1000);
    byte[] written = new byte[500];
    new Random(1).nextBytes(written);
    handles.write(handle, 0, written);
    AtomicLong copies = new AtomicLong();
    AtomicBoolean done = new AtomicBoolean();
    Concurrently.run(
        2,
        thread -> {
          try {
            if (thread == 0) {
              for (int i = 0; !done.get() && (i < 2000 || copies.get() < 2000); i++) {
                handles.realloc(handle, i % 2 == 0 ? 4000 : 1000);
              }
            }
            for (byte[] read = new byte[500];
                thread == 1 && !done.get();
                copies.incrementAndGet()) {
              handles.read(handle, 0, read);
              assertThat(Arrays.mismatch(read, written)).isEqualTo(-1);
              handles.write(handle, 0, written);
            }
          } finally {
            done.set(true);
          }
        });
  }

  @Test
  void aRequestThatCompactsCallsTheSourceWithNoMonitorHeld() {
    CountingSource source = new CountingSource();
    open(config.maxSize(8 * MIB).source(source));
    long[] all = LongStream.generate(() -> handles.malloc(500)).limit(13_000).toArray();
    IntStream.range(0, all.length).filter(i -> i % 4 != 0).forEach(i -> handles.free(all[i]));
    List<List<String>> heldInEachCall = new CopyOnWriteArrayList<>();
    source.beforeEachCall(() -> heldInEachCall.add(Monitors.held()));
    handles.malloc(3 * MIB);
    assertThat(heldInEachCall).isNotEmpty().containsOnly(List.of());
  }
}
