package dev.heapsmith.core.monitor;

import dev.heapsmith.Heap;
import java.lang.foreign.Arena;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The thread and stack of a call to the heap. A {@link Throwable} captures the stack cheaply, and
 * names its frames only when they are reported.
 */
public record CallSite(String thread, long threadId, @Nullable Throwable captured, long depth) {
  private static final List<String> OURS =
      List.of(
          "dev.heapsmith.core.",
          "dev.heapsmith.pool.",
          "dev.heapsmith.debug.",
          "dev.heapsmith.cache.",
          "dev.heapsmith.handles.");

  public static CallSite capture(long depth) {
    Thread thread = Thread.currentThread();
    return new CallSite(
        thread.getName(), thread.threadId(), depth == 0 ? null : new Throwable(), depth);
  }

  /** Returns the stack from the caller's own frame outwards. */
  public List<StackTraceElement> stack() {
    StackTraceElement[] frames =
        captured == null ? new StackTraceElement[0] : captured.getStackTrace();
    int first = 0;
    while (first < frames.length && isOurs(frames[first].getClassName())) {
      first++;
    }
    return List.of(Arrays.copyOfRange(frames, first, (int) Math.min(frames.length, first + depth)));
  }

  private static boolean isOurs(String name) {
    for (String prefix : OURS) {
      if (name.startsWith(prefix)) {
        return true;
      }
    }
    return name.equals(Heap.class.getName())
        || name.equals(SegmentAllocator.class.getName())
        || name.equals(Arena.class.getName());
  }

  /**
   * Returns lines such as "freed by thread main", each starting with a line break. It uses no
   * lambda and no {@code +}: the JDK links those at their first use, which is a rare error here,
   * and one that fails to link on a full stack stays broken.
   */
  public String describe(String verb) {
    StringBuilder text = new StringBuilder("\n  ").append(verb).append(" by thread \"");
    if (thread.isEmpty()) {
      text.append('#').append(threadId);
    }
    return text.append(thread).append('"').append(format(stack())).toString();
  }

  public static String format(List<StackTraceElement> stack) {
    StringBuilder text = new StringBuilder();
    for (StackTraceElement frame : stack) {
      text.append("\n    at ").append(frame);
    }
    return text.toString();
  }
}
