/** An Arrow allocator over any heap. */
module dev.heapsmith.arrow {
  requires transitive dev.heapsmith.api;
  requires transitive org.apache.arrow.memory.core;
  requires static org.jspecify;

  exports dev.heapsmith.arrow;
}
