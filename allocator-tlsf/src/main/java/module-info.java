/** The tlsf heap. */
module dev.heapsmith.tlsf {
  requires transitive dev.heapsmith.core;
  requires static org.jspecify;

  exports dev.heapsmith.tlsf to
      dev.heapsmith.slab;

  provides dev.heapsmith.spi.HeapProvider with
      dev.heapsmith.tlsf.TlsfProvider;
}
