package dev.heapsmith.core.chunk;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.monitor.HeapEvents;
import dev.heapsmith.core.source.AddressSpace;
import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.source.SystemSource;
import dev.heapsmith.core.source.Tabled;
import dev.heapsmith.core.sync.Headroom;
import dev.heapsmith.core.sync.PurgeTimer;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What a heap holds from its source: the lowest of the four layers. The layer above takes idle
 * chunks into use and retires them. This one fetches them ({@link Search}), and gives them back as
 * time passes, at {@code trim} and at {@code close}.
 *
 * <p>A method that calls the source says so, and its caller must hold no lock.
 */
public final class Memory {
  private static final Logger log = LoggerFactory.getLogger(Memory.class);
  private static final int TICKS_PER_DELAY = 2;
  private static final Duration RETRY_PERIOD = Duration.ofMillis(100);
  private static final Thread ANY_OTHER_THREAD = PurgeTimer.newThread(() -> {});

  /** Below this, writing zeros costs less than asking the system to drop pages. */
  private static final long LAZY_CLEARING = 32 * 1024;

  /** From here up pages are dropped even if they may be resident, as C's {@code calloc} does. */
  private static final long ALWAYS_LAZY_CLEARING = 32L << 20;

  private final @Nullable AddressSpace space = Posix.AVAILABLE ? new AddressSpace() : null;
  private final ChunkMap map = new ChunkMap();
  private final IdleChunks idle = new IdleChunks();
  private final Budget budget = new Budget();
  private final Family family = new Family(this);
  private final SourceCalls source;
  private final Growth growth;
  private final Keeper keeper;

  /** Lowest layer first. */
  private final List<Hoarder> hoarders = new CopyOnWriteArrayList<>();

  private volatile HeapConfig config;
  private volatile boolean frozen;
  private volatile boolean closed;
  private volatile @Nullable Thread walker;
  private volatile long tick;

  /** Whether an idle chunk may have to go without waiting for the purge delay. */
  private volatile boolean hasUnwanted;

  private volatile boolean hasForeignMemory;
  private volatile boolean hasConfinedMemory;

  @GuardedBy("this")
  private PurgeTimer.@Nullable Task<?> timer;

  @GuardedBy("this")
  private Duration timersDelay = HeapConfig.NEVER;

  /** Prepares a heap with no memory, whose chunks are multiples of {@code unit}. */
  public Memory(HeapConfig config, long unit, boolean hasSlots) {
    this.config = config;
    source = new SourceCalls(config, family, space);
    growth = new Growth(this, budget, source, unit, hasSlots);
    keeper = new Keeper(this, growth, budget, unit);
  }

  public HeapConfig config() {
    return config;
  }

  public Family family() {
    return family;
  }

  public void addHoarder(Hoarder hoarder) {
    hoarders.add(hoarder);
  }

  public void configure(HeapConfig next) {
    NestedSource.checkNoCycle(this, next);
    if (!next.source().equals(config.source())) {
      family.noteParent(null);
    }
    source.configure(next);
    config = next;
    hasUnwanted = true;
    followPurgeDelay();
  }

  // Checks.

  /** Throws {@link IllegalStateException} if the heap is closed, or the caller is its visitor. */
  public void checkCallable() {
    checkNotWalking();
    checkOpen();
  }

  public void checkOpen() {
    checkState(!closed, "%s is closed", this);
  }

  public void checkNotWalking() {
    checkState(
        walker != Thread.currentThread(), "a visitor may not call %s while it walks it", this);
  }

  /** Names the thread that runs a visitor under the heap's locks, or with null none. */
  public void setWalker(@Nullable Thread thread) {
    walker = thread;
  }

  public boolean isClosed() {
    return closed;
  }

  public boolean isFrozen() {
    return frozen;
  }

  /** It may call the source. */
  public void setFrozen(boolean frozen) {
    checkCallable();
    this.frozen = frozen;
    hasUnwanted = true;
    releaseUnwanted();
  }

  // Finding memory.

  /** Returns the chunk that holds an address, or null. It needs no lock. */
  public @Nullable HeldChunk find(long address) {
    return map.find(address);
  }

