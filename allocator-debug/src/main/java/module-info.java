/** Guard bytes, quarantine, leak reports and trace recording, over any heap. */
module dev.heapsmith.debug {
  requires transitive dev.heapsmith.core;
  requires static org.jspecify;
  requires com.google.common;
  requires org.slf4j;

  exports dev.heapsmith.debug;

  provides dev.heapsmith.spi.HeapProvider with
      dev.heapsmith.debug.DebugProvider;
  provides dev.heapsmith.spi.HeapDecorator with
      dev.heapsmith.debug.DebugDecorator,
      dev.heapsmith.debug.RecordDecorator;
}
