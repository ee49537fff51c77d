/** A third party's strategy. As a module, it can see nothing of Heapsmith but its public API. */
module com.example.buddy {
  requires dev.heapsmith.core;
  requires static org.jspecify;

  provides dev.heapsmith.spi.HeapProvider with
      com.example.buddy.BuddyProvider;
}
