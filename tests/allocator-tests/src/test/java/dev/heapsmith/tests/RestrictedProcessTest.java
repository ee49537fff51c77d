package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.testkit.Concurrently;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Heaps stay apart in a process whose memory is locked, or whose address space is limited. */
@EnabledOnOs(OS.LINUX)
class RestrictedProcessTest {
  private static final List<String> OPTIONS =
      List.of(Programs.NATIVE_ACCESS, "-Xmx64m", "-XX:+UseSerialGC");

  @Test
  void anAllocationThatRacesWithCloseZeroesNoBlockOfAnotherHeap() {
    List<String> command =
        new ArrayList<>(List.of("bash", "-c", "ulimit -v 67108864 && exec \"$@\"", "bash"));
    command.addAll(Programs.java(OPTIONS, ClosesUnderAllocations.class));
    assertThat(Programs.run(command)).isEmpty();
  }

  static final class ClosesUnderAllocations {
    private static final long SIZE = 32 * MIB;
    private static final List<HeapConfig> CONFIGS =
        Configs.all().map(type -> Configs.of(type, SIZE).build()).toList();

    private static volatile Heap closing = Heaps.create(CONFIGS.getFirst());

    public static void main(String[] args) {
      long end = System.nanoTime() + Duration.ofSeconds(2).toNanos();
      Concurrently.run(
          9,
          thread -> {
            for (int round = 0; end - System.nanoTime() > 0; round++) {
              if (thread == 0) {
                closeBesideABystander(CONFIGS.get(round % CONFIGS.size()));
              } else {
                allocateUnlessClosed(closing);
              }
            }
          });
    }

    @SuppressWarnings("ThreadPriorityCheck")
    private static void allocateUnlessClosed(Heap heap) {
      try {
        heap.free(heap.allocate(SIZE));
      } catch (IllegalStateException | InvalidBlockException closed) {
        Thread.yield();
      }
    }

    private static void closeBesideABystander(HeapConfig config) {
      Heap next = Heaps.create(config);
      try (Heap bystander = Heaps.create(CONFIGS.getFirst())) {
        LockSupport.parkNanos(1_000_000);
        closing.close();
        long[] blocks = new long[8];
        for (int i = 0; i < blocks.length; i++) {
          blocks[i] = bystander.malloc(SIZE);
          bystander.set(JAVA_LONG, blocks[i], SIZE / 2, 42L);
        }
        LockSupport.parkNanos(2_000_000);
        for (long block : blocks) {
          assertThat(bystander.get(JAVA_LONG, block, SIZE / 2)).isEqualTo(42);
        }
      }
      closing = next;
    }
  }

  /** The flags of mlockall: each page as it is touched, all later mappings, or all present ones. */
  @ParameterizedTest
  @ValueSource(strings = {"7", "2", "1"})
  void noResultDependsOnWhetherMemoryIsLocked(String flags) {
    String output = Programs.run(Programs.java(OPTIONS, LocksItsMemory.class, flags));
    assumeFalse(output.equals(LocksItsMemory.NOT_ALLOWED), "this user may not lock memory");
    assertThat(output).isEmpty();
  }

  /** Locks its pages, after which the kernel refuses to drop them. */
  static final class LocksItsMemory {
    static final String NOT_ALLOWED = "mlockall is refused";

    private static final long MOST_RESIDENT = 1024 * MIB;

    @SuppressWarnings("restricted")
    public static void main(String[] args) throws Throwable {
      Thread.ofPlatform().daemon().start(LocksItsMemory::haltIfMemoryRunsAway);
      Linker linker = Linker.nativeLinker();
      MethodHandle mlockall =
          linker.downcallHandle(
              linker.defaultLookup().findOrThrow("mlockall"),
              FunctionDescriptor.of(JAVA_INT, JAVA_INT));
      closeWithLiveBlocks(Heaps.create(Configs.of("slab", 0).build()));
      if ((int) mlockall.invokeExact(Integer.parseInt(args[0])) != 0) {
        System.out.print(NOT_ALLOWED);
        return;
      }
      for (String type : Configs.all().toList()) {
        for (int round = 0; round < 3; round++) {
          closeWithLiveBlocks(Heaps.create(Configs.of(type, 64).build()));
        }
        try (Heap heap = Heaps.create(Configs.of(type, 32 * MIB).build())) {
          trimAndReuse(heap);
        }
      }
    }

    private static void haltIfMemoryRunsAway() {
      while (residentBytes() < MOST_RESIDENT) {
        LockSupport.parkNanos(5_000_000);
      }
      Runtime.getRuntime().halt(2);
    }

    private static void closeWithLiveBlocks(Heap heap) {
      long[] blocks = Configs.allocate(heap, 5000, 64);
      assertThat(LongStream.of(blocks).distinct().count()).isEqualTo(blocks.length);
      heap.verify();
      heap.close();
      assertThatThrownBy(() -> heap.set(JAVA_LONG, blocks[4000], 0, 1L))
          .isInstanceOf(IllegalStateException.class);
    }

    private static void trimAndReuse(Heap heap) {
      heap.free(heap.allocate(32 * MIB).fill((byte) 1));
      long before = residentBytes();
      long trimmed = heap.trim();
      assertThat(trimmed).isGreaterThanOrEqualTo(32 * MIB);
      // The JVM itself touches some memory meanwhile.
      assertThat(before - residentBytes()).isGreaterThan(trimmed / 2);
      MemorySegment again = heap.allocate(32 * MIB);
      for (long offset = 0; offset < again.byteSize(); offset += 256 * KIB) {
        assertThat(again.get(JAVA_BYTE, offset)).isZero();
      }
    }

    private static long residentBytes() {
      return ProcessStatus.bytes("VmRSS");
    }
  }
}
