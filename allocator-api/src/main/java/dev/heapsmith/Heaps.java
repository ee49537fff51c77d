package dev.heapsmith;

import dev.heapsmith.spi.HeapDecorator;
import dev.heapsmith.spi.HeapProvider;
import java.util.List;

/**
 * Creates heaps. Strategies are looked up at each call, through this class's loader and the
 * thread's context loader. No error falls back on another strategy.
 */
public final class Heaps {
  private Heaps() {}

  /** Creates a new heap from {@link HeapConfig#load}. */
  public static Heap open(String name) {
    return create(HeapConfig.load(name));
  }

  /**
   * Creates a heap, which the caller closes.
   *
   * @throws HeapConfigException for an unknown type or key, or a bad or missing value
   */
  public static Heap create(HeapConfig config) {
    return Catalog.discover().create(config);
  }

  /**
   * Returns the strategies found, by falling priority. A broken one is logged and left out.
   *
   * @throws HeapConfigException if two have the same name
   */
  public static List<HeapProvider> providers() {
    return Catalog.discover().providers();
  }

  /** Returns the decorators found, innermost first. */
  public static List<HeapDecorator> decorators() {
    return Catalog.discover().decorators();
  }
}
