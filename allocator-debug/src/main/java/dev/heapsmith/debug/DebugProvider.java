package dev.heapsmith.debug;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.spi.HeapProvider;
import java.util.ServiceLoader;

/** Makes {@code debug} a type: the default one, with {@code debug=true}. */
public final class DebugProvider implements HeapProvider {
  /** For {@link ServiceLoader}. */
  public DebugProvider() {}

  @Override
  public String name() {
    return DebugDecorator.ENABLED.key();
  }

  @Override
  public String description() {
    return "the default type with debug=true";
  }

  @Override
  public Heap create(HeapConfig config) {
    return Heaps.create(config.toBuilder().type(name()).build());
  }
}
