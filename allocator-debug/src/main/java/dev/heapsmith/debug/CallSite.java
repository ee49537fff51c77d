package dev.heapsmith.debug;

import dev.heapsmith.core.OutOfLine;
import java.lang.foreign.SegmentAllocator;
import java.util.List;
import java.util.stream.Collectors;

/** The thread and stack of a call to the heap, from the caller's own frame outwards. */
record CallSite(String thread, List<StackWalker.StackFrame> frames) {
  private static final StackWalker WALKER =
      StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

  static CallSite capture(long depth) {
    Thread thread = Thread.currentThread();
    return new CallSite(
        thread.getName().isEmpty() ? "#" + thread.threadId() : thread.getName(),
        depth == 0
            ? List.of()
            : WALKER.walk(stack -> stack.dropWhile(CallSite::isOurs).limit(depth).toList()));
  }

  private static boolean isOurs(StackWalker.StackFrame frame) {
    Class<?> host = frame.getDeclaringClass().getNestHost();
    return host == CallSite.class
        || SegmentAllocator.class.isAssignableFrom(host)
        || host == OutOfLine.class
        || host.getName().equals("dev.heapsmith.core.FailureLoop")
        || host.getName().equals("dev.heapsmith.pool.ObjectPool");
  }

  List<StackTraceElement> stack() {
    return frames.stream().map(StackWalker.StackFrame::toStackTraceElement).toList();
  }

  /** Returns lines such as "freed by thread main", each starting with a line break. */
  String describe(String verb) {
    return "\n  " + verb + " by thread \"" + thread + "\"" + format(stack());
  }

  static String format(List<StackTraceElement> stack) {
    return stack.stream().map(frame -> "\n    at " + frame).collect(Collectors.joining());
  }
}
