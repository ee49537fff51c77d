package dev.heapsmith.bench.workloads;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.util.Arrays;

/**
 * An operation writes a message to a {@code ByteBuf}, and parses and releases the one that was
 * written 256 before.
 */
final class Messages implements Workload {
  private static final int HELD = 256;
  private static final int BATCH = 1024;
  private static final int FIELD_BYTES = 12;

  private final ByteBufAllocator allocator;
  private final Script script = new Script(HELD, Script::logUniform, 1);
  private final ByteBuf[] held = new ByteBuf[HELD];
  private int step;

  /** Keeps the reads from being optimised away. */
  long checksum;

  Messages(ByteBufAllocator allocator) {
    this.allocator = allocator;
    Arrays.setAll(held, this::written);
  }

  private ByteBuf written(int at) {
    int size = script.size(at);
    ByteBuf buffer = allocator.directBuffer(size);
    for (int field = Math.min(16, size / FIELD_BYTES); field > 0; field--) {
      buffer.writeInt(field).writeLong(at);
    }
    return buffer;
  }

  @Override
  public int run() {
    for (int i = 0; i < BATCH; i++, step++) {
      ByteBuf oldest = held[step & (HELD - 1)];
      while (oldest.isReadable()) {
        checksum += oldest.readInt() + oldest.readLong();
      }
      oldest.release();
      held[step & (HELD - 1)] = written(step);
    }
    return BATCH;
  }
}
