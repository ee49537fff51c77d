/** The slab heap, which is the default. */
module dev.heapsmith.slab {
  requires transitive dev.heapsmith.core;
  requires static org.jspecify;
  requires dev.heapsmith.pool;
  requires dev.heapsmith.tlsf;

  provides dev.heapsmith.spi.HeapProvider with
      dev.heapsmith.slab.SlabProvider;
}
