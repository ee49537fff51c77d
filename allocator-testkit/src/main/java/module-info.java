/** The contract suite for strategy authors, and a JUnit extension for users. */
module dev.heapsmith.testkit {
  requires transitive dev.heapsmith.debug;
  requires transitive dev.heapsmith.handles;
  requires jdk.management;
  requires transitive org.junit.jupiter.api;
  requires static org.jspecify;

  exports dev.heapsmith.testkit;

  opens dev.heapsmith.testkit;
}
