package dev.heapsmith.tests;

import java.lang.management.ManagementFactory;
import java.lang.management.MonitorInfo;
import java.lang.management.ThreadInfo;
import java.util.List;
import java.util.stream.Stream;

/** Shows the monitors that a thread holds. */
public final class Monitors {
  private Monitors() {}

  /** Returns the classes of the objects on which the calling thread is synchronized. */
  public static List<String> held() {
    long[] self = {Thread.currentThread().threadId()};
    ThreadInfo thread = ManagementFactory.getThreadMXBean().getThreadInfo(self, true, false)[0];
    return Stream.of(thread.getLockedMonitors()).map(MonitorInfo::getClassName).toList();
  }
}
