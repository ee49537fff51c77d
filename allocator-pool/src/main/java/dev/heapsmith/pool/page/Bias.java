package dev.heapsmith.pool.page;

import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.sync.Waiting;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Lets a cache's owner use it with plain stores, and still lets any other thread shut the owner
 * out. That is how memory comes back from a thread that has gone to sleep on it.
 *
 * <pre>
 * owner                          any other thread
 *   inside = true                  biased = the stand-in
 *   work on biased                 every thread passes a full fence
 *   inside = false                 wait until !inside
 * </pre>
 *
 * <p>This is Dekker's protocol with both fences on the rare side. An owner that was fenced before
 * its store reads {@code biased} afterwards, and sees the stand-in; one that was fenced after it
 * has shown {@code inside}.
 */
@SuppressWarnings("UnusedVariable") // The padding.
abstract class Bias {
  static final VarHandle INSIDE = field("inside", long.class);
  static final VarHandle BIASED = field("biased", long[].class);

  // The collector may pack two threads' caches side by side. Fields of one size keep their order.
  private long pad0, pad1, pad2, pad3, pad4, pad5, pad6;
  volatile long inside;
  // Other threads read the owner at each of their calls.
  private long pad7, pad8, pad9, pad10, pad11, pad12, pad13;

  /** The carrier of virtual threads that owns this, as the system knows it; or 0. */
  final long carrier;

  /** The platform thread that owns this; or null. It changes under the cache's lock. */
  @Nullable Thread owner;

  /**
   * What the owner's fast paths work on, while they may; and else a stand-in on which they all
   * fail. So they need no flag.
   */
  volatile long[] biased = Stacks.NONE;

  Bias(long carrier) {
    this.carrier = carrier;
  }

  private static VarHandle field(String name, Class<?> type) {
    return ConstantBootstraps.fieldVarHandle(
        MethodHandles.lookup(), name, VarHandle.class, Bias.class, type);
  }

  /** Tells whether a platform thread owned this, and has ended. */
  final boolean isAbandoned() {
    Thread thread = owner;
    return thread != null && !thread.isAlive();
  }

  /** Tells whether the calling thread is the owner, or runs on it. */
  final boolean isOwnedByCaller() {
    return carrier == 0 ? owner == Thread.currentThread() : carrier == Posix.currentCarrier();
  }

  /**
   * Shuts the owners out of their fast paths, with one fence at most, until they restore the bias.
   */
  static void revoke(List<? extends Bias> biases) {
    boolean needsFence = false;
    for (Bias bias : biases) {
      needsFence |= bias.drop();
    }
    if (needsFence) {
      Posix.fenceAllThreads();
    }
    biases.forEach(Bias::awaitOutside);
  }

  /** Returns whether an owner on another thread may not have seen it yet. */
  final synchronized boolean drop() {
    biased = Stacks.NONE;
    return carrier != 0 || (owner != null && owner != Thread.currentThread() && owner.isAlive());
  }

  final void awaitOutside() {
    for (int round = 0; inside != 0; round++) {
      Waiting.pause(round);
    }
  }
}