  /**
   * Returns the first chunk that ends above an address, or else the lowest; null if there is none.
   */
  public @Nullable HeldChunk chunkFrom(long address) {
    return map.from(address);
  }

  /** Like {@link #find}, for a fast path: it returns null where it would have to search. */
  public @Nullable HeldChunk findRecent(long address) {
    return map.findRecent(address);
  }

  /**
   * Returns the chunks by rising address, but for those that the source is releasing or resizing.
   */
  public List<HeldChunk> chunks() {
    return map.all();
  }

  /** Cuts the chunks into groups of about {@code count}, and returns the one round an address. */
  public List<HeldChunk> chunksNear(long address, int count) {
    return map.near(address, count);
  }

  public List<HeldChunk> chunksInUse() {
    return chunks().stream().filter(HeldChunk::isInUse).toList();
  }

  public List<HeldChunk> idleChunks() {
    return idle.oldestFirst();
  }

  /**
   * Tells whether every chunk has lain in the heap's own addresses, which stay mapped until it
   * closes.
   */
  public boolean hasOnlyOwnMemory() {
    return !hasForeignMemory;
  }

  /** Returns every address, in the scope that ends when the heap closes. */
  public MemorySegment scoped() {
    return space == null ? MemorySegment.NULL : space.scoped();
  }

  @Nullable AddressSpace spaceWithScopeOf(MemorySegment memory) {
    return space != null && space.owns(memory) ? space : null;
  }

  /**
   * Zeroes part of a live block by dropping its pages, if they are likely to be untouched or are
   * very many.
   */
  public boolean tryToClearLazily(long block, long offset, long size) {
    HeldChunk chunk = size >= LAZY_CLEARING ? map.find(block) : null;
    boolean isLazy =
        chunk != null
            && chunk.ownMemory
            && mayPurge(chunk)
            && (size >= ALWAYS_LAZY_CLEARING || chunk.takeUntouched(block));
    if (isLazy) {
      requireNonNull(space).clearLazily(block + offset, size);
    }
    return isLazy;
  }

  // The limit, and growth.

  public long reservedBytes() {
    return budget.reserved();
  }

  public long idleBytes() {
    return idle.bytes();
  }

  /** Returns the most that the limit and the source allow the heap to hold, as last heard. */
  public long capacity() {
    return growth.capacity();
  }

  /** Tells whether the limit has been lowered below what the heap holds. */
  public boolean isAboveLimit() {
    return reservedBytes() > config.maxSize();
  }

  /** Tells whether reserved bytes that are never touched cost next to nothing. */
  public boolean isFarFromLimit() {
    return reservedBytes() <= capacity() / 4;
  }

  /** Like {@link #capacity}, having called the source unless the heap is frozen. */
  public long refreshCapacity() {
    return growth.refreshCapacity();
  }

  /** Returns the size above which a block gets a chunk to itself. */
  public long largestOrdinaryBlock() {
    return ChunkRequest.largestOrdinaryBlock(config, capacity());
  }

  /**
   * Returns the room to give a block that grows to a size, so that growing in small steps seldom
   * copies.
   */
  public static long withSlack(long size) {
    return size + size / 2;
  }

  /**
   * Like {@link #withSlack}, for a block so large that its slack must take little of what the limit
   * leaves.
   */
  public long withSlackUnderLimit(long size) {
    long spare =
        config.largeBlocks() == HeapConfig.LargeBlocks.DIRECT || size > capacity()
            ? 0
            : (capacity() - reservedBytes() - size) / 16;
    return spare <= 0 ? size : Math.min(withSlack(size), size + spare);
  }

  /** Begins to look for room for a request that takes up {@code bytes} of a chunk. */
  public Search search(long bytes, long alignment) {
    return new Search(this, growth, budget, bytes, alignment);
  }

  /**
   * Has the heap hold some bytes from now on, in chunks that it neither releases nor purges; or
   * throws {@link Refusal}. It calls the source.
   */
  public void keep(long bytes, long alignment) {
    keeper.keep(bytes, alignment);
  }

  /** Tells whether a chunk, once it is empty, may be exchanged for one that holds a block. */
  public boolean givesWayTo(HeldChunk chunk, long block) {
    // A source that others share may give them what it gets back.
    boolean isSystem = config.source().orElse(SystemSource.INSTANCE) == SystemSource.INSTANCE;
    return !chunk.permanent || (chunk.size() < block && (isSystem || isInFile()));
  }

