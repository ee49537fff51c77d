/** A Netty allocator over any heap. */
module dev.heapsmith.netty {
  requires transitive dev.heapsmith.api;
  requires transitive io.netty.buffer;
  requires transitive io.netty.transport;
  requires static dev.heapsmith.handles;
  requires static org.jspecify;
  requires io.netty.common;

  exports dev.heapsmith.netty;
}
