package dev.heapsmith.slab;

import dev.heapsmith.core.SpinLock;
import java.lang.foreign.Arena;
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
 * owner                          revoker, holding the real lock
 *   inside = true                  biased = false
 *   if (biased) { ... }            every thread passes a full fence
 *   inside = false                 wait until !inside
 * </pre>
 *
 * <p>This is Dekker's protocol with both fences on the rare side. Closing a shared arena is the
 * fence: to keep its own promise, the JVM brings every thread to a safepoint poll and synchronises
 * with it there. An owner that polled before its store reads {@code biased} afterwards, and sees
 * false; one that polled after it has shown {@code inside}.
 *
 * <p>A revoked lock stays an ordinary one until its owner has used it undisturbed for a while. So a
 * heap that lives at its limit does not stop the world at each call.
 */
@SuppressWarnings("UnusedVariable") // The padding.
class BiasedLock {
  private static final int ENTRIES_TO_REBIAS = 256;
  private static final VarHandle INSIDE =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(), "inside", VarHandle.class, BiasedLock.class, long.class);

  // The collector may pack two threads' locks side by side. Fields of one size keep their order.
  private long pad0, pad1, pad2, pad3, pad4, pad5, pad6;
  private long inside;

  /**
   * Who may use the bias; null if nobody ever does. A racy read shows a thread only its own write.
   */
  @Nullable Thread owner;

  private volatile boolean biased;

  // Guarded by the real lock. With neither biased nor revoked, the owner has been asked to check
  // in.
  private final SpinLock lock = new SpinLock();
  private boolean revoked = true;
  private int entries;

  /** Enters, for the owner alone. Returns false if it must take the real lock instead. */
  final boolean enterBiased() {
    INSIDE.setOpaque(this, 1L);
    if (biased) {
      return true;
    }
    // Not exitBiased: so rare a call is not inlined, and would spill the fast path's registers.
    INSIDE.setRelease(this, 0L);
    return false;
  }

  final void exitBiased() {
    INSIDE.setRelease(this, 0L);
  }

  /** Takes the real lock, which shuts the owner out only once the bias is revoked. */
  final void lock() {
    lock.lock();
  }

  /** Takes the real lock of a cache that belongs to no thread, if it is free. */
  final boolean tryLockStripe() {
    return owner == null && lock.tryLock();
  }

  final void unlock() {
    lock.unlock();
  }

  // The rest need the real lock.

  final boolean isRevoked() {
    return revoked;
  }

  final boolean isAskedToCheckIn() {
    return !biased && !revoked;
  }

  /** Sends the owner's next call through the real lock, at no cost to other threads. */
  final void askToCheckIn() {
    biased = false;
  }

  /** Lets the caller, who is the owner, have the bias back at its next call. */
  final void unrevoke() {
    revoked = false;
  }

  /** Notes an entry through the real lock, and restores the bias if it is time. */
  final void checkIn() {
    entries = Math.min(entries + 1, ENTRIES_TO_REBIAS);
    if (owner != null && (!revoked || entries == ENTRIES_TO_REBIAS)) {
      revoked = false;
      biased = true;
    }
  }

  /** Tells whether anyone has entered since the last time that this was asked. */
  final boolean wasEntered() {
    boolean entered = entries > 0;
    entries = 0;
    return entered;
  }

  /** Shuts the owners out of locks whose real locks the caller holds, with one fence at most. */
  static void revoke(List<? extends BiasedLock> locks) {
    boolean needsFence = false;
    for (BiasedLock lock : locks) {
      lock.biased = false;
      Thread owner = lock.owner;
      needsFence |=
          !lock.revoked && owner != null && owner != Thread.currentThread() && owner.isAlive();
    }
    if (needsFence) {
      Arena.ofShared().close();
    }
    for (BiasedLock lock : locks) {
      for (int round = 0; !lock.revoked && (long) INSIDE.getAcquire(lock) != 0; round++) {
        SpinLock.backOff(round);
      }
      lock.revoked = true;
      lock.entries = 0;
    }
  }
}
