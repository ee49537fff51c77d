package dev.heapsmith.pool.page;

import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.sync.Backoff;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A lock that one thread enters with plain stores, and that any other can still take from it. That
 * is how memory comes back from a thread that has gone to sleep on it.
 *
 * <pre>
 * owner                          any other thread
 *   inside = true                  biased = the stand-in
 *   work on biased                 every thread passes a full fence
 *   inside = false                 take the real lock; wait until !inside
 * </pre>
 *
 * <p>This is Dekker's protocol with both fences on the rare side. An owner that was fenced before
 * its store reads {@code biased} afterwards, and sees the stand-in; one that was fenced after it
 * has shown {@code inside}.
 *
 * <p>Whatever is thrown inside, the lock is left by stores to fields, which cannot overflow the
 * stack, and is marked as damaged.
 */
@SuppressWarnings("UnusedVariable") // The padding.
class BiasedLock {
  /** What {@link #tryLocked} returns if another thread has the lock. */
  static final long BUSY = Long.MIN_VALUE;

  static final VarHandle INSIDE = field("inside");
  private static final VarHandle HELD = field("held");

  /** Work under the real lock. It captures nothing, and so is no garbage. */
  interface Section<T> {
    long run(T target, long argument);
  }

  // The collector may pack two threads' locks side by side. Fields of one size keep their order.
  private long pad0, pad1, pad2, pad3, pad4, pad5, pad6;
  volatile long inside;
  private volatile long held;
  // Other threads read the owner at each of their calls.
  private long pad7, pad8, pad9, pad10, pad11, pad12, pad13;

  /** Who may use the bias; null if nobody ever does. It changes under the real lock. */
  @Nullable Thread owner;

  /**
   * What the owner's fast paths work on, while the lock is biased; and else a stand-in on which
   * they all fail. So they need no flag.
   */
  volatile long[] biased;

  final long[] standIn;

  /** Whether what the lock guards must be repaired before it is used. */
  volatile boolean damaged;

  BiasedLock(long[] standIn) {
    this.standIn = standIn;
    biased = standIn;
  }

  private static VarHandle field(String name) {
    return ConstantBootstraps.fieldVarHandle(
        MethodHandles.lookup(), name, VarHandle.class, BiasedLock.class, long.class);
  }

  /**
   * Runs a section under the real lock, or returns {@link #BUSY}. That shuts the owner out only
   * once the bias is revoked.
   */
  final <T> long tryLocked(Section<T> section, T target, long argument) {
    if (!HELD.compareAndSet(this, 0L, 1L)) {
      return BUSY;
    }
    try {
      long result = section.run(target, argument);
      HELD.setRelease(this, 0L);
      return result;
    } catch (Throwable e) {
      damaged = true;
      biased = standIn;
      held = 0;
      throw e;
    }
  }

  /** Like {@link #tryLocked}, but waits. */
  final <T> long locked(Section<T> section, T target, long argument) {
    for (int round = 0; ; round++) {
      long result = held != 0 ? BUSY : tryLocked(section, target, argument);
      if (result != BUSY) {
        return result;
      }
      Backoff.pause(round);
    }
  }

  /** Shuts the owners out of some locks, with one fence at most, until they restore their bias. */
  static void revoke(List<? extends BiasedLock> locks) {
    long fencesNeeded = 0;
    for (BiasedLock lock : locks) {
      fencesNeeded += lock.locked(BiasedLock::unbias, lock, 0);
    }
    if (fencesNeeded > 0) {
      Posix.fenceAllThreads();
    }
    for (BiasedLock lock : locks) {
      for (int round = 0; lock.inside != 0; round++) {
        Backoff.pause(round);
      }
    }
  }

  private long unbias(long unused) {
    biased = standIn;
    return owner != null && owner != Thread.currentThread() && owner.isAlive() ? 1 : 0;
  }
}
