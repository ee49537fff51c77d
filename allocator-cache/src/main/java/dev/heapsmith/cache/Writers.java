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
 * Lets puts run side by side, or one thread alone, which then has all the room that it makes. Reads
 * and removals go on either way.
 *
 * <p>A put has a seat from before it takes its block until that is in the index. It leaves by a
 * store to a field, which no {@link Error} can prevent. So while no seat is taken, a block that is
 * neither in the index nor pinned has leaked.
 */
@SuppressWarnings("NonAtomicVolatileUpdate") // Only a seat's holder changes it while it is taken.
final class Writers {
  /** What {@link #stamp} returns while another thread has a seat. */
  static final long BUSY = -1;

  private static final int SEATS = 128;

  @SuppressWarnings("UnusedVariable") // The padding.
  private static final class Seat {
    static final VarHandle USES =
        ConstantBootstraps.fieldVarHandle(
            MethodHandles.lookup(), "uses", VarHandle.class, Seat.class, long.class);

    /** Odd while it is taken. */
    volatile long uses;

    private long pad0, pad1, pad2, pad3, pad4, pad5;
  }

  private final Seat[] seats = Stream.generate(Seat::new).limit(SEATS).toArray(Seat[]::new);
  private final Store store;
  private final Turn turn;

  /** The seat of the thread that is to be alone, or null. */
  private volatile @Nullable Seat sole;

  Writers(Store store) {
    this.store = store;
    turn = new Turn(store::hasUsersSource);
  }

  /** Runs a put beside others, and returns what it does. It waits while a thread is alone. */
  <T> T together(Supplier<T> put) {
    @Nullable Seat[] seat = {null};
    try {
      seat[0] = sole == null ? takeSeat() : null;
      if (seat[0] != null && sole != null) {
        seat[0].uses++;
        seat[0] = null;
      }
      if (seat[0] == null) {
        turn.run(() -> seat[0] = takeSeat());
      }
      return put.get();
    } finally {
      if (seat[0] != null) {
        seat[0].uses++;
      }
    }
  }

  /** Runs work once the puts under way have ended, and lets no other begin meanwhile. */
  void alone(Runnable work) {
    turn.run(
        () -> {
          Seat own = takeSeat();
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

  private Seat takeSeat() {
    for (int tried = 0, first = (int) Thread.currentThread().threadId(); ; tried++) {
      Seat seat = seats[(first + tried) & (SEATS - 1)];
      long uses = seat.uses;
      if ((uses & 1) == 0 && Seat.USES.compareAndSet(seat, uses, uses + 1)) {
        return seat;
      }
      Waiting.pause(tried / SEATS);
    }
  }

  /** As in a {@link Turn}, the wait is bounded if a put may be inside a user's source. */
  private void awaitOthers() {
    long start = System.nanoTime();
    for (Seat seat : seats) {
      long uses = seat.uses;
      for (int round = 0; (uses & 1) != 0 && seat.uses == uses && seat != sole; round++) {
        if (store.hasUsersSource() && System.nanoTime() - start > Turn.PATIENCE_NANOS) {
          return;
        }
        Waiting.pause(round);
      }
    }
  }

  /**
   * Returns a number that changes whenever another thread takes a seat, or {@link #BUSY}. It tells
   * the caller of {@link #alone} whether it really is.
   */
  long stamp() {
    long sum = 0;
    int taken = 0;
    for (Seat seat : seats) {
      long uses = seat.uses;
      sum += uses;
      taken += (int) uses & 1;
    }
    return taken == 1 ? sum : BUSY;
  }
}
