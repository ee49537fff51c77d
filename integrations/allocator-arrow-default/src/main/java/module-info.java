/** Makes the heap named {@code arrow} Arrow's default allocator. */
module dev.heapsmith.arrow.defaults {
  requires transitive dev.heapsmith.arrow;
  requires static org.jspecify;

  exports dev.heapsmith.arrow.defaults;
  exports org.apache.arrow.memory.unsafe to
      org.apache.arrow.memory.core;
}
