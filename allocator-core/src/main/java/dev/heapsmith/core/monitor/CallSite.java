package dev.heapsmith.core.monitor;

import java.util.List;
import java.util.stream.Collectors;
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

  /** Returns lines such as "freed by thread main", each starting with a line break. */
  public String describe(String verb) {
    return "\n  "
        + verb
        + " by thread \""
        + (thread.isEmpty() ? "#" + threadId : thread)
        + "\""
        + format(stack());
  }

  public static String format(List<StackTraceElement> stack) {
    return stack.stream().map(frame -> "\n    at " + frame).collect(Collectors.joining());
  }
}
