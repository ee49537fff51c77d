package dev.heapsmith.core.front;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.core.Epochs;
import dev.heapsmith.core.source.Posix;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The open reads of one {@link Epochs}, and the clock that orders them against retired blocks.
 *
 * <pre>
 * reader                     writer                  whoever frees
 *   since = clock              unlink the block        horizon = clock
 *   follow links               stamp = clock++         every thread passes a full fence
 *   since = 0                                          horizon = min(horizon, each open since)
 *                                                      free the blocks with stamp &lt; horizon
 * </pre>
 *
 * <p>A reader needs no fence of its own, as with {@code membarrier} in liburcu. If the forced fence
 * comes after its store to {@code since}, the scan sees that store. If it comes before, the reader
 * sees the block unlinked.
 *
 * <p>A timer moves the clock up to the nanoseconds that have passed. So {@code since} also tells a
 * read's age, and a reader need not ask the system for the time.
 *
 * <p>A platform thread keeps one record for all its reads. Virtual threads are too many for that,
 * so each of their reads borrows a shared record, or makes a temporary one if none is at hand.
 */
public final class Readers {
  private static final int SHARED_RECORDS =
      16 * Integer.highestOneBit(Runtime.getRuntime().availableProcessors());

  /** The clock is the middle of an array, so that a write to it slows no access to other fields. */
  private static final int CLOCK = 8;

  private static final VarHandle SINCE = field("since", long.class);
  private static final VarHandle OWNER = field("owner", Thread.class);

  private record OpenRead(Thread thread, long since) {}

  private final long origin = System.nanoTime();
  private final AtomicLongArray clock = new AtomicLongArray(2 * CLOCK + 1);
  private final List<Reader> shared =
      Stream.generate(() -> new Reader(null)).limit(SHARED_RECORDS).toList();

  /** The records that are not shared, by thread id. */
  private final Map<Long, Reader> owned = new ConcurrentHashMap<>();

  /**
   * A platform thread's shortcut into {@link #owned}. Weak, as the thread may outlive the epochs.
   */
  @SuppressWarnings("ThreadLocalUsage")
  private final ThreadLocal<WeakReference<Reader>> mine =
      ThreadLocal.withInitial(() -> new WeakReference<>(ownRecordOf(Thread.currentThread())));

  /** Set while a close looks for open reads, and for good if it finds none. */
  private volatile boolean shut;

  @SuppressWarnings("UnusedVariable") // The padding, which keeps two records off one cache line.
  private final class Reader implements Epochs.Read {
    private long pad0, pad1, pad2, pad3, pad4, pad5, pad6;

    /** The clock when the outermost read began, or 0 outside a read. */
    private long since;

    private long innerReads;
    private long pad7, pad8, pad9, pad10, pad11, pad12, pad13;
    private volatile @Nullable Thread owner;

    private final boolean isShared;

    Reader(@Nullable Thread owner) {
      this.owner = owner;
      isShared = owner == null;
    }

    /** Takes the record from a thread that has ended, and returns whether it has. */
    @CanIgnoreReturnValue
    boolean dropEndedOwner() {
      Thread thread = owner;
      return thread != null
          && !thread.isAlive()
          && OWNER.compareAndSet(this, thread, (Thread) null);
    }

    @Override
    public void close() {
      Thread thread = Thread.currentThread();
      checkState(owner == thread && since != 0, "this thread has no such read open");
      if (innerReads != 0) {
        innerReads--;
      } else {
        SINCE.setRelease(this, 0L);
        if (thread.isVirtual()) {
          giveBack(thread);
        }
      }
    }

    private void giveBack(Thread thread) {
      if (!isShared) {
        owned.remove(thread.threadId());
      }
      OWNER.setRelease(this, (Thread) null);
    }
  }

  public Readers() {
    clock.set(CLOCK, 1);
  }

  private static VarHandle field(String name, Class<?> type) {
    return ConstantBootstraps.fieldVarHandle(
        MethodHandles.lookup(), name, VarHandle.class, Reader.class, type);
  }

