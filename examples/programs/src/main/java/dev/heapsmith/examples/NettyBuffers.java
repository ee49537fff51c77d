package dev.heapsmith.examples;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.netty.HeapByteBufAllocator;
import io.netty.buffer.ByteBuf;

/** Netty's buffers live in a heap, under its limit. */
final class NettyBuffers {
  private NettyBuffers() {}

  static void run() {
    try (Heap heap = Heaps.create(HeapConfig.builder("network").maxSize(16 << 20).build())) {
      HeapByteBufAllocator allocator = new HeapByteBufAllocator(heap);
      ByteBuf response = allocator.buffer(16);
      response.writeCharSequence("HTTP/1.1 204 No Content", US_ASCII);
      System.out.printf(
          "%s: %d bytes in use%n",
          response.toString(US_ASCII), allocator.metric().usedDirectMemory());
      response.release();
      System.out.printf("released: %d bytes in use%n", allocator.metric().usedDirectMemory());
    }
  }
}
