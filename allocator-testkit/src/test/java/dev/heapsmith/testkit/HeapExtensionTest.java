package dev.heapsmith.testkit;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.handles.Handles;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.Disabled;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.platform.engine.discovery.DiscoverySelectors;

class HeapExtensionTest {
  @ExtendWith(HeapExtension.class)
  @Disabled("a fixture")
  static class Subject {
    private static final CyclicBarrier TOGETHER = new CyclicBarrier(3);

    @Test
    void tidy(Heap heap) throws Exception {
      long block = heap.malloc(10);
      TOGETHER.await(30, SECONDS);
      heap.free(block);
    }

    @Test
    void leaks(Heap heap) throws Exception {
      heap.malloc(10);
      TOGETHER.await(30, SECONDS);
    }

    @Test
    @SuppressWarnings("restricted")
    void overruns(Heap heap) throws Exception {
      heap.allocate(10).reinterpret(11).fill((byte) 1);
      TOGETHER.await(30, SECONDS);
    }
  }

  @ExtendWith(HeapExtension.class)
  @Disabled("a fixture")
  static class WithHandles {
    @Test
    void tidy(Handles handles) {
      handles.free(handles.malloc(10));
    }

    @Test
    void leaks(Handles handles) {
      handles.malloc(10);
    }

    @Test
    void keepsAPin(Handles handles) {
      long handle = handles.malloc(10);
      handles.pin(handle);
      handles.free(handle);
    }
  }

  @Test
  void aLeakedHandleOrPinFailsItsTestAndNamesTheLine() {
    Map<String, Throwable> failures =
        Fixtures.failuresOf(DiscoverySelectors.selectClass(WithHandles.class), false);
    assertThat(failures).containsOnlyKeys("leaks", "keepsAPin");
    assertThat(failures.get("leaks"))
        .hasMessageFindingMatch("leaks 10 bytes(?s).*WithHandles.leaks");
    assertThat(failures.get("keepsAPin"))
        .hasMessageFindingMatch("pinned by(?s).*WithHandles.keepsAPin");
  }

  /** Field report 15. */
  @Test
  void ofParallelTestsOnlyTheGuiltyFailAndNameTheLine() {
    Map<String, Throwable> failures =
        Fixtures.failuresOf(DiscoverySelectors.selectClass(Subject.class), true);
    assertThat(failures).containsOnlyKeys("leaks", "overruns");
    assertThat(failures.get("leaks").getMessage())
        .containsPattern("leaks 10 bytes(?s).*Subject.leaks\\(HeapExtensionTest.java:\\d+\\)");
    assertThat(failures.get("overruns").getMessage())
        .containsPattern("^overrun(?s).*Subject.overruns\\(HeapExtensionTest.java:\\d+\\)");
  }
}
