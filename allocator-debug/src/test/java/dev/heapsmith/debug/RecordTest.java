package dev.heapsmith.debug;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.Heaps;
import dev.heapsmith.InvalidBlockException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RecordTest {
  @TempDir Path folder;

  private Heap recording() {
    return Heaps.create(
        HeapConfig.builder("recorded")
            .maxSize(1 << 20)
            .option("debug", true)
            .option("record", folder.resolve("t.rep"))
            .build());
  }

  @Test
  void successfulCallsAreWrittenWithTheProgramsOwnSizes() {
    try (Heap heap = recording()) {
      long first = heap.malloc(10);
      MemorySegment second = heap.allocate(20, 64);
      heap.tryMalloc(2 << 20, 1);
      heap.free(heap.realloc(first, 300));
      assertThatThrownBy(() -> heap.free(first)).isInstanceOf(InvalidBlockException.class);
      heap.free(second);
    }
    assertThat(folder.resolve("t.rep"))
        .hasContent("# heapsmith-trace 1\na 0 10\na 1 20 64\nr 0 300\nf 0\nf 1\n");
  }

  @Test
  void aFileIsNeverOverwritten() throws IOException {
    Path file = Files.writeString(folder.resolve("t.rep"), "precious");
    assertThatThrownBy(this::recording)
        .isInstanceOf(HeapConfigException.class)
        .hasMessageContaining("exists already");
    assertThat(file).hasContent("precious");
  }
}