  private boolean isInFile() {
    return config.source().orElse(null) instanceof Tabled;
  }

  /**
   * Gives the source idle chunks that are kept, if that makes room for a refused block. Returns
   * whether it has.
   */
  boolean releaseKeptFor(long block, AllocationFailure.Reason reason) {
    Predicate<HeldChunk> mayGo = chunk -> !closed && !frozen && givesWayTo(chunk, block);
    long needed = block - (capacity() - budget.committed());
    if (reason == AllocationFailure.Reason.SOURCE) {
      // A file lacks no bytes, but a stretch of them, and any chunk may be in the way.
      return isInFile() && release(mayGo, Long.MAX_VALUE) > 0;
    }
    return idleChunks().stream().filter(mayGo).mapToLong(HeldChunk::size).sum() >= needed
        && release(mayGo, needed) > 0;
  }

  /** Enters a new chunk as idle, and as the calling thread's until {@link #checkIn}. */
  void admit(HeldChunk chunk) {
    // These flags are only ever raised, or a racing thread could lower one.
    if (!chunk.ownMemory) {
      hasForeignMemory = true;
    }
    if (!chunk.memory().isAccessibleBy(ANY_OTHER_THREAD)) {
      hasConfinedMemory = true;
    }

    chunk.noteFreed(0, tick);
    chunk.checkedOutBy = Thread.currentThread();
    // So that nobody takes it for a chunk in use, it is idle before it can be found.
    idle.add(chunk);
    try {
      if (!map.add(chunk)) {
        throw new HeapCorruptedException(
            this + ": the source gave a chunk that overlaps one in use");
      }
    } finally {
      if (!chunk.inMap) {
        idle.remove(chunk);
      }
    }
  }

  /** Takes memory of the source's into use, whatever the limit. */
  public HeldChunk adopt(MemorySegment memory) {
    HeldChunk chunk = new HeldChunk(source.loanOf(memory), false, false);
    admit(chunk);
    idle.remove(chunk);
    budget.settle(0, chunk.size());
    return chunk;
  }

  void checkIn(HeldChunk fetched) {
    idle.checkIn(fetched);
    if (fetched.idle && isUnwanted(fetched)) {
      hasUnwanted = true;
    }
  }

  /** Takes an idle chunk into use that suits a block, or any that holds it if {@code desperate}. */
  public @Nullable HeldChunk takeIdle(long block, long alignment, boolean desperate) {
    Fit fit = desperate ? Fit.ANY : isFarFromLimit() ? Fit.LOOSE : Fit.TIGHT;
    return idle.bytes() < block ? null : idle.take(block, alignment, fit);
  }

  /** Takes back a chunk that has become empty. {@link #releaseUnwanted} is to follow. */
  public void retire(HeldChunk chunk) {
    idle.add(chunk);
    if (isUnwanted(chunk)) {
      hasUnwanted = true;
    }
  }

  /**
   * Prepares to have the source resize a chunk that holds one block, at its start, and nothing
   * else. Returns null if the limit or the heap's state rules that out.
   */
  public @Nullable Resizing beginResize(HeldChunk chunk, long blockSize, long alignment) {
    long wanted =
        blockSize > chunk.size()
            ? Alignments.down(withSlackUnderLimit(blockSize), Alignments.GRANULE)
            : blockSize;
    Resizing resizing = new Resizing(chunk, blockSize, wanted, alignment, map, budget, source);
    return !frozen
            && (!chunk.permanent || blockSize > chunk.size())
            && chunk.purges.get() == 0
            && source.isCurrent(chunk.loan)
            && resizing.tryToBegin(config.maxSize())
        ? resizing
        : null;
  }

  // Giving back.

  /** Returns the time, in halves of the purge delay. */
  public long tick() {
    return tick;
  }

  /** Tells whether the purge delay has passed since a {@link #tick}. */
  public boolean isOverdue(long since) {
    return isOverdue(since, tick);
  }

  /** Tells whether a whole purge delay lies between two ticks. */
  public static boolean isOverdue(long since, long now) {
    return now - since > TICKS_PER_DELAY;
  }

