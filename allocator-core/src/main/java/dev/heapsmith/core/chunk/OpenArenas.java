package dev.heapsmith.core.chunk;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.core.source.Posix;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Counts a heap's open arenas. A platform thread counts its confined ones with plain stores, so
 * {@link #any} has every thread pass a fence first.
 */
final class OpenArenas {
  /** The places for threads' own counts. As many follow for the counts that threads share. */
  private static final int PLACES = 32;

  /** Running it ends one arena's lease. */
  @SuppressWarnings("UnusedVariable") // The padding.
  static final class Count implements Runnable {
    private static final VarHandle OPEN =
        ConstantBootstraps.fieldVarHandle(
            MethodHandles.lookup(), "open", VarHandle.class, Count.class, long.class);

    private final @Nullable Thread owner;
    private long pad0, pad1, pad2, pad3, pad4, pad5, pad6;
    private long open;
    private long pad7, pad8, pad9, pad10, pad11, pad12, pad13;

    Count(@Nullable Thread owner) {
      this.owner = owner;
    }

    void add(long arenas) {
      if (owner != null) {
        OPEN.setRelease(this, open + arenas);
      } else {
        OPEN.getAndAdd(this, arenas);
      }
    }

    boolean isZero() {
      return (long) OPEN.getVolatile(this) == 0;
    }

    boolean isAbandoned() {
      return owner != null && !owner.isAlive() && isZero();
    }

    @Override
    public void run() {
      add(-1);
    }
  }

  /** It changes under the lock. */
  private final @Nullable Count[] counts = new Count[2 * PLACES];

  /** Returns the count for an arena that the calling thread is opening. */
  Count countFor(boolean shared) {
    Thread thread = Thread.currentThread();
    int place = (int) thread.threadId() & (PLACES - 1);
    if (!shared && !thread.isVirtual()) {
      Count count = counts[place];
      if ((count != null && count.owner == thread)
          || ((count == null || count.isAbandoned()) && install(place, count, thread))) {
        return requireNonNull(counts[place]);
      }
    }
    if (counts[PLACES + place] == null) {
      install(PLACES + place, null, null);
    }
    return requireNonNull(counts[PLACES + place]);
  }

  @CanIgnoreReturnValue
  private synchronized boolean install(int place, @Nullable Count former, @Nullable Thread owner) {
    boolean isVacant = counts[place] == former;
    if (isVacant) {
      counts[place] = new Count(owner);
    }
    return isVacant;
  }

  /** Tells whether an arena is open. One that this misses sees what the caller stored before. */
  synchronized boolean any() {
    List<Count> all = Arrays.stream(counts).filter(Objects::nonNull).toList();
    if (!all.isEmpty()) {
      Posix.fenceAllThreads();
    }
    return !all.stream().allMatch(Count::isZero);
  }
}
