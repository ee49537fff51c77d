/** A cache of bytes by key, off the Java heap and under one limit. */
module dev.heapsmith.cache {
  requires transitive dev.heapsmith.handles;
  requires static com.google.errorprone.annotations;
  requires static org.jspecify;
  requires com.dynatrace.hash4j;
  requires com.google.common;
  requires org.slf4j;

  exports dev.heapsmith.cache;

  provides dev.heapsmith.spi.HeapDecorator with
      dev.heapsmith.cache.CacheKeys;
}
