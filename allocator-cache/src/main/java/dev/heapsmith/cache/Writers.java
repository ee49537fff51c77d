package dev.heapsmith.cache;

import dev.heapsmith.core.sync.Turn;
import dev.heapsmith.core.sync.Waiting;
import dev.heapsmith.handles.store.Store;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A shared and exclusive lock for writers. Puts run {@linkplain #together side by side}. A thread
 * that clears room runs {@linkplain #alone alone}, so that no other put takes that room. Reads and
 * removals need neither.
 *
 * <p>A put holds one of the lock's stripes from before it allocates its block until that is in the
 * index. So while no stripe is held, a block that is neither in the index nor pinned has leaked.
 * The JDK's locks are released by a call, which a stack overflow can prevent; a stripe is released
 * by a store to a field.
 */
@SuppressWarnings("NonAtomicVolatileUpdate") // Only a stripe's holder changes it while it is taken.
final class Writers {
  /** What {@link #stamp} returns while another thread has a stripe. */
  static final long BUSY = -1;

  private static final int STRIPES = 128;

  @SuppressWarnings("UnusedVariable") // The padding.
  private static final class Stripe {
    static final VarHandle USES =
        ConstantBootstraps.fieldVarHandle(
            MethodHandles.lookup(), "uses", VarHandle.class, Stripe.class, long.class);

    /** Odd while it is taken. */
    volatile long uses;

    private long pad0, pad1, pad2, pad3, pad4, pad5;
  }

  private final Stripe[] stripes =
      Stream.generate(Stripe::new).limit(STRIPES).toArray(Stripe[]::new);
  private final Store store;
  private final Turn turn;

  /** The stripe of the thread that is to be alone, or null. */
  private volatile @Nullable Stripe sole;

  Writers(Store store) {
    this.store = store;
    turn = new Turn(store::hasUsersSource);
  }

  /** Runs a put beside others, and returns what it does. It waits while a thread is alone. */
  <T> T together(Supplier<T> put) {
    @Nullable Stripe[] stripe = {null};
    try {
      stripe[0] = sole == null ? takeStripe() : null;
      if (stripe[0] != null && sole != null) {
        stripe[0].uses++;
        stripe[0] = null;
      }
      if (stripe[0] == null) {
        turn.run(() -> stripe[0] = takeStripe());
      }
      return put.get();
    } finally {
      if (stripe[0] != null) {
        stripe[0].uses++;
      }
    }
  }

  /** Runs work once the puts under way have ended, and lets no other begin meanwhile. */
  void alone(Runnable work) {
    turn.run(
        () -> {
          Stripe own = takeStripe();
          try {
            sole = own;
            awaitOthers();
            work.run();
          } finally {
            sole = null;
            own.uses++;
          }
        });
  }

  /** Runs work while no thread is alone. */
  void inTurn(Runnable work) {
    turn.run(work);
  }

  boolean isCallersTurn() {
    return turn.isCallers();
  }

  private Stripe takeStripe() {
    for (int tried = 0, first = (int) Thread.currentThread().threadId(); ; tried++) {
      Stripe stripe = stripes[(first + tried) & (STRIPES - 1)];
      long uses = stripe.uses;
      if ((uses & 1) == 0 && Stripe.USES.compareAndSet(stripe, uses, uses + 1)) {
        return stripe;
      }
      Waiting.pause(tried / STRIPES);
    }
  }

  /** As in a {@link Turn}, the wait is bounded if a put may be inside a user's source. */
  private void awaitOthers() {
    long start = System.nanoTime();
    for (Stripe stripe : stripes) {
      long uses = stripe.uses;
      for (int round = 0; (uses & 1) != 0 && stripe.uses == uses && stripe != sole; round++) {
        if (store.hasUsersSource() && System.nanoTime() - start > Turn.PATIENCE_NANOS) {
          return;
        }
        Waiting.pause(round);
      }
    }
  }

  /**
   * Returns a number that changes whenever another thread takes a stripe, or {@link #BUSY}. It
   * tells the caller of {@link #alone} whether it really is.
   */
  long stamp() {
    long sum = 0;
    int taken = 0;
    for (Stripe stripe : stripes) {
      long uses = stripe.uses;
      sum += uses;
      taken += (int) uses & 1;
    }
    return taken == 1 ? sum : BUSY;
  }
}
