package dev.heapsmith.arrow.app;

import dev.heapsmith.Heap;
import dev.heapsmith.arrow.defaults.ArrowDefault;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.RootAllocator;

/** Runs in a JVM of its own, and in a package that no module has. */
final class Application {
  private Application() {}

  public static void main(String[] args) {
    Heap heap = ArrowDefault.heap();
    try (RootAllocator allocator = new RootAllocator();
        ArrowBuf buffer = allocator.buffer(1024)) {
      System.out.println(heap + " holds " + heap.sizeOf(buffer.memoryAddress()));
    }
  }
}
