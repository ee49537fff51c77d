package dev.heapsmith.tests;

import static com.google.common.util.concurrent.Uninterruptibles.awaitUninterruptibly;
import static com.google.common.util.concurrent.Uninterruptibles.joinUninterruptibly;
import static com.google.common.util.concurrent.Uninterruptibles.sleepUninterruptibly;
import static dev.heapsmith.tests.CLibrary.LIBC;
import static dev.heapsmith.tests.CLibrary.call;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.NativeAllocator;
import dev.heapsmith.core.sync.OutOfLine;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.LongUnaryOperator;
import jdk.management.VirtualThreadSchedulerMXBean;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Real C libraries on threads that end and on virtual threads. Each program exits with its library
 * still running, one by returning and one by {@code System.exit}, and must not abort then.
 */
@EnabledOnOs(OS.LINUX)
@SuppressWarnings("restricted")
class CThreadsTest {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  private static String run(Class<?> program, CLibrary library) {
    List<String> options =
        List.of(
            Programs.NATIVE_ACCESS,
            "-Djdk.virtualThreadScheduler.parallelism=2",
            "-XX:TieredStopAtLevel=1",
            "-XX:-CreateCoredumpOnCrash");
    return Programs.run(Programs.java(options, program, library.name()), PATIENCE.multipliedBy(2));
  }

  private static void await(BooleanSupplier condition) {
    long end = System.nanoTime() + PATIENCE.toNanos();
    while (!condition.getAsBoolean()) {
      assertThat(end - System.nanoTime()).as("the time left to wait").isPositive();
      sleepUninterruptibly(Duration.ofMillis(1));
    }
  }

  @ParameterizedTest
  @EnumSource
  void noThreadStaysAttachedAfterItHasEnded(CLibrary library) {
    assertThat(run(EndsThreads.class, library)).isEmpty();
  }

  static final class EndsThreads {
    private static final int THREADS = 20;

    /** How often glibc calls the destructor of a key that is set again each time. */
    private static final int DESTRUCTOR_ROUNDS = 4;

    public static void main(String[] args) {
      Set<Thread> before = Thread.getAllStackTraces().keySet();
      Heap heap = Heaps.create(Configs.of("slab", 0).build());
      NativeAllocator c = NativeAllocator.of(heap, Arena.global());
      Runnable work = CLibrary.valueOf(args[0]).startOn(c);
      runOnThreadOfC(work);
      long blocks = heap.stats().liveBlocks();
      for (int i = 0; i < THREADS; i++) {
        joinUninterruptibly(Thread.ofPlatform().start(work));
        runOnThreadOfC(work);
      }
      freeInEachRoundOfDestructors(heap, c);
      // The JVM names a thread that an upcall attaches as it does any that has no name.
      await(
          () ->
              heap.stats().liveBlocks() == blocks
                  && Thread.getAllStackTraces().keySet().stream()
                      .noneMatch(it -> !before.contains(it) && it.getName().startsWith("Thread-")));
      assertThat(c.badFrees()).isZero();
    }

    private static void freeInEachRoundOfDestructors(Heap heap, NativeAllocator c) {
      AtomicInteger key = new AtomicInteger();
      AtomicInteger rounds = new AtomicInteger();
      key.set(
          CLibrary.createKey(
              pointerTo(
                  block -> {
                    call(c.free(), block);
                    return rounds.incrementAndGet() == DESTRUCTOR_ROUNDS
                        ? 0
                        : call(LIBC, "pthread_setspecific", key.get(), heap.malloc(8));
                  })));
      runOnThreadOfC(() -> call(LIBC, "pthread_setspecific", key.get(), heap.malloc(8)));
      assertThat(rounds).hasValue(DESTRUCTOR_ROUNDS);
    }

    private static void runOnThreadOfC(Runnable work) {
      MemorySegment id = Arena.global().allocate(JAVA_LONG);
      MemorySegment start =
          pointerTo(
              _ -> {
                work.run();
                return 0;
              });
      assertThat((int) call(LIBC, "pthread_create", id.address(), 0, start.address(), 0)).isZero();
      assertThat((int) call(LIBC, "pthread_join", id.get(JAVA_LONG, 0), 0)).isZero();
    }

    private static MemorySegment pointerTo(LongUnaryOperator function) {
      MethodHandle ofTwo = OutOfLine.handleOf((word, _) -> function.applyAsLong(word));
      return Linker.nativeLinker()
          .upcallStub(
              MethodHandles.insertArguments(ofTwo, 1, 0L),
              FunctionDescriptor.of(JAVA_LONG, JAVA_LONG),
              Arena.global());
    }
  }

  @ParameterizedTest
  @EnumSource
  void aPinnedUpcallNeverWaitsForAVirtualThreadThatCannotRun(CLibrary library) {
    assertThat(run(PinsEveryCarrier.class, library)).isEmpty();
  }

  static final class PinsEveryCarrier {
    private static final int THREADS = 12;

    public static void main(String[] args) {
      Heap heap = Heaps.create(Configs.of("slab", 0).build());
      Runnable work = CLibrary.valueOf(args[0]).startOn(NativeAllocator.of(heap, Arena.global()));
      VirtualThreadSchedulerMXBean scheduler =
          ManagementFactory.getPlatformMXBean(VirtualThreadSchedulerMXBean.class);
      work.run();
      whileAnUnmountedThreadHoldsTheLocks(heap, work, work);
      // Now the upcall is a platform thread's, and the carriers may wait for a mutex that it holds.
      whileAnUnmountedThreadHoldsTheLocks(
          heap, () -> joinUninterruptibly(Thread.ofPlatform().start(work)), work);
      besideJavasOwnCalls(heap, work);
      await(() -> scheduler.getParallelism() == 2);
      heap.verify();
      System.exit(0);
    }

    private static void whileAnUnmountedThreadHoldsTheLocks(
        Heap heap, Runnable first, Runnable rest) {
      CountDownLatch isInside = new CountDownLatch(1);
      CountDownLatch mayLeave = new CountDownLatch(1);
      List<Thread> threads = new ArrayList<>();
      threads.add(
          Thread.startVirtualThread(
              () ->
                  heap.walk(
                      (_, _, _) -> {
                        isInside.countDown();
                        awaitUninterruptibly(mayLeave);
                      })));
      awaitUninterruptibly(isInside);
      threads.add(Thread.startVirtualThread(first));
      sleepUninterruptibly(Duration.ofMillis(20));
      for (int i = 0; i < THREADS; i++) {
        threads.add(Thread.startVirtualThread(rest));
      }
      sleepUninterruptibly(Duration.ofMillis(20));
      mayLeave.countDown();
      await(() -> threads.stream().noneMatch(Thread::isAlive));
    }

    private static void besideJavasOwnCalls(Heap heap, Runnable work) {
      List<Thread> threads = new ArrayList<>();
      for (int seed = 0; seed < THREADS; seed++) {
        Random random = new Random(seed);
        threads.add(repeat(work));
        threads.add(
            repeat(
                () -> {
                  long[] blocks = random.longs(100, 16, 30_000).map(heap::malloc).toArray();
                  Arrays.stream(blocks).forEach(heap::free);
                }));
      }
      await(() -> threads.stream().noneMatch(Thread::isAlive));
    }

    @SuppressWarnings("ThreadPriorityCheck")
    private static Thread repeat(Runnable task) {
      return Thread.startVirtualThread(
          () -> {
            for (int round = 0; round < 30; round++) {
              task.run();
              Thread.yield();
            }
          });
    }
  }
}
