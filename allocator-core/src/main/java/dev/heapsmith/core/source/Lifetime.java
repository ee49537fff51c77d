package dev.heapsmith.core.source;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * The scope of a heap's segments, which ends when the heap closes.
 *
 * <p>A nested heap's segments must also stop working when its parent closes, but a segment has only
 * one scope. So they get a {@linkplain #newDependent dependent} lifetime, which ends with either.
 */
@SuppressWarnings("restricted")
public final class Lifetime {
  private final Arena arena = Arena.ofShared();
  private final MemorySegment everything = Posix.EVERYTHING.reinterpret(arena, null);

  @GuardedBy("this")
  private final List<Lifetime> dependents = new ArrayList<>();

  Lifetime() {}

  /** Returns every address, in this scope. */
  public MemorySegment everything() {
    return everything;
  }

  public boolean isAlive() {
    return arena.scope().isAlive();
  }

  /** Tells whether a segment has this scope. */
  public boolean governs(MemorySegment memory) {
    return memory.scope().equals(arena.scope());
  }

  /** Returns a lifetime that ends no later than this one. */
  public synchronized Lifetime newDependent() {
    Lifetime dependent = new Lifetime();
    dependents.removeIf(other -> !other.isAlive());
    dependents.add(dependent);
    if (!isAlive()) {
      dependent.tryToEnd();
    }
    return dependent;
  }

  /** Ends the scope, and with it every segment. Returns false while I/O holds one. */
  public synchronized boolean tryToEnd() {
    try {
      if (dependents.stream().allMatch(Lifetime::tryToEnd) && isAlive()) {
        arena.close();
      }
      return !isAlive();
    } catch (IllegalStateException heldByIo) {
      return false;
    }
  }
}
