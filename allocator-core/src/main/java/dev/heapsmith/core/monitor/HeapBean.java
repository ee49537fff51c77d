package dev.heapsmith.core.monitor;

import com.google.common.base.CaseFormat;
import com.google.common.reflect.AbstractInvocationHandler;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.SizeClassUsage;
import dev.heapsmith.core.jmx.HeapMXBean;
import java.lang.management.BufferPoolMXBean;
import java.lang.reflect.Method;
import javax.management.ObjectName;
import org.jspecify.annotations.Nullable;

/**
 * Answers for a heap's {@link HeapMXBean}, and for its {@link BufferPoolMXBean}, which is where
 * dashboards look for memory outside the Java heap. A counter needs no code here, as its getter is
 * named after it.
 */
final class HeapBean extends AbstractInvocationHandler {
  private final Heap heap;
  private final ObjectName objectName;

  HeapBean(Heap heap, ObjectName objectName) {
    this.heap = heap;
    this.objectName = objectName;
  }

  @Override
  protected @Nullable Object handleInvocation(Object bean, Method method, @Nullable Object[] values)
      throws ReflectiveOperationException {
    return switch (method.getName()) {
      case "getObjectName" -> objectName;
      case "getName" -> "heapsmith-" + heap.config().name();
      case "getCount" -> heap.stats().liveBlocks();
      case "getTotalCapacity" -> heap.stats().usedBytes();
      case "getMemoryUsed" -> heap.stats().reservedBytes();
      // The rest are those of HeapMXBean.
      case "getType" -> heap.config().type();
      case "getMaxSize" -> heap.config().maxSize();
      case "setMaxSize" -> set("max-size", values[0]);
      case "isProfiling" -> heap.config().profileInterval() != 0;
      case "setProfiling" -> set("profile", values[0]);
      case "isFrozen" -> heap.isFrozen();
      case "trim" -> heap.trim();
      case "profileReport" -> heap.profile().toString();
      case "collapsedStacks" -> heap.profile().collapsed();
      case "sizeClassReport" -> SizeClassUsage.report(heap.sizeClasses());
      case "getCompactionNanos" -> heap.stats().compactionTime().toNanos();
      default -> counter(method.getName().substring("get".length()));
    };
  }

  private Object counter(String attribute) throws ReflectiveOperationException {
    String name = CaseFormat.UPPER_CAMEL.to(CaseFormat.LOWER_CAMEL, attribute);
    return HeapStats.class.getMethod(name).invoke(heap.stats());
  }

  @SuppressWarnings("UnusedException")
  private @Nullable Void set(String key, @Nullable Object value) {
    try {
      heap.reconfigure(config -> config.option(key, String.valueOf(value)));
      return null;
    } catch (HeapConfigException e) {
      // A remote client has none of our classes, so not even the cause can be one.
      throw new IllegalArgumentException(e.getMessage());
    }
  }
}
