package dev.heapsmith.spi;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import java.util.List;
import java.util.function.Function;

/** Wraps a heap of any strategy when its option is set. Found like a {@link HeapProvider}. */
public interface HeapDecorator {
  /** Returns the key of the option that turns this on: with any value but its default. */
  String name();

  /** Returns that option, and those that tune it. None can change on a live heap. */
  List<Option<?>> options();

  /** Returns the place among other decorators: the highest is outermost. */
  default int order() {
    return 0;
  }

  /**
   * Creates the wrapped heap.
   *
   * @implSpec The result's {@link Heap#config} is {@code config}, and it is the heap that the error
   *     handler sees.
   * @param inner creates the heap inside, from {@code config} or a rewritten copy
   */
  Heap decorate(HeapConfig config, Function<HeapConfig, Heap> inner);
}