  /** Begins a read on the calling thread. */
  public Epochs.Read enter() {
    Thread thread = Thread.currentThread();
    Reader reader = thread.isVirtual() ? borrow(thread) : requireNonNull(mine.get().get());
    if (reader.since != 0) {
      reader.innerReads++;
      return reader;
    }
    // The compiler moves no access across an opaque one. The processor may, until it is fenced.
    SINCE.setOpaque(reader, clock.get(CLOCK));
    return shut ? enterAfterClose(reader) : reader;
  }

  /** Waits for a close that is under way, which may yet be refused. */
  private synchronized Epochs.Read enterAfterClose(Reader reader) {
    if (shut) {
      reader.close();
    }
    checkOpen();
    return reader;
  }

  private Reader ownRecordOf(Thread thread) {
    return owned.computeIfAbsent(thread.threadId(), _ -> new Reader(thread));
  }

  private Reader borrow(Thread thread) {
    Reader reader = shared.get((int) thread.threadId() & (SHARED_RECORDS - 1));
    if (reader.owner == thread) {
      return reader;
    } else if (OWNER.compareAndSet(reader, (Thread) null, thread)) {
      // The former owner may have ended inside a read.
      reader.innerReads = 0;
      SINCE.setOpaque(reader, 0L);
      return reader;
    }
    return ownRecordOf(thread);
  }

  /** Returns the stamp for a block that has been unlinked. Later reads begin above it. */
  long stamp() {
    return clock.getAndIncrement(CLOCK);
  }

  /** Sets the clock, and drops the records of threads that have ended. */
  void tick() {
    clock.accumulateAndGet(CLOCK, System.nanoTime() - origin, Math::max);
    shared.forEach(Reader::dropEndedOwner);
    owned.values().removeIf(Reader::dropEndedOwner);
  }

  /**
   * Returns the oldest read among the live threads that pass a test. Without a fence, it may miss a
   * new one.
   */
  private Optional<OpenRead> oldestOf(Predicate<Thread> threads) {
    OpenRead oldest = null;
    for (Reader reader : Iterables.concat(shared, owned.values())) {
      long since = (long) SINCE.getAcquire(reader);
      if (since != 0 && (oldest == null || since < oldest.since)) {
        Thread thread = reader.owner;
        if (thread != null && thread.isAlive() && threads.test(thread)) {
          oldest = new OpenRead(thread, since);
        }
      }
    }
    return Optional.ofNullable(oldest);
  }

  private long horizonOf(long now, Predicate<Thread> threads) {
    return Math.min(now, oldestOf(threads).map(OpenRead::since).orElse(now));
  }

  /**
   * Returns a stamp below which no read can reach a block. If a read plainly holds back even the
   * oldest block, it returns 0 and saves the cost of the fence.
   */
  long horizon(long oldestStamp) {
    long now = clock.get(CLOCK);
    if (horizonOf(now, _ -> true) <= oldestStamp) {
      return 0;
    }
    Posix.fenceAllThreads();
    return horizonOf(now, _ -> true);
  }

  /** Returns the highest horizon that the caller can wait for: its own read will not end. */
  long horizonOfCaller() {
    return horizonOf(clock.get(CLOCK), thread -> thread == Thread.currentThread());
  }

  /** See {@link Epochs#oldestReadAge}. */
  public Duration oldestAge() {
    return oldestOf(_ -> true).map(this::ageOf).orElse(Duration.ZERO);
  }

  private Duration ageOf(OpenRead read) {
    return Duration.ofNanos(Math.max(1, System.nanoTime() - origin - read.since));
  }

  Optional<String> describeOldest() {
    return oldestOf(_ -> true)
        .map(
            read ->
                "%s%s has been reading for %s ms"
                    .formatted(
                        read.thread,
                        read.thread == Thread.currentThread() ? ", the calling thread," : "",
                        ageOf(read).toMillis()));
  }

  void checkOpen() {
    if (shut) {
      synchronized (this) {
        checkState(!shut, "the epochs are closed");
      }
    }
  }

  /** Lets no more reads begin, or throws if one is open. */
  synchronized void shut() {
    if (!shut) {
      boolean isIdle = false;
      shut = true;
      try {
        Posix.fenceAllThreads();
        Optional<String> read = describeOldest();
        isIdle = read.isEmpty();
        checkState(isIdle, "the epochs cannot close: %s", read.orElse(""));
      } finally {
        shut = isIdle;
      }
    }
  }
}
