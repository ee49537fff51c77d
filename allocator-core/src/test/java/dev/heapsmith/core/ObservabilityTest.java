package dev.heapsmith.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import java.io.IOException;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.stream.Stream;
import javax.management.Attribute;
import javax.management.JMException;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanOperationInfo;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ObservabilityTest {
  private final HeapConfig.Builder config = HeapConfig.builder("watched").maxSize(1 << 20);

  @Test
  void eachHeapHasABeanForAsLongAsItLives() throws JMException, IOException {
    MBeanServer server = ManagementFactory.getPlatformMBeanServer();
    ObjectName all = new ObjectName("dev.heapsmith:*");
    try (Heap unwatched = Heaps.create(config.build());
        Heap heap = Heaps.create(config.option("jmx", true).build());
        Heap namesake = Heaps.create(config.build())) {
      Stream.of(unwatched, heap, namesake, namesake).forEach(each -> each.malloc(1024));
      assertThat(server.queryNames(all, null)).hasSize(2);
      assertThat(ManagementFactory.getPlatformMXBeans(server, BufferPoolMXBean.class))
          .filteredOn(pool -> pool.getName().equals("heapsmith-watched"))
          .map(BufferPoolMXBean::getTotalCapacity)
          .containsExactlyInAnyOrder(1024L, 2048L);
      assertThat(
              server.getAttribute(
                  new ObjectName("dev.heapsmith:type=Heap,name=watched"), "UsedBytes"))
          .isEqualTo(1024L);
    }
    assertThat(server.queryNames(all, null)).isEmpty();
  }

  @Test
  void everyAttributeAndOperationOfTheBeanAnswers() throws JMException {
    MBeanServer server = ManagementFactory.getPlatformMBeanServer();
    ObjectName bean = new ObjectName("dev.heapsmith:type=Heap,name=watched");
    try (Heap heap = Heaps.create(config.option("jmx", true).build())) {
      for (MBeanAttributeInfo attribute : server.getMBeanInfo(bean).getAttributes()) {
        assertThat(server.getAttribute(bean, attribute.getName())).isNotNull();
      }
      for (MBeanOperationInfo operation : server.getMBeanInfo(bean).getOperations()) {
        assertThat(server.invoke(bean, operation.getName(), null, null)).isNotNull();
      }
      server.setAttribute(bean, new Attribute("MaxSize", 4096L));
      assertThat(heap.config().maxSize()).isEqualTo(4096);
    }
  }

  @Test
  void theFlightRecorderSeesChunksAndFailures(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("heap.jfr");
    try (Recording recording = new Recording()) {
      recording.start();
      try (Heap heap = Heaps.create(config.build())) {
        heap.malloc(1);
        heap.tryMalloc(2 << 20, 1);
      }
      recording.dump(file);
    }
    assertThat(RecordingFile.readAllEvents(file))
        .map(
            event ->
                event.getEventType().getName()
                    + " "
                    + event.getString("heap")
                    + " "
                    + event.getLong("size"))
        .containsExactlyInAnyOrder(
            "dev.heapsmith.ChunkAcquired watched 1048576",
            "dev.heapsmith.AllocationFailed watched 2097152",
            "dev.heapsmith.ChunkReleased watched 1048576");
  }
}
