package dev.heapsmith.core;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.spi.HeapDecorator;
import dev.heapsmith.spi.Option;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.ServiceLoader;
import java.util.function.Function;
import javax.management.InstanceAlreadyExistsException;
import javax.management.JMException;
import javax.management.ObjectName;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Registers a {@link HeapMXBean} for a heap's life. It wraps nothing, so calls cost no more. */
public final class JmxDecorator implements HeapDecorator {
  private static final Logger log = LoggerFactory.getLogger(JmxDecorator.class);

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
    Heap made = inner.apply(config);
    AbstractHeap heap =
        made instanceof AbstractHeap ours ? ours : DecoratingHeap.adapt(config, made);
    try {
      ObjectName name = register(heap);
      heap.whenClosed(() -> unregister(name));
      return heap;
    } catch (JMException e) {
      heap.close();
      throw new HeapConfigException("cannot register " + heap + " with JMX: " + e, e);
    }
  }

  private static ObjectName register(Heap heap) throws JMException {
    String name = heap.config().name();
    String base =
        "dev.heapsmith:type=Heap,name=" + (name.matches("[\\w-]+") ? name : ObjectName.quote(name));
    for (int instance = 1; ; instance++) {
      ObjectName candidate = new ObjectName(instance == 1 ? base : base + ",instance=" + instance);
      try {
        ManagementFactory.getPlatformMBeanServer().registerMBean(new HeapBean(heap), candidate);
        return candidate;
      } catch (InstanceAlreadyExistsException e) {
        log.debug("{} is taken by another heap of that name", candidate, e);
      }
    }
  }

  private static void unregister(ObjectName name) {
    try {
      ManagementFactory.getPlatformMBeanServer().unregisterMBean(name);
    } catch (JMException e) {
      log.debug("{} was unregistered by someone else", name, e);
    }
  }
}
