package dev.heapsmith.core.monitor;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The thread and stack of a call to the heap. The frames are named only when they are reported. */
public record CallSite(String thread, long threadId, @Nullable Throwable captured, long depth) {
  public static CallSite capture(long depth) {
    Thread thread = Thread.currentThread();
    return new CallSite(
        thread.getName(), thread.threadId(), depth == 0 ? null : new Throwable(), depth);
  }

  /** Returns the stack from the caller's own frame outwards. */
  public List<StackTraceElement> stack() {
    return captured == null ? List.of() : Stacks.ofCaller(captured, depth);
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
