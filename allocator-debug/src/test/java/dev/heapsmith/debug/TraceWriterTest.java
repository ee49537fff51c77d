package dev.heapsmith.debug;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import java.io.FilterWriter;
import java.io.IOException;
import java.io.StringWriter;
import java.io.Writer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TraceWriterTest {
  @Test
  void aFullDiskStopsTheRecordingAndNotTheProgram() {
    StringWriter written = new StringWriter();
    Writer disk =
        new FilterWriter(written) {
          @Override
          public void write(String text, int offset, int length) throws IOException {
            if (written.getBuffer().length() > 30) {
              throw new IOException("No space left on device");
            }
            super.write(text, offset, length);
          }
        };
    try (Heap heap =
        new RecordingHeap(
            HeapConfig.builder("full").build(),
            Heaps::create,
            () -> new TraceWriter("full.rep", disk))) {
      IntStream.range(0, 100).forEach(i -> heap.free(heap.malloc(10)));
      assertThat(heap.stats().frees()).isEqualTo(100);
    }
    assertThat(written).hasToString("# heapsmith-trace 1\na 0 10\nf 0\n");
  }
}