  /**
   * Asks the descendants, and then each layer from the top, to give up memory. It calls the source.
   */
  public void reclaim(Hoarder.Need need) {
    if (need == Hoarder.Need.SHORTAGE || need == Hoarder.Need.TRIM) {
      family.relieveDescendants(need);
    }
    askHoarders(need);
  }

  private void askHoarders(Hoarder.Need need) {
    for (int i = hoarders.size() - 1; i >= 0; i--) {
      hoarders.get(i).giveUp(need);
    }
  }

  /** Gives back all that can go, for a parent that needs it. */
  void relieve(Hoarder.Need need) {
    runUnlessConfined(
        () -> {
          askHoarders(need);
          releaseIdle(Long.MAX_VALUE);
        });
  }

  /** Does the timer's work. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // A lost tick only delays.
  public void onTick() {
    tick++;
    runUnlessConfined(() -> askHoarders(Hoarder.Need.TIME));
    runUnlessConfined(
        () ->
            release(
                chunk -> mayRelease(chunk) && (isOverdue(chunk.unusedSince()) || isUnwanted(chunk)),
                Long.MAX_VALUE));
    runUnlessConfined(keeper::keepAgain);
  }

  /** Runs work on a thread that is not a caller, if that may touch the heap's memory. */
  private void runUnlessConfined(Runnable work) {
    try {
      if (!hasConfinedMemory) {
        work.run();
      }
    } catch (IllegalStateException e) {
      if (!closed) {
        throw e;
      }
    }
  }

  private synchronized void followPurgeDelay() {
    Duration delay = config.purgeDelay();
    if (!delay.equals(timersDelay) && !closed) {
      setTimer(
          delay.equals(HeapConfig.NEVER)
              ? null
              : PurgeTimer.every(delay.dividedBy(TICKS_PER_DELAY), this, Memory::onTick));
      timersDelay = delay;
    }
  }

  private synchronized void setTimer(PurgeTimer.@Nullable Task<?> next) {
    if (timer != null) {
      timer.cancel();
    }
    timer = next;
  }

  /** Gives back all that can go, and returns by how much the reserved bytes fell. */
  public long trim() {
    checkCallable();
    long before = budget.releasedBytes();
    reclaim(Hoarder.Need.TRIM);
    releaseIdle(Long.MAX_VALUE);
    long released = budget.releasedBytes() - before;
    return Math.max(0, released - keeper.keepAgain());
  }

  /** Gives the source the idle chunks that are not to wait for the purge delay. */
  public void releaseUnwanted() {
    if (hasUnwanted) {
      hasUnwanted = false;
      release(chunk -> mayRelease(chunk) && isUnwanted(chunk), Long.MAX_VALUE);
    }
  }

  private boolean isUnwanted(HeldChunk chunk) {
    HeapConfig now = config;
    return now.purgeDelay().isZero()
        || isAboveLimit()
        || !source.isCurrent(chunk.loan)
        || (chunk.large && now.largeBlocks() == HeapConfig.LargeBlocks.DIRECT);
  }

  /**
   * Gives the source idle chunks, oldest first, until they add up to {@code enough}. Returns their
   * bytes.
   */
  public long releaseIdle(long enough) {
    return release(this::mayRelease, enough);
  }

  private long release(Predicate<HeldChunk> which, long enough) {
    long bytes = 0;
    if (idle.bytes() > 0) {
      Headroom.ensure();
      for (HeldChunk chunk : idle.oldestFirst()) {
        if (bytes < enough && chunk.purges.get() == 0 && which.test(chunk) && tryToRelease(chunk)) {
          bytes += chunk.size();
        }
      }
    }
    return bytes;
  }

  // Close empties chunks whose blocks are in use. A reader must then throw, and never see zeros.
  private boolean mayRelease(HeldChunk chunk) {
    return closed
        ? !(spaceWithScopeOf(chunk.memory()) != null && scoped().scope().isAlive())
        : !frozen && !chunk.permanent;
  }

