package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.params.provider.Arguments.arguments;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.anyLong;
import static org.mockito.Mockito.doAnswer;
import static org.mockito.Mockito.doThrow;
import static org.mockito.Mockito.mock;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.testkit.Concurrently;
import dev.heapsmith.testkit.CountingSource;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.mockito.AdditionalAnswers;

/** When a source misbehaves, the error names the cause and the heap stays usable. */
@ParameterizedClass
@MethodSource(Configs.ALL)
class SourcesTest {
  private final CountingSource real = new CountingSource();
  private final MemorySource source = mock(MemorySource.class, AdditionalAnswers.delegatesTo(real));
  private final HeapConfig.Builder config;
  private final Heap heap;

  SourcesTest(String type) {
    config = Configs.of(type, 1024).chunkSize(64 * KIB).purgeDelay(HeapConfig.NEVER);
    heap = Heaps.create(config.source(source).build());
  }

  @AfterEach
  void theHeapIsStillUsable() {
    doAnswer(AdditionalAnswers.delegatesTo(real)).when(source).acquire(anyLong(), anyLong());
    doAnswer(AdditionalAnswers.delegatesTo(real)).when(source).release(any());
    heap.free(heap.allocate(1000));
    heap.verify();
    heap.close();
    assertThat(real.outstandingBytes() + heap.stats().reservedBytes()).isZero();
  }

  static Stream<Arguments> answers() {
    Arena arena = Arena.ofAuto();
    return Stream.of(
        answer("has no", size -> null),
        answer(
            "the disk is gone",
            size -> {
              throw new IllegalStateException("the disk is gone");
            }),
        answer(
            "OutOfMemoryError",
            size -> {
              throw new OutOfMemoryError();
            }),
        answer("short", size -> arena.allocate(size - 1, 16)),
        answer("misaligned", size -> arena.allocate(size + 8, 16).asSlice(8)),
        answer("on-heap", size -> MemorySegment.ofArray(new long[(int) size])),
        answer("read-only", size -> arena.allocate(size, 16).asReadOnly()));
  }

  private static Arguments answer(String cause, LongFunction<MemorySegment> chunk) {
    return arguments(cause, chunk);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("answers")
  void aBadAnswerIsAFailureOfTheSource(String cause, LongFunction<MemorySegment> chunk) {
    doAnswer(call -> chunk.apply(call.<Long>getArgument(0)))
        .when(source)
        .acquire(anyLong(), anyLong());
    HeapExhaustedException failure =
        catchThrowableOfType(HeapExhaustedException.class, () -> heap.malloc(1000));
    assertThat(failure).hasMessageContaining(cause);
    assertThat(failure.reason()).isEqualTo(AllocationFailure.Reason.SOURCE);
    assertThat(heap.stats().reservedBytes()).isZero();
  }

  @Test
  void aChunkWhoseReleaseThrowsStaysCounted() {
    heap.free(heap.malloc(1000));
    doThrow(new IllegalStateException("busy")).when(source).release(any());
    assertThat(heap.trim()).isZero();
    assertThat(heap.stats().reservedBytes()).isEqualTo(real.outstandingBytes()).isPositive();
  }

  @Test
  void aChunkHeldByABlockedReadIsReleasedLater() throws Exception {
    Pipe pipe = Pipe.open();
    try (ExecutorService reader = Executors.newSingleThreadExecutor();
        Pipe.SourceChannel in = pipe.source();
        Pipe.SinkChannel out = pipe.sink()) {
      MemorySegment block = heap.allocate(1000);
      CompletableFuture<Thread> thread = new CompletableFuture<>();
      Future<Integer> read =
          reader.submit(
              () -> {
                thread.complete(Thread.currentThread());
                return in.read(block.asByteBuffer());
              });
      Concurrently.await(
          "the read blocks",
          () ->
              Stream.of(thread.join().getStackTrace())
                  .anyMatch(frame -> frame.getMethodName().equals("read0")));
      heap.free(block);
      assertThat(heap.trim()).isZero();
      assertThat(heap.stats().reservedBytes()).isEqualTo(64 * KIB);
      out.write(ByteBuffer.allocate(1));
      assertThat(read.get()).isEqualTo(1);
      assertThat(heap.trim()).isEqualTo(64 * KIB);
    }
  }

  @Test
  void aCycleOfNestedHeapsIsNamed() {
    try (Heap child = Heaps.create(config.source(MemorySources.of(heap)).build())) {
      assertThatThrownBy(() -> heap.reconfigure(c -> c.source(MemorySources.of(child))))
          .isInstanceOf(HeapConfigException.class)
          .hasMessageContaining("cycle");
    }
  }

  @Test
  void aCycleThroughAUsersSourceIsNamed() {
    doAnswer(call -> heap.allocate(1000)).when(source).acquire(anyLong(), anyLong());
    assertThatThrownBy(() -> heap.malloc(1000))
        .isInstanceOf(HeapConfigException.class)
        .hasMessageContaining("cycle");
  }
}
