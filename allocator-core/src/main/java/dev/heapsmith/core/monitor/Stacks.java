package dev.heapsmith.core.monitor;

import dev.heapsmith.Heap;
import java.lang.foreign.Arena;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import java.util.List;

/**
 * Stacks as users want them. A {@link Throwable} captures one cheaply, and names it only when
 * asked.
 */
public final class Stacks {
  private static final List<String> OURS =
      List.of(
          "dev.heapsmith.core.",
          "dev.heapsmith.pool.",
          "dev.heapsmith.debug.",
          "dev.heapsmith.cache.",
          "dev.heapsmith.handles.");

  private Stacks() {}

  /** Returns a stack from the frame that called the heap outwards. */
  public static List<StackTraceElement> ofCaller(Throwable captured, long maxFrames) {
    StackTraceElement[] frames = captured.getStackTrace();
    int first = 0;
    while (first < frames.length && isOurs(frames[first].getClassName())) {
      first++;
    }
    return List.of(
        Arrays.copyOfRange(frames, first, (int) Math.min(frames.length, first + maxFrames)));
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
}
