/** The pool heap, and typed objects. */
module dev.heapsmith.pool {
  requires transitive dev.heapsmith.core;
  requires transitive dev.heapsmith.handles;
  requires static com.google.errorprone.annotations;
  requires static org.jspecify;
  requires com.google.common;

  exports dev.heapsmith.pool;
  exports dev.heapsmith.pool.page to
      dev.heapsmith.slab;

  provides dev.heapsmith.spi.HeapProvider with
      dev.heapsmith.pool.PoolProvider;
}
