/** A heap's statistics as Micrometer meters. */
module dev.heapsmith.micrometer {
  requires transitive dev.heapsmith.api;
  requires transitive micrometer.core;
  requires static dev.heapsmith.cache;
  requires static dev.heapsmith.core;
  requires static org.jspecify;

  exports dev.heapsmith.micrometer;
}