  private boolean tryToRelease(HeldChunk chunk) {
    // A chunk whose last release an Error cut short may be half gone. It stays out of the map, so
    // that it is only ever released again.
    boolean isOurs = false;
    boolean isWhole = false;
    boolean released = false;
    budget.beginCall();
    try {
      isOurs = idle.tryCheckOut(chunk);
      if (!isOurs) {
        return false;
      }
      isWhole = chunk.inMap;
      if (isWhole) {
        // The source may give these addresses out again before its release returns.
        map.remove(chunk);
      }
      source.release(chunk.loan);
      released = true;
      idle.remove(chunk);
      budget.noteReleased(chunk.size());
      HeapEvents.chunkReleased(config.name(), chunk.size());
    } catch (RuntimeException e) {
      if (isWhole && !released) {
        map.add(chunk);
      }
      if (!chunk.hasWarned) {
        log.warn(
            "{}: releasing {} bytes failed, as it does while I/O holds them; they stay counted, and are released later",
            this,
            chunk.size(),
            e);
      }
      chunk.hasWarned = true;
    } finally {
      if (isOurs) {
        idle.checkIn(chunk);
      }
      budget.endCall(released);
    }
    return released;
  }

  /**
   * Notes that free memory is about to be out of reach while its pages are dropped. Until {@link
   * #endPurge}, a request that finds no other waits for it and does not fail.
   */
  public void beginPurge() {
    Headroom.ensure();
    budget.beginCall();
  }

  public void endPurge() {
    budget.endCall(true);
  }

  /** Tells whether the source would be asked to drop pages of a chunk. */
  public boolean mayPurge(HeldChunk chunk) {
    return !closed && !frozen && !chunk.permanent;
  }

  /**
   * Has the source drop the pages under bytes that the caller keeps out of use. Returns whether it
   * has.
   */
  public boolean purge(HeldChunk chunk, long address, long size) {
    chunk.purges.incrementAndGet();
    try {
      if (!mayPurge(chunk)) {
        return false;
      } else if (chunk.huge && config.hugePages() != HeapConfig.HugePages.ALWAYS) {
        chunk.huge = false;
        AddressSpace.splitHugePages(chunk.memory());
      }
      boolean dropped = source.purge(chunk.loan, address, size);
      budget.notePurged(dropped ? size : 0);
      return dropped;
    } finally {
      chunk.purges.decrementAndGet();
    }
  }

  // Closing.

  /**
   * Refuses all further calls. {@link #releaseAll} is to follow.
   *
   * @throws IllegalStateException while an arena is open
   */
  public void close() {
    family.shut();
    closed = true;
  }

  /** Gives the source all of a closed heap. What cannot go now is offered again later. */
  public void releaseAll() {
    boolean done = false;
    try {
      family.closeDescendants();
      boolean sourceAnswers = budget.awaitCalls();
      // A tick that was under way may have taken a chunk to the source meanwhile.
      done =
          releaseTheRest()
              || (sourceAnswers && budget.hasCalls() && budget.awaitCalls() && releaseTheRest());
    } finally {
      // The action holds this heap's memory, which nothing else may.
      setTimer(done ? null : PurgeTimer.every(RETRY_PERIOD, this, _ -> retryRelease()));
    }
  }

  private void retryRelease() {
    if (releaseTheRest()) {
      setTimer(null);
    }
  }

  private boolean releaseTheRest() {
    if (!family.endDescendantsScopes()) {
      return false;
    }
    boolean ended = endScope();
    map.all().forEach(idle::addIfHeld);
    releaseIdle(Long.MAX_VALUE);
    ended = ended && !budget.hasCalls() && budget.reserved() == 0;
    if (ended && space != null) {
      space.unmap();
    }
    return ended;
  }

  /** Ends the scope that the heap has given its segments. Returns false while I/O holds one. */
  boolean endScope() {
    return space == null || space.endScope();
  }

  /** Fills in the counters of chunks. */
  public HeapStats.Builder describe(HeapStats.Builder stats) {
    return budget.describe(stats).resident(this::residentBytes);
  }

  private long residentBytes() {
    return space == null
        ? reservedBytes()
        : space.residentBytes()
            + chunks().stream()
                .filter(chunk -> !chunk.ownMemory)
                .mapToLong(chunk -> Posix.residentBytes(chunk.start(), chunk.end()))
                .sum();
  }

  @Override
  public String toString() {
    return "heap '" + config.name() + "'";
  }
}
