package dev.heapsmith.tests;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.Heaps;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.debug.DebugHeap;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@ValueSource(strings = {"debug", "tlsf debug=true", "freelist debug=true", "pool debug=true"})
@SuppressWarnings("restricted")
class DebugHeapTest {
  private static final MethodHandle MEMSET =
      libc("memset", FunctionDescriptor.ofVoid(JAVA_LONG, JAVA_INT, JAVA_LONG));
  private static final MethodHandle STRCPY =
      libc("strcpy", FunctionDescriptor.ofVoid(JAVA_LONG, ADDRESS));

  private final HeapConfig.Builder config;
  private Heap heap;

  DebugHeapTest(String options) {
    config = Configs.of(options, 48);
  }

  private static MethodHandle libc(String name, FunctionDescriptor descriptor) {
    return Linker.nativeLinker()
        .downcallHandle(Linker.nativeLinker().defaultLookup().findOrThrow(name), descriptor);
  }

  private static void memset(long address, long count) {
    assertThatCode(
            () -> {
              MEMSET.invokeExact(address, 0x41, count);
            })
        .doesNotThrowAnyException();
  }

  private void open(Object... keysAndValues) {
    for (int i = 0; i < keysAndValues.length; i += 2) {
      config.option(keysAndValues[i].toString(), keysAndValues[i + 1]);
    }
    heap = Heaps.create(config.build());
  }

  private static String damageFoundBy(Runnable call) {
    return catchThrowableOfType(HeapCorruptedException.class, call::run).getMessage();
  }

  @AfterEach
  void close() {
    heap.close();
  }

  @Test
  void strcpyOverrunsByOneByte() throws Throwable {
    open();
    MemorySegment text = heap.allocateFrom("hello");
    long copy = heap.malloc(5);
    STRCPY.invokeExact(copy, text);
    assertThat(damageFoundBy(() -> heap.free(copy)))
        .startsWith("overrun in heap 'tested': block #2 of 5 bytes")
        .contains(
            "at offset 5",
            "68 65 6c 6c 6f 00 fd",
            "allocated by thread \"" + Thread.currentThread().getName())
        .containsPattern("\"\n    at \\S+strcpyOverrunsByOneByte\\(DebugHeapTest.java:\\d+");
  }

  @Test
  void anUnderrunIsFoundByReallocationAndByVerify() {
    open();
    long block = heap.malloc(24);
    memset(block - 1, 1);
    assertThat(damageFoundBy(() -> heap.realloc(block, 30)))
        .startsWith("underrun")
        .contains("at offset -1");
    assertThat(damageFoundBy(heap::verify)).startsWith("underrun");
  }

  @Test
  void closeFindsWhatNothingElseDid() {
    open("debug-guard", 40);
    memset(heap.malloc(48) + 48 + 39, 1);
    assertThat(damageFoundBy(heap::close)).contains("overrun", "at offset 87");
    assertThat(heap.stats().reservedBytes()).isZero();
  }

  @Test
  void aWriteAfterFreeIsFoundAsItsBlockLeavesTheQuarantine() {
    open("debug-quarantine", 1024);
    long block = heap.malloc(40);
    heap.free(block);
    memset(block + 7, 2);
    assertThat(damageFoundBy(() -> IntStream.range(0, 30).forEach(i -> heap.free(heap.malloc(40)))))
        .startsWith("write after free")
        .contains(
            "block #1", "at offset 7", "dd 41 41 dd", "allocated by thread", "freed by thread");
  }

  @Test
  void everyCallCanCheck() {
    open("debug-verify-always", true);
    memset(heap.malloc(8), 9);
    assertThat(damageFoundBy(() -> heap.malloc(1))).startsWith("overrun");
  }

  /** Field report 13. */
  @Test
  void aStaleHandleIsReportedAndTheNextBlockIsIntact() {
    open();
    MemorySegment stale = heap.allocate(48);
    heap.free(stale);
    MemorySegment next = heap.allocate(48);
    assertThatThrownBy(() -> heap.free(stale))
        .isInstanceOf(InvalidBlockException.class)
        .hasMessageStartingWith("double free")
        .hasMessageContainingAll("allocated by", "freed by", "now passed to free");
    stale.fill((byte) 1);
    assertThat(damageFoundBy(heap::verify)).startsWith("write after free");
    assertThat(next.toArray(JAVA_BYTE)).containsOnly(0);
  }

  @Test
  void blocksAreExactAndFilledWithPatterns() {
    open();
    MemorySegment block = heap.segment(heap.malloc(21));
    assertThat(block.toArray(JAVA_BYTE)).hasSize(21).containsOnly(0xCD);
    heap.free(block);
    assertThat(block.toArray(JAVA_BYTE)).containsOnly(0xDD);
  }

  @Test
  void leaksAreGroupedBySiteLargestFirstAndLoggedAtClose() {
    open();
    heap.malloc(30);
    long checkpoint = DebugHeap.of(heap).checkpoint();
    Configs.allocate(heap, 4, 10);
    assertThat(DebugHeap.of(heap).leaks().sites())
        .map(site -> site.blocks() + " of " + site.bytes())
        .containsExactly("4 of 40", "1 of 30");
    assertThat(DebugHeap.of(heap).leaksSince(checkpoint).bytes()).isEqualTo(40);

    assertThat(Logs.of(DebugHeap.class, heap::close).getFirst())
        .startsWith("WARN heap 'tested' leaks 70 bytes in 5 blocks");
  }

  @Test
  void stacksCanBeLeftOut() {
    open("debug-stack-depth", 0);
    heap.malloc(1);
    assertThat(DebugHeap.of(heap).leaks().sites().getFirst().stack()).isEmpty();
  }

  @Test
  void aCallbackRunsAtASerialNumberAndTheNthAllocationFails() {
    open("debug-fail-at", 3);
    List<Long> calledAt = new ArrayList<>();
    DebugHeap.of(heap).breakAt(2, () -> calledAt.add(DebugHeap.of(heap).checkpoint()));
    assertThat(LongStream.range(0, 4).mapToObj(i -> heap.tryMalloc(1, 1) != 0))
        .containsExactly(true, true, false, true);
    assertThat(calledAt).containsExactly(2L);
  }

  @Test
  void theQuarantineMakesNobodyEvict() {
    Deque<Long> cache = new ArrayDeque<>();
    config
        .maxSize(64 * Configs.KIB)
        .errorHandler(
            HeapErrorHandler.evicting(
                () -> {
                  heap.free(cache.removeFirst());
                  return true;
                }));
    open();
    cache.addAll(Configs.fill(heap, 48));
    int full = cache.size();
    IntStream.range(0, 2000).forEach(i -> cache.add(heap.malloc(48)));
    assertThat(cache).hasSize(full);
  }
}
