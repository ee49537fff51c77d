package dev.heapsmith.spi;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import java.util.List;
import java.util.ServiceLoader;

/**
 * A strategy, found through {@link ServiceLoader}. Its jar lists it in {@code
 * META-INF/services/dev.heapsmith.spi.HeapProvider}, and in a {@code provides} clause if it is a
 * module.
 */
public interface HeapProvider {
  /** Returns the {@code type} that selects this strategy, in lower case. */
  String name();

  /** Returns one line for listings. */
  default String description() {
    return "";
  }

  /** Returns the claim to be the default. The highest wins; 0 is never chosen unasked. */
  default int priority() {
    return 0;
  }

  /** Returns the keys that this strategy takes beside those of every heap. */
  default List<Option<?>> options() {
    return List.of();
  }

  /** Creates a heap. {@link Heaps#create} calls this with a configuration that it has checked. */
  Heap create(HeapConfig config);
}
