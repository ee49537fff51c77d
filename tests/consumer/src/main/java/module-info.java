module com.example.app {
  requires dev.heapsmith.api;
  requires dev.heapsmith.cache;
  requires dev.heapsmith.handles;
  requires dev.heapsmith.pool;
}
