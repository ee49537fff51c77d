/** Heapsmith's interfaces, configuration and discovery. */
module dev.heapsmith.api {
  requires static jdk.management;
  requires static org.jspecify;
  requires org.slf4j;

  exports dev.heapsmith;
  exports dev.heapsmith.spi;

  uses dev.heapsmith.spi.HeapProvider;
  uses dev.heapsmith.spi.HeapDecorator;
}
