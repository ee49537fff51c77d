package dev.heapsmith.core.monitor;

import com.google.common.reflect.Reflection;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.core.jmx.HeapMXBean;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.function.IntFunction;
import javax.management.InstanceAlreadyExistsException;
import javax.management.JMException;
import javax.management.ObjectName;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Registers a heap's MXBeans. Nothing loads this class unless the runtime has JMX. */
public final class HeapBeans {
  private static final Logger log = LoggerFactory.getLogger(HeapBeans.class);

  private HeapBeans() {}

  /** Shows a heap to JMX, and returns what undoes that. */
  public static Runnable register(Heap heap) {
    String name = heap.config().name();
    ObjectName own =
        register(
            instance ->
                "dev.heapsmith:type=Heap,name="
                    + quoted(name)
                    + (instance == 1 ? "" : ",instance=" + instance),
            heap,
            HeapMXBean.class);
    // The JDK finds no pool whose name has a third key.
    ObjectName pool =
        register(
            instance ->
                "java.nio:type=BufferPool,name="
                    + quoted("heapsmith-" + name + (instance == 1 ? "" : "-" + instance)),
            heap,
            BufferPoolMXBean.class);
    return () -> List.of(own, pool).forEach(HeapBeans::unregister);
  }

  private static String quoted(String name) {
    return name.matches("[\\w-]+") ? name : ObjectName.quote(name);
  }

  private static ObjectName register(IntFunction<String> nameOfInstance, Heap heap, Class<?> type) {
    for (int instance = 1; ; instance++) {
      String base = nameOfInstance.apply(instance);
      try {
        ObjectName candidate = new ObjectName(base);
        Object bean = Reflection.newProxy(type, new HeapBean(heap, candidate));
        ManagementFactory.getPlatformMBeanServer().registerMBean(bean, candidate);
        return candidate;
      } catch (InstanceAlreadyExistsException e) {
        log.debug("{} is taken by another heap of that name", base, e);
      } catch (JMException e) {
        throw new HeapConfigException("cannot register " + base + " with JMX: " + e, e);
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
