/** The policy that all heaps share, and the freelist heap. */
module dev.heapsmith.core {
  requires transitive dev.heapsmith.api;
  requires static com.google.errorprone.annotations;
  requires static java.management;
  requires static jdk.jfr;
  requires static jdk.management;
  requires static org.jspecify;
  requires com.google.common;
  requires org.slf4j;

  exports dev.heapsmith.core;
  exports dev.heapsmith.core.jmx;
  exports dev.heapsmith.core.tagged;
  exports dev.heapsmith.core.block to
      dev.heapsmith.cache,
      dev.heapsmith.debug,
      dev.heapsmith.handles,
      dev.heapsmith.pool,
      dev.heapsmith.slab;
  exports dev.heapsmith.core.chunk to
      dev.heapsmith.cache,
      dev.heapsmith.debug,
      dev.heapsmith.handles,
      dev.heapsmith.pool,
      dev.heapsmith.slab;
  exports dev.heapsmith.core.front to
      dev.heapsmith.cache,
      dev.heapsmith.debug,
      dev.heapsmith.handles,
      dev.heapsmith.pool,
      dev.heapsmith.slab;
  exports dev.heapsmith.core.monitor to
      dev.heapsmith.debug,
      dev.heapsmith.handles,
      dev.heapsmith.pool;
  exports dev.heapsmith.core.source to
      dev.heapsmith.cache,
      dev.heapsmith.debug,
      dev.heapsmith.handles,
      dev.heapsmith.pool,
      dev.heapsmith.spark,
      dev.heapsmith.testkit;
  exports dev.heapsmith.core.sync to
      dev.heapsmith.cache,
      dev.heapsmith.debug,
      dev.heapsmith.handles,
      dev.heapsmith.pool;
  exports dev.heapsmith.freelist to
      dev.heapsmith.pool;

  provides dev.heapsmith.spi.HeapProvider with
      dev.heapsmith.freelist.FreeListProvider;
  provides dev.heapsmith.spi.HeapDecorator with
      dev.heapsmith.core.front.JmxDecorator;
}
