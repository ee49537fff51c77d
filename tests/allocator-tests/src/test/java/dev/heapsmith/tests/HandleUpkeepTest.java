package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.primitives.Longs;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.HeapStats;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.sync.Waiters;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.testkit.Concurrently;
import dev.heapsmith.testkit.CountingSource;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What handles cost, and what they tell. */
class HandleUpkeepTest {
  private static long javaHeapInUse() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }

  @Test
  void theTableGoesWithItsHandlesWhichStayStale() {
    try (Handles handles = Handles.create(Configs.of("slab", 0).build())) {
      long[] all = new long[2_000_000];
      long before = javaHeapInUse();
      Arrays.setAll(all, _ -> handles.malloc(1));
      Collections.shuffle(Longs.asList(all), new Random(1));
      Arrays.stream(all).forEach(handles::free);
      assertThat(javaHeapInUse() - before).isLessThan(4 * MIB);
      IntStream.range(0, all.length).forEach(_ -> handles.malloc(1));
      assertThat(Arrays.stream(all).filter(stale -> handles.tryPin(stale) != null)).isEmpty();
    }
  }

  @Test
  void aThreadThatMeetsAMoveParksAndGoesOnAfterIt() {
    // With a user's source, a large block is copied to grow, which keeps it busy for a while.
    try (Handles handles =
        Handles.create(Configs.of("tlsf", 0).source(new CountingSource()).build())) {
      long handle = handles.calloc(16 * MIB);
      AtomicBoolean hasParked = new AtomicBoolean();
      AtomicLong writes = new AtomicLong();
      Thread writer =
          Thread.ofPlatform()
              .start(
                  () -> {
                    while (!hasParked.get()) {
                      handles.set(JAVA_LONG, handle, 0, handles.get(JAVA_LONG, handle, 0) + 1);
                      writes.incrementAndGet();
                    }
                  });
      Concurrently.run(
          2,
          thread -> {
            if (thread == 0) {
              try {
                Concurrently.await(
                    "it parks", () -> LockSupport.getBlocker(writer) instanceof Waiters);
              } finally {
                hasParked.set(true);
              }
            }
            while (!hasParked.get()) {
              handles.realloc(handle, 64 * MIB);
              handles.realloc(handle, 16 * MIB);
              handles.trim();
            }
          });
      Uninterruptibles.joinUninterruptibly(writer);
      assertThat(handles.get(JAVA_LONG, handle, 0)).isEqualTo(writes.get());
    }
  }

  @Test
  void movesPinsAndFailuresShowInTheStatisticsJmxAndTheRecorder(@TempDir Path folder)
      throws Exception {
    MBeanServer server = ManagementFactory.getPlatformMBeanServer();
    ObjectName bean = new ObjectName("dev.heapsmith:type=Heap,name=tested");
    HeapStats stats;
    try (Recording recording = new Recording();
        Handles handles = Handles.create(Configs.of("slab jmx=true max-size=8m", 0).build())) {
      long[] all =
          LongStream.generate(() -> handles.tryMalloc(500)).takeWhile(h -> h != 0).toArray();
      IntStream.range(0, all.length / 2).forEach(i -> handles.free(all[2 * i + 1]));
      handles.pin(all[0]);
      recording.start();
      handles.malloc(100_000);
      recording.dump(folder.resolve("heap.jfr"));
      stats = handles.stats();
      assertThat(stats.movedBytes()).isBetween(10_000L, 200_000L);
      assertThat(stats.compactionTime()).isPositive();
      assertThat(
              server
                  .getAttributes(
                      bean, new String[] {"MovedBytes", "CompactionNanos", "OpenPins", "Failures"})
                  .asList())
          .map(attribute -> attribute.getValue())
          .containsExactly(stats.movedBytes(), stats.compactionTime().toNanos(), 1L, 1L);
    }
    assertThat(server.isRegistered(bean)).isFalse();
    assertThat(RecordingFile.readAllEvents(folder.resolve("heap.jfr")))
        .filteredOn(event -> event.getEventType().getName().equals("dev.heapsmith.Compaction"))
        .map(event -> List.of(event.getLong("size"), event.getLong("openPins")))
        .containsExactly(List.of(stats.movedBytes(), 1L));
  }

  private static long born(Handles handles) {
    return handles.malloc(8);
  }

  private static void dies(Handles handles, long handle) {
    handles.free(handle);
  }

  @ParameterizedTest
  @ValueSource(strings = {"debug", "tlsf debug=true"})
  void debugTellsWhereAHandleWasAllocatedFreedAndPinned(String type) {
    Handles handles = Handles.create(Configs.of(type, 0).build());
    long handle = born(handles);
    handles.pin(handle);
    dies(handles, handle);
    assertThatThrownBy(() -> handles.get(JAVA_LONG, handle, 0))
        .isInstanceOf(InvalidBlockException.class)
        .hasMessageFindingMatch("(?s)allocated by.*Test.born\\(.*freed by.*Test.dies\\(");
    assertThat(Logs.of(Handles.class, handles::close))
        .singleElement()
        .asString()
        .containsPattern("1 open pins\\s+pinned by.*\\s+at .*Test.debugTells");
  }
}
