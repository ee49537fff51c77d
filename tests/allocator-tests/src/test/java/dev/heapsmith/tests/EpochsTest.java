package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.Epochs;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.debug.DebugHeap;
import dev.heapsmith.testkit.Concurrently;
import dev.heapsmith.testkit.Garbage;
import java.lang.ref.WeakReference;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class EpochsTest {
  private static final String HEAPS = "dev.heapsmith.tests.EpochsTest#heaps";
  private static final String NOT_ON_CORE = "not on core";
  private static final long BLOCK = 1024;

  private final AtomicInteger handlerCalls = new AtomicInteger();

  static Stream<String> heaps() {
    return Stream.of("slab", "tlsf", "pool", "slab debug=true", NOT_ON_CORE);
  }

  private Heap open(String type, long maxSize) {
    Heap heap =
        Heaps.create(
            Configs.of(type.equals(NOT_ON_CORE) ? "tlsf" : type, BLOCK)
                .maxSize(maxSize)
                .errorHandler(
                    _ -> {
                      handlerCalls.incrementAndGet();
                      return HeapErrorHandler.Action.THROW;
                    })
                .build());
    return type.equals(NOT_ON_CORE) ? behindInterface(heap) : heap;
  }

  private static Heap behindInterface(Heap heap) {
    return (Heap)
        Proxy.newProxyInstance(
            Heap.class.getClassLoader(),
            new Class<?>[] {Heap.class},
            (_, method, arguments) -> {
              try {
                return method.invoke(heap, arguments);
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            });
  }

  @ParameterizedTest
  @MethodSource(HEAPS)
  void aBlockOutlivesEarlierReadsAndThenGoesUnaskedDespiteLaterOnes(String type) {
    try (Heap heap = open(type, MIB);
        Epochs epochs = Epochs.of(heap)) {
      long block = heap.malloc(BLOCK);
      heap.set(JAVA_LONG, block, 0, 42);
      OpenRead earlier = new OpenRead(epochs, false);
      epochs.retire(block);
      try (var _ = epochs.read()) {
        heap.trim();
        assertThat(heap.get(JAVA_LONG, block, 0)).isEqualTo(42);
        assertThat(epochs.retiredBytes()).isEqualTo(heap.sizeOf(block));
        earlier.close();
        Concurrently.await("the idle heap has freed it", () -> epochs.retiredBytes() == 0);
        assertThat(heap.stats().liveBlocks()).isZero();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void readsNest(boolean isVirtual) {
    try (Heap heap = open("slab", MIB);
        Epochs epochs = Epochs.of(heap)) {
      Concurrently.run(
          isVirtual ? Thread.ofVirtual() : Thread.ofPlatform(),
          1,
          _ -> {
            try (var _ = epochs.read()) {
              epochs.retire(heap.malloc(BLOCK));
              epochs.read().close();
              heap.trim();
              assertThat(epochs.retiredBytes()).isEqualTo(BLOCK);
            }
            Concurrently.await("it has gone", () -> epochs.retiredBytes() == 0);
          });
    }
  }

  @Test
  void eachOfManyBlockedVirtualThreadsHoldsBackWhatItCouldReach() {
    try (Heap heap = open("slab", MIB);
        Epochs epochs = Epochs.of(heap)) {
      List<OpenRead> reads = new ArrayList<>();
      for (int i = 0; i < 300; i++) {
        reads.add(new OpenRead(epochs, true));
        epochs.retire(heap.malloc(BLOCK));
      }
      while (!reads.isEmpty()) {
        reads.removeFirst().close();
        heap.trim();
        Concurrently.await(
            "one block has gone", () -> epochs.retiredBytes() <= reads.size() * BLOCK);
        assertThat(epochs.retiredBytes()).isEqualTo(reads.size() * BLOCK);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void threadsThatHaveEndedAreForgottenEvenInsideARead(boolean isVirtual) {
    try (Heap heap = open("slab", MIB);
        Epochs epochs = Epochs.of(heap)) {
      List<WeakReference<Thread>> threads = Collections.synchronizedList(new ArrayList<>());
      Concurrently.run(
          isVirtual ? Thread.ofVirtual() : Thread.ofPlatform(),
          200,
          _ -> {
            threads.add(new WeakReference<>(Thread.currentThread()));
            epochs.read();
          });
      epochs.retire(heap.malloc(BLOCK));
      Concurrently.await("the timer has freed it", () -> epochs.retiredBytes() == 0);
      assertThat(epochs.oldestReadAge()).isZero();
      Concurrently.await(
          "the threads have been collected",
          () -> {
            System.gc();
            return threads.stream().allMatch(thread -> thread.refersTo(null));
          });
    }
  }

  @Test
  void aReadMakesNoGarbage() {
    try (Heap heap = open("slab", MIB);
        Epochs epochs = Epochs.of(heap)) {
      assertThat(Garbage.bytesOf(() -> epochs.read().close())).isZero();
    }
  }

  @Test
  void onlyItsThreadEndsAReadAndOnlyOnce() {
    try (Heap heap = open("slab", MIB);
        Epochs epochs = Epochs.of(heap)) {
      Epochs.Read read = epochs.read();
      Concurrently.run(1, _ -> assertThatIllegalStateException().isThrownBy(read::close));
      read.close();
      assertThatIllegalStateException().isThrownBy(read::close);
    }
  }

  @Test
  void retiredBytesStayWithinABatchWhileReadsEnd() {
    try (Heap heap = open("slab", 64 * MIB);
        Epochs epochs = Epochs.of(heap)) {
      long most = 0;
      for (int i = 0; i < 20_000; i++) {
        try (var _ = epochs.read()) {
          epochs.retire(heap.malloc(BLOCK));
        }
        most = Math.max(most, epochs.retiredBytes());
      }
      assertThat(most).isLessThan(300 * KIB);
    }
  }

  @Test
  void aWriterFarAheadOfAReaderWaitsForItButNotForEver() {
    try (Heap heap = open("tlsf", 64 * MIB);
        Epochs epochs = Epochs.of(heap);
        var _ = new OpenRead(epochs, false)) {
      long start = System.nanoTime();
      for (int i = 0; i < 10; i++) {
        epochs.retire(heap.malloc(MIB));
      }
      assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(99));
      assertThat(epochs.retiredBytes()).isEqualTo(10 * MIB);
    }
  }

  @ParameterizedTest
  @MethodSource(HEAPS)
  void aFullHeapWaitsForAReaderBeforeItCallsItsHandler(String type) {
    try (Heap heap = open(type, 64 * KIB);
        Epochs epochs = Epochs.of(heap);
        OpenRead read = new OpenRead(epochs, true)) {
      Configs.fill(heap, BLOCK).forEach(epochs::retire);
      Thread caller = Thread.currentThread();
      Thread.ofPlatform()
          .start(
              () -> {
                Concurrently.await(
                    "the request waits", () -> caller.getState() == Thread.State.TIMED_WAITING);
                read.end();
              });
      assertThat(heap.malloc(BLOCK)).isNotZero();
      assertThat(handlerCalls).hasValue(0);
    }
  }

  @ParameterizedTest
  @MethodSource(HEAPS)
  void aThreadInsideItsOwnReadGetsWhatWasRetiredBeforeItAndNoMore(String type) {
    try (Heap heap = open(type, 64 * KIB);
        Epochs epochs = Epochs.of(heap)) {
      try (var _ = epochs.read()) {
        Configs.fill(heap, BLOCK).forEach(epochs::retire);
        assertThatExceptionOfType(HeapExhaustedException.class)
            .isThrownBy(() -> heap.malloc(BLOCK))
            .withMessageContaining("the calling thread, has been reading");
      }
      try (var _ = epochs.read()) {
        assertThat(heap.malloc(BLOCK)).isNotZero();
      }
      assertThat(handlerCalls).hasValue(1);
    }
  }

  @Test
  void theRefusalNamesTheRetiredBytesAndTheReader() {
    try (Heap heap = open("slab", 64 * KIB);
        Epochs epochs = Epochs.of(heap);
        OpenRead read = new OpenRead(epochs, false)) {
      Configs.fill(heap, BLOCK).forEach(epochs::retire);
      assertThatExceptionOfType(HeapExhaustedException.class)
          .isThrownBy(() -> heap.malloc(BLOCK))
          .withMessageContaining(
              "; " + heap.stats().usedBytes() + " bytes are retired, and " + read.thread)
          .withMessageMatching(".* has been reading for \\d{4,} ms");
      assertThat(handlerCalls).hasValue(1);
      assertThat(epochs.oldestReadAge()).isGreaterThanOrEqualTo(Duration.ofSeconds(1));
    }
  }

  @Test
  void aHandlerMayEvictByRetiring() {
    try (Heap heap = open("tlsf", 64 * KIB);
        Epochs epochs = Epochs.of(heap)) {
      List<Long> blocks = Configs.fill(heap, BLOCK);
      int before = blocks.size();
      heap.reconfigure(
          config ->
              config.errorHandler(
                  _ -> {
                    epochs.retire(blocks.removeFirst());
                    return HeapErrorHandler.Action.TRY_AGAIN;
                  }));
      blocks.add(heap.malloc(BLOCK));
      assertThat(blocks).hasSize(before);
    }
  }

  @Test
  void tryMallocAndANestedHeapGetRetiredMemoryToo() {
    try (Heap parent = open("tlsf", 256 * KIB);
        Epochs epochs = Epochs.of(parent);
        Heap child =
            Heaps.create(Configs.of("tlsf", BLOCK).source(MemorySources.of(parent)).build())) {
      try (var _ = epochs.read()) {
        Configs.fill(parent, BLOCK).forEach(epochs::retire);
        assertThatExceptionOfType(HeapExhaustedException.class)
            .isThrownBy(() -> child.malloc(BLOCK))
            .withMessageContaining("bytes are retired");
      }
      assertThat(child.tryMalloc(BLOCK, 1)).isNotZero();
    }
  }

  @Test
  void writersAndReadersShareASmallHeapWithNoRefusalAndNoTornValue() {
    try (Heap heap = open("slab", 256 * KIB);
        Epochs epochs = Epochs.of(heap)) {
      AtomicLong root = new AtomicLong(heap.allocate(BLOCK).address());
      Concurrently.run(
          4,
          thread -> {
            for (long i = 0; i < 5000; i++) {
              long fresh = heap.malloc(BLOCK);
              heap.set(JAVA_LONG, fresh, 0, 4 * i + thread);
              epochs.retire(root.getAndSet(fresh));
              try (var _ = epochs.read()) {
                long block = root.get();
                long value = heap.get(JAVA_LONG, block, 0);
                assertThat(value).isEqualTo(heap.getAcquire(JAVA_LONG, block, 0));
              }
            }
          });
      assertThat(handlerCalls).hasValue(0);
    }
  }

  @ParameterizedTest
  @MethodSource(HEAPS)
  void aBadRetireThrowsAtTheCall(String type) {
    try (Heap heap = open(type, MIB);
        Epochs epochs = Epochs.of(heap);
        var _ = epochs.read()) {
      long retired = heap.malloc(BLOCK);
      long live = heap.malloc(BLOCK);
      long freed = heap.malloc(BLOCK);
      heap.free(freed);
      epochs.retire(retired);
      epochs.retire(0);
      for (long address : new long[] {retired, freed, live + 16, 4096}) {
        assertThatExceptionOfType(InvalidBlockException.class)
            .isThrownBy(() -> epochs.retire(address));
      }
      assertThat(epochs.retiredBytes()).isEqualTo(heap.sizeOf(retired));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf", "slab debug=true"})
  void nobodyElseFreesOrMovesARetiredBlock(String type) {
    try (Heap heap = open(type, MIB);
        Epochs epochs = Epochs.of(heap);
        Epochs other = Epochs.of(heap);
        var _ = epochs.read()) {
      long block = heap.malloc(48);
      epochs.retire(block);
      for (LongConsumer call :
          List.<LongConsumer>of(
              heap::free, heap::relocate, it -> heap.realloc(it, BLOCK), other::retire)) {
        assertThatExceptionOfType(InvalidBlockException.class)
            .isThrownBy(() -> call.accept(block))
            .withMessageContaining("is retired");
      }
    }
  }

  @ParameterizedTest
  @MethodSource(HEAPS)
  void closeRefusesWhileAReadIsOpenAndThenFreesTheRest(String type) {
    try (Heap heap = open(type, MIB)) {
      HeapErrorHandler handler = heap.config().errorHandler();
      Epochs epochs = Epochs.of(heap);
      try (var _ = new OpenRead(epochs, true)) {
        assertThatIllegalStateException()
            .isThrownBy(epochs::close)
            .withMessageContaining("slow-reader");
        epochs.read().close();
        epochs.retire(heap.malloc(BLOCK));
      }
      epochs.close();
      epochs.close();
      assertThat(heap.stats().liveBlocks()).isZero();
      assertThat(heap.config().errorHandler()).isSameAs(handler);
      assertThatIllegalStateException().isThrownBy(epochs::read);
      assertThatIllegalStateException().isThrownBy(() -> epochs.retire(heap.malloc(BLOCK)));
    }
  }

  @ParameterizedTest
  @MethodSource(HEAPS)
  void theHeapMayCloseFirst(String type) {
    Heap heap = open(type, MIB);
    Epochs epochs = Epochs.of(heap);
    try (var _ = epochs.read()) {
      epochs.retire(heap.malloc(BLOCK));
      heap.close();
    }
    epochs.close();
    assertThat(epochs.retiredBytes()).isZero();
  }

  @Test
  @SuppressWarnings("restricted")
  void damageThatADeferredFreeFindsIsThrownByClose() {
    try (Heap heap = open("tlsf debug=true", MIB)) {
      Epochs epochs = Epochs.of(heap);
      long block = heap.malloc(8);
      heap.segment(block).reinterpret(9).set(JAVA_BYTE, 8, (byte) 1);
      epochs.retire(block);
      assertThatExceptionOfType(HeapCorruptedException.class).isThrownBy(epochs::close);
      assertThat(epochs.retiredBytes()).isZero();
    }
  }

  @Test
  void aFailureThatATestAsksForStillHappens() {
    try (Heap heap = open("tlsf debug=true", MIB);
        Epochs epochs = Epochs.of(heap)) {
      epochs.retire(heap.malloc(BLOCK));
      DebugHeap.of(heap).failAllocation(1);
      assertThatExceptionOfType(HeapExhaustedException.class).isThrownBy(() -> heap.malloc(BLOCK));
    }
  }

  @Test
  void aHeapThatIsNotThreadSafeIsRefused() {
    try (Heap heap = open("tlsf thread-safe=false", MIB)) {
      assertThatIllegalArgumentException().isThrownBy(() -> Epochs.of(heap));
    }
  }
}
