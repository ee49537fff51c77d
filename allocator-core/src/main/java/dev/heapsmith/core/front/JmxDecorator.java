package dev.heapsmith.core.front;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.core.DecoratingHeap;
import dev.heapsmith.core.jmx.HeapMXBean;
import dev.heapsmith.core.monitor.HeapBeans;
import dev.heapsmith.spi.HeapDecorator;
import dev.heapsmith.spi.Option;
import java.util.List;
import java.util.ServiceLoader;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Registers a {@link HeapMXBean} for a heap's life. It wraps nothing, so calls cost no more. */
public final class JmxDecorator implements HeapDecorator {

  /** For {@link ServiceLoader}. */
  public JmxDecorator() {}

  @Override
  public String name() {
    return "jmx";
  }

  @Override
  public List<Option<?>> options() {
    return List.of(Option.flag(name(), false, "show the statistics as an MXBean"));
  }

  @Override
  public int order() {
    return Integer.MAX_VALUE;
  }

  @Override
  public Heap decorate(HeapConfig config, Function<HeapConfig, Heap> inner) {
    if (ModuleLayer.boot().findModule("java.management").isEmpty()) {
      throw new HeapConfigException(
          "jmx=true needs the module java.management, which this runtime lacks");
    }
    Heap made = inner.apply(config);
    Front heap =
        made instanceof Front front
            ? front
            : new DecoratingHeap(config, _ -> made, UnaryOperator.identity()) {};
    if (heap != made) {
      // This makes the inner heap throw, so that the handler is asked once.
      heap.reconfigure(_ -> {});
    }
    try {
      heap.whenClosed(HeapBeans.register(heap));
      return heap;
    } catch (HeapConfigException e) {
      heap.close();
      throw e;
    }
  }
}
