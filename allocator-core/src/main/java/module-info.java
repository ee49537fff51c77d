/** The policy that all heaps share, and the freelist heap. */
module dev.heapsmith.core {
  requires transitive dev.heapsmith.api;
  requires static org.jspecify;
  requires com.google.common;
  requires java.management;
  requires jdk.jfr;
  requires org.slf4j;

  exports dev.heapsmith.core;
  exports dev.heapsmith.core.tagged;

  provides dev.heapsmith.spi.HeapProvider with
      dev.heapsmith.freelist.FreeListProvider;
  provides dev.heapsmith.spi.HeapDecorator with
      dev.heapsmith.core.JmxDecorator;
}
