package dev.heapsmith.core.chunk;

import static com.google.common.base.Preconditions.checkState;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.sync.Backoff;
import dev.heapsmith.core.sync.Headroom;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The chunks that a heap holds. This object's monitor is the heap's lock, and is never held while a
 * source or a handler is called.
 *
 * <p>An {@link Error} can end any call anywhere. The JVM then leaves the monitor, and the count of
 * open changes stays above 0. That is all it takes: whoever {@linkplain #enter enters} next derives
 * every record anew from the truth, which is the set of chunks, their ledgers and the slots' marks.
 *
 * {@snippet :
 * synchronized (chunks) {
 *   chunks.enter();       // refuse what is to be refused here
 *   chunks.begin();       // change the records
 *   chunks.end();         // not in a finally
 * }
 * }
 */
public final class Chunks {
  /** Long enough for any source that works; a bound, so that a stuck one hangs nobody else. */
  private static final long PATIENCE_NANOS = 5_000_000_000L;

  public final SourceCalls calls;
  public final Purger purger = new Purger(this);
  public final Family family = new Family(this);
  public final Leases leases = new Leases(this);

  /** Lowest first. */
  final List<Tenant> tenants = new CopyOnWriteArrayList<>();

  @GuardedBy("this")
  final Budget budget = new Budget();

  @GuardedBy("this")
  final Set<HeldChunk> held = new LinkedHashSet<>();

  /** The calls to the source that are under way. */
  @GuardedBy("this")
  final List<Errand> errands = new ArrayList<>();

  /** Heads a list of the chunks with nothing in them, newest first. */
  @GuardedBy("this")
  @Nullable HeldChunk firstEmpty;

  /** Rises whenever a chunk that could not be had may now be. */
  public volatile long version;

  /** Set, by a plain store, by a thread that cannot go on and may not have the lock. */
  public volatile boolean needsRepair;

  volatile boolean closed;

  @GuardedBy("this")
  private int openChanges;

  @GuardedBy("this")
  private long changes;

  @GuardedBy("this")
  private boolean walking;

  private ChunkMap map = new ChunkMap();
  private volatile HeapConfig config;

  public Chunks(HeapConfig config) {
    this.config = config;
    calls = new SourceCalls(config);
    budget.maxSize = config.maxSize();
  }

  public void addTenant(Tenant tenant) {
    tenants.add(tenant);
  }

  public HeapConfig config() {
    return config;
  }

  @GuardedBy("this")
  public void configure(HeapConfig next) {
    config = next;
    budget.maxSize = next.maxSize();
    noteNews();
    calls.configure(next);
    purger.reschedule();
  }

  /** Begins every call's use of the lock. */
  @GuardedBy("this")
  public void enter() {
    if (openChanges != 0 || needsRepair || walking || closed) {
      checkCallable();
      mend();
    }
  }

  /** Like {@link #enter}, for work that goes on after {@code close}, or inside a walk. */
  @GuardedBy("this")
  public void mend() {
    if ((openChanges != 0 || needsRepair) && !walking) {
      Headroom.ensure();
      openChanges = 1;
      changes++;
      needsRepair = false;
      repair();
      openChanges = 0;
    }
  }

  @GuardedBy("this")
  public void begin() {
    openChanges++;
    changes++;
  }

  /** Returns a number that rises with each change. */
  @GuardedBy("this")
  public long changes() {
    return changes;
  }

  @GuardedBy("this")
  public void end() {
    checkState(--openChanges >= 0, "the heap was repaired in the middle of a change");
  }

  @GuardedBy("this")
  private void repair() {
    ChunkMap rebuilt = new ChunkMap();
    firstEmpty = null;
    budget.reserved = 0;
    for (HeldChunk chunk : held) {
      if (!chunk.away) {
        rebuilt.add(chunk);
      }
      budget.change(chunk.size());
      chunk.occupied = closed ? 0 : chunk.ledger.recount();
      if (chunk.occupied == 0) {
        linkEmpty(chunk);
      }
    }
    map = rebuilt;
    if (!closed) {
      tenants.forEach(Tenant::repair);
    }
    List.copyOf(errands).forEach(Errand::settleIfStranded);
    if (!closed) { // Settling may have changed a block.
      tenants.forEach(Tenant::repair);
    }
  }

  /** Throws {@link IllegalStateException} if the heap is closed, or the caller is its visitor. */
  public void checkCallable() {
    checkNotWalking();
    checkOpen();
  }

  public void checkOpen() {
    checkState(!closed, "%s is closed", this);
  }

  // Only the visitor can hold the lock while the flag is set, so a stale flag misleads nobody.
  @SuppressWarnings("GuardedBy")
  public void checkNotWalking() {
    checkState(
        !walking || !Thread.holdsLock(this), "a visitor may not call %s while it walks it", this);
  }

  public boolean isClosed() {
    return closed;
  }

  /** Shows each chunk, by rising address, to code that may not call the heap. */
  @GuardedBy("this")
  public void walk(Consumer<HeldChunk> visitor) {
    List<HeldChunk> sorted = held.stream().sorted(Comparator.comparingLong(Chunk::start)).toList();
    walking = true;
    try {
      sorted.forEach(visitor);
    } finally {
      walking = false;
    }
  }

  /** Returns the chunk that holds an address. With no lock it may miss, but finds no wrong one. */
  public @Nullable HeldChunk find(long address) {
    return map.find(address);
  }

  /** Like {@link #find}, but takes the lock if that is needed to be sure. */
  public @Nullable HeldChunk findSurely(long address) {
    HeldChunk chunk = map.find(address);
    if (chunk != null) {
      return chunk;
    }
    synchronized (this) {
      mend();
      return map.find(address);
    }
  }

  /** Returns a live view. */
  @GuardedBy("this")
  public Collection<HeldChunk> all() {
    return held;
  }

  /** Counts a range in that has joined a chunk's ledger. */
  @GuardedBy("this")
  public void occupy(HeldChunk chunk, long address, long bytes) {
    if (chunk.occupied == 0) {
      unlinkEmpty(chunk);
    }
    chunk.noteOccupied(address, bytes);
  }

  /** Counts a chunk's hole in, which is no use of its memory. The chunk is not empty. */
  @GuardedBy("this")
  public void occupyHole(HeldChunk chunk) {
    chunk.occupied += chunk.holeSize;
  }

  /** Counts a range out that has left a chunk's ledger. */
  @GuardedBy("this")
  public void vacate(HeldChunk chunk, long bytes) {
    chunk.occupied -= bytes;
    if (chunk.occupied == 0) {
      linkEmpty(chunk);
      purger.noteEmptied(chunk);
    }
  }

  @GuardedBy("this")
  void add(HeldChunk chunk) {
    if (held.add(chunk)) {
      map.add(chunk);
      budget.change(chunk.size());
      if (chunk.occupied == 0) {
        linkEmpty(chunk);
      }
    }
  }

  /**
   * Hides a chunk that is going away: the source may give its addresses again before it is back.
   */
  @GuardedBy("this")
  void sendAway(HeldChunk chunk) {
    chunk.away = true;
    map.remove(chunk);
  }

  /** Undoes {@link #sendAway}. */
  @GuardedBy("this")
  void takeBack(HeldChunk chunk) {
    if (chunk.away) {
      chunk.away = false;
      map.add(chunk);
    }
  }

  /** Forgets a chunk that is away. */
  @GuardedBy("this")
  void remove(HeldChunk chunk) {
    if (held.remove(chunk)) {
      budget.change(-chunk.size());
      if (chunk.occupied == 0) {
        unlinkEmpty(chunk);
      }
    }
  }

  @GuardedBy("this")
  private void linkEmpty(HeldChunk chunk) {
    chunk.previousEmpty = null;
    chunk.nextEmpty = firstEmpty;
    if (firstEmpty != null) {
      firstEmpty.previousEmpty = chunk;
    }
    firstEmpty = chunk;
  }

  @GuardedBy("this")
  private void unlinkEmpty(HeldChunk chunk) {
    if (chunk.previousEmpty == null) {
      firstEmpty = chunk.nextEmpty;
    } else {
      chunk.previousEmpty.nextEmpty = chunk.nextEmpty;
    }
    if (chunk.nextEmpty != null) {
      chunk.nextEmpty.previousEmpty = chunk.previousEmpty;
    }
  }

  @GuardedBy("this")
  @SuppressWarnings("NonAtomicVolatileUpdate")
  void noteNews() {
    version++;
  }

  @GuardedBy("this")
  long promised() {
    long bytes = 0;
    for (int i = 0; i < errands.size(); i++) {
      bytes += errands.get(i).promised;
    }
    return bytes;
  }

  synchronized boolean hasErrands() {
    mend();
    return !errands.isEmpty();
  }

  /** Waits until nothing is at the source, or {@code enough}. Returns false if it gave up. */
  boolean awaitErrands(BooleanSupplier enough) {
    long start = System.nanoTime();
    for (int round = 0; hasErrands() && !enough.getAsBoolean(); round++) {
      if (System.nanoTime() - start > PATIENCE_NANOS) {
        return false;
      }
      Backoff.pause(round);
    }
    return true;
  }

  /** Asks each tenant, highest first, to give up memory. No lock is held. */
  public void reclaim(Tenant.Need need) {
    if (need == Tenant.Need.SHORTAGE || need == Tenant.Need.TRIM) {
      family.relieveChildren(need);
    }
    for (int i = tenants.size() - 1; i >= 0; i--) {
      tenants.get(i).giveUp(need);
    }
  }

  public synchronized boolean isFrozen() {
    return budget.frozen;
  }

  public void setFrozen(boolean frozen) {
    synchronized (this) {
      enter();
      budget.frozen = frozen;
      noteNews();
    }
    purger.releaseUnwanted();
  }

  public synchronized long reservedBytes() {
    return budget.reserved;
  }

  /** Fills in the counters that the budget keeps. */
  @GuardedBy("this")
  public HeapStats.Builder describe(HeapStats.Builder stats) {
    return stats.reserved(budget.reserved, budget.peakReserved).purged(budget.purgedBytes);
  }

  /**
   * Marks the heap closed, which makes every chunk empty. {@link Purger#releaseAll} follows.
   *
   * @throws IllegalStateException while an arena is open
   */
  @GuardedBy("this")
  public void close() {
    leases.shut();
  }

  @Override
  public String toString() {
    return "heap '" + config.name() + "'";
  }
}
