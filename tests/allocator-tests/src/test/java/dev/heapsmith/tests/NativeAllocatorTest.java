package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.heapsmith.Heap;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.NativeAllocator;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Calls the function pointers as C would. */
@SuppressWarnings("restricted")
class NativeAllocatorTest {
  private static final Linker LINKER = Linker.nativeLinker();

  @AutoClose private final Heap heap = Heaps.create(Configs.of("slab", 0).maxSize(MIB).build());
  @AutoClose private final Arena arena = Arena.ofShared();
  private final NativeAllocator c = NativeAllocator.of(heap, arena);

  private static long call(MemorySegment function, Long... arguments) {
    MemoryLayout[] words =
        Collections.nCopies(arguments.length, JAVA_LONG).toArray(MemoryLayout[]::new);
    try {
      return (long)
          LINKER
              .downcallHandle(function, FunctionDescriptor.of(JAVA_LONG, words))
              .invokeWithArguments((Object[]) arguments);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  @Test
  void theRulesAreThoseOfC() {
    long block = call(c.realloc(), 0L, 100L);
    heap.segment(block).fill((byte) 7);
    call(c.free(), block);
    long zeroed = call(c.calloc(), 10L, 10L);
    assertThat(heap.segment(zeroed).asSlice(0, 100).toArray(JAVA_BYTE)).containsOnly(0);
    heap.set(JAVA_LONG, zeroed, 0, 42);
    long grown = call(c.realloc(), zeroed, 100_000L);
    assertThat(heap.get(JAVA_LONG, grown, 0)).isEqualTo(42);
    assertThat(call(c.usableSize(), grown)).isEqualTo(heap.sizeOf(grown));
    assertThat(call(c.malloc(), 0L)).isNotZero();
    call(c.free(), 0L);
    assertThat(call(c.usableSize(), 0L)).isZero();
    assertThat(List.of(heap.stats().liveBlocks(), c.badFrees())).containsExactly(2L, 0L);
  }

  @Test
  void aRefusalIsNull() {
    long block = call(c.malloc(), 8L);
    assertThat(
            List.of(
                call(c.malloc(), 2 * MIB),
                call(c.malloc(), -1L),
                call(c.calloc(), 1L << 33, 1L << 31),
                call(c.calloc(), -1L, -1L),
                call(c.realloc(), block, 2 * MIB),
                call(c.realloc(), block, -1L)))
        .containsOnly(0L);
    assertThat(List.of(heap.stats().liveBlocks(), heap.stats().failures())).containsExactly(1L, 6L);
  }

  @Test
  void nothingIsThrownIntoC() {
    long block = call(c.malloc(), 8L);
    heap.reconfigure(
        config ->
            config.errorHandler(
                _ -> {
                  throw new StackOverflowError();
                }));
    List<String> log =
        Logs.of(
            NativeAllocator.class,
            () -> {
              call(c.free(), block);
              call(c.free(), block);
              assertThat(call(c.realloc(), 24L, 8L)).isZero();
              assertThat(call(c.malloc(), 2 * MIB)).isZero();
              heap.close();
              assertThat(call(c.malloc(), 8L)).isZero();
            });
    assertThat(log).hasSize(4);
    assertThat(c.badFrees()).isEqualTo(2);
  }

  @Test
  void aThreadThatCHasStartedMayCall() {
    SymbolLookup libc = LINKER.defaultLookup();
    assumeTrue(libc.find("pthread_create").isPresent());
    MemorySegment word = arena.allocate(JAVA_LONG);
    for (int i = 0; i < 20; i++) {
      // The thread's function is malloc itself, and its argument the size.
      assertThat(
              (int)
                  call(
                      libc.findOrThrow("pthread_create"),
                      word.address(),
                      0L,
                      c.malloc().address(),
                      100L))
          .isZero();
      call(libc.findOrThrow("pthread_join"), word.get(JAVA_LONG, 0), word.address());
      assertThat(heap.sizeOf(word.get(JAVA_LONG, 0))).isGreaterThanOrEqualTo(100);
    }
    assertThat(heap.stats().liveBlocks()).isEqualTo(20);
  }
}
