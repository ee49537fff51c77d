package dev.heapsmith.core;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import java.lang.foreign.AddressLayout;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Comparator;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

@SuppressWarnings("restricted")
class ArenaTest {
  private static final Linker LINKER = Linker.nativeLinker();

  @AutoClose private final Heap heap = Heaps.create(HeapConfig.builder("arena").build());

  private static MethodHandle libc(String name, FunctionDescriptor descriptor) {
    return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), descriptor);
  }

  @Test
  void servesStrlen() throws Throwable {
    try (Arena arena = heap.openArena()) {
      assertThat(
              (long)
                  libc("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS))
                      .invokeExact(arena.allocateFrom("Heapsmith")))
          .isEqualTo(9);
    }
  }

  @Test
  void servesQsortAndItsUpcall() throws Throwable {
    AddressLayout pointer = ADDRESS.withTargetLayout(JAVA_INT);
    Comparator<MemorySegment> byValue = Comparator.comparingInt(cell -> cell.get(JAVA_INT, 0));
    FunctionDescriptor signature = FunctionDescriptor.of(JAVA_INT, pointer, pointer);
    MethodHandle compare =
        MethodHandles.lookup()
            .findVirtual(
                Comparator.class,
                "compare",
                MethodType.methodType(int.class, Object.class, Object.class))
            .bindTo(byValue)
            .asType(signature.toMethodType());
    try (Arena arena = heap.openArena()) {
      MemorySegment numbers = arena.allocateFrom(JAVA_INT, 5, 3, 9, 1);
      libc("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS))
          .invokeExact(numbers, 4L, 4L, LINKER.upcallStub(compare, signature, arena));
      assertThat(numbers.toArray(JAVA_INT)).containsExactly(1, 3, 5, 9);
    }
    assertThat(heap.stats().liveBlocks()).isZero();
  }

  @Test
  void memoryIsZeroedEvenIfItWasUsed() {
    heap.free(heap.allocate(300).fill((byte) 7));
    try (Arena arena = heap.openArena()) {
      assertThat(arena.allocate(300).toArray(JAVA_BYTE)).containsOnly(0);
    }
  }
}
