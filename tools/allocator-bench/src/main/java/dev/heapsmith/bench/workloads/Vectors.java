package dev.heapsmith.bench.workloads;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VarCharVector;

/** Fills Arrow vectors that start small and grow. An operation is one row. */
record Vectors(BufferAllocator allocator) implements Workload {
  private static final byte[] NAME = "a name of a usual length".getBytes(UTF_8);

  @Override
  public int run() {
    return IntStream.of(100, 3000, 100_000).map(this::fill).sum();
  }

  private int fill(int rows) {
    try (BigIntVector ids = new BigIntVector("id", allocator);
        VarCharVector names = new VarCharVector("name", allocator)) {
      for (int row = 0; row < rows; row++) {
        ids.setSafe(row, row);
        names.setSafe(row, NAME);
      }
    }
    return rows;
  }
}
