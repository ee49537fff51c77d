package dev.heapsmith.core.chunk;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.monitor.HeapEvents;
import dev.heapsmith.core.source.AddressSpace;
import dev.heapsmith.core.source.Contiguous;
import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.sync.Headroom;
import dev.heapsmith.core.sync.PurgeTimer;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.function.Supplier;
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

  /** Bound while the thread holds a lock that a user's source could come to wait for. */
  private static final ScopedValue<Boolean> SOURCES_BARRED = ScopedValue.newInstance();

  private final @Nullable AddressSpace space = Posix.AVAILABLE ? new AddressSpace() : null;
  private final IdleChunks idle = new IdleChunks();
  private final Hierarchy hierarchy = new Hierarchy(this);

  // The parts that a Search, a Resizing and Growth work with. Each guards itself.
  final ChunkMap map = new ChunkMap();
  final Budget budget = new Budget();
  final SourceCalls source;
  final Floor floor;
  final Growth growth;

  /** Lowest layer first. */
  private final List<Reclaimable> layers = new CopyOnWriteArrayList<>();

  private volatile HeapConfig config;
  private volatile boolean frozen;
  private volatile boolean closed;
  private volatile @Nullable Thread walker;
  private volatile long tick;
  private volatile boolean isDivisible;
  private volatile long overdraft;

  /** The only thread that may have new or idle chunks, as it has just emptied some; or null. */
  private volatile @Nullable Thread claimant;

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
    source = new SourceCalls(config, hierarchy, space);
    growth = new Growth(this, unit, hasSlots);
    floor = new Floor(unit);
  }

  public HeapConfig config() {
    return config;
  }

  public Hierarchy hierarchy() {
    return hierarchy;
  }

  public void addLayer(Reclaimable layer) {
    layers.add(layer);
  }

  /**
   * Puts a configuration in force, with a floor of some bytes; or throws {@link Refusal} if those
   * cannot be had, and changes nothing. It calls the source.
   */
  public void configure(HeapConfig next, long floorBytes, long alignment) {
    NestedSource.checkNoCycle(this, next);
    boolean keepsSource = next.source().equals(config.source());
    MemorySource from = keepsSource ? source.current() : source.viewUnder(next);
    long before = floor.minimum();
    Runnable accept =
        () -> {
          source.setCurrent(from);
          config = next;
        };
    if (!keepsSource) {
      // The next chunk that comes from a parent names it again.
      hierarchy.noteParent(null);
    }

    try {
      floor.set(floorBytes, floorBytes > before ? chunks() : List.of());
      if (floorBytes > before || floorBytes > next.maxSize()) {
        growth.fetchUpTo(next, from, alignment, accept);
        chunks().forEach(floor::add);
      } else {
        accept.run();
      }
    } catch (RuntimeException | Error e) {
      floor.set(before, List.of());
      throw e;
    }
    hasUnwanted = true;
    followPurgeDelay();
  }

  /**
   * Runs work in which no heap calls its source: a request that needs new memory is refused, and
   * what is to be released waits for {@link #releaseUnwanted}.
   */
  public static <T extends @Nullable Object> T withSourcesBarred(Supplier<T> work) {
    return ScopedValue.where(SOURCES_BARRED, true).call(work::get);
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

  /** Tells whether it has had memory that only one thread may touch. */
  public boolean isConfined() {
    return hasConfinedMemory;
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

  /** Returns a number that rises whenever memory is fetched, released, purged or charged. */
  public long version() {
    return budget.version();
  }

  /**
   * Waits for the calls to the source that are under way, and tells whether a request should look
   * for room again.
   */
  public boolean awaitChangeSince(long version) {
    return budget.awaitInFlightChanges(version);
  }

  /** Returns the most that the limit and the source allow the heap to hold, as last heard. */
  public long capacity() {
    return growth.capacity();
  }

  /** Tells whether the limit has been lowered below what the heap holds. */
  public boolean isAboveLimit() {
    return reservedBytes() + budget.charged() > limit();
  }

  /** Returns {@code max-size}, with any overdraft. */
  long limit() {
    return config.maxSize() + overdraft;
  }

  /** Returns the bytes of new chunks that the calling thread could have within the limit. */
  long roomToGrow() {
    return isClaimedByAnother() ? 0 : limit() - budget.committed();
  }

  private boolean isClaimedByAnother() {
    Thread holder = claimant;
    return holder != null && holder != Thread.currentThread();
  }

  /** Keeps new and idle chunks for the calling thread alone, or ends that. */
  public void setClaimed(boolean isClaimed) {
    if (!isClaimedByAnother()) {
      claimant = isClaimed ? Thread.currentThread() : null;
    }
  }

  /** Lets the heap exceed its limit by some bytes, while blocks leave a chunk that is to go. */
  public void setOverdraft(long bytes) {
    overdraft = bytes;
  }

  /**
   * Counts bytes that the heap's owner holds elsewhere towards the limit, if they fit and the heap
   * may grow. A negative count takes them off again.
   */
  @CanIgnoreReturnValue
  public boolean tryCharge(long bytes) {
    return (bytes <= 0 || !frozen) && budget.tryCharge(bytes, limit());
  }

  /** Returns the bytes of chunks that must go back before a chunk for a block can be had. */
  public long bytesToExchangeFor(long block) {
    // What is charged shrinks with the blocks, so all the chunks are always enough.
    long lacking = Math.min(block - (capacity() + overdraft - reservedBytes()), reservedBytes());
    // With room under the limit, it is the source that has none, or has none in one piece.
    return lacking > 0 ? lacking : contiguousSource() != null ? 0 : block;
  }

  /** Returns the source if its chunks are parts of one stretch of addresses, or else null. */
  public @Nullable Contiguous contiguousSource() {
    return source.current() instanceof Contiguous region ? region : null;
  }

  /** See {@link ChunkSizes#isDivisible}. */
  public void makeDivisible() {
    isDivisible = true;
  }

  public ChunkSizes chunkSizes() {
    return new ChunkSizes(config, capacity(), isDivisible);
  }

  /** Tells whether reserved bytes that are never touched cost next to nothing. */
  public boolean isFarFromLimit() {
    return reservedBytes() <= capacity() / 4;
  }

  /**
   * Returns the most that {@code max-size} and the source allow. It calls the source, unless
   * frozen.
   */
  public long refreshCapacity() {
    return growth.refreshCapacity();
  }

  /** Returns the size above which a block gets a chunk to itself. */
  public long largestOrdinaryBlock() {
    return chunkSizes().largestOrdinaryBlock();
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
    if (SOURCES_BARRED.isBound()) {
      throw new Refusal(
          AllocationFailure.Reason.SOURCE, alignment, "the source may not be called now");
    }
    return new Search(this, bytes, alignment);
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
    floor.add(chunk);
  }

  /** Takes memory of the source's into use, whatever the limit. */
  public HeldChunk adopt(MemorySegment memory, boolean hasOneBlock) {
    Acquisition acquisition =
        source.acquisitionOf(source.current(), memory, memory.byteSize(), null);
    boolean isLarge = hasOneBlock && memory.byteSize() > chunkSizes().largest();
    HeldChunk chunk = new HeldChunk(acquisition, isLarge, false);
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

  /**
   * Takes an idle chunk into use that suits a block, or any that holds it if {@code isLastResort}.
   */
  public @Nullable HeldChunk takeIdle(long block, long alignment, boolean isLastResort) {
    Fit fit = isLastResort ? Fit.ANY : isFarFromLimit() ? Fit.LOOSE : Fit.TIGHT;
    return idle.bytes() < block || isClaimedByAnother()
        ? null
        : idle.take(block, alignment, fit, !isDivisible || frozen);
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
  public @Nullable Resizing beginResize(
      HeldChunk chunk, long blockSize, long alignment, boolean isLastResort) {
    long wanted =
        blockSize > chunk.size()
            ? Alignments.down(withSlackUnderLimit(blockSize), Alignments.GRANULE)
            : blockSize;
    Resizing resizing = new Resizing(this, chunk, blockSize, wanted, alignment);
    return !frozen
            && !SOURCES_BARRED.isBound()
            && chunk.purges.get() == 0
            && source.isCurrent(chunk.acquisition)
            && resizing.tryToBegin(config.maxSize(), isLastResort)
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
  public void reclaim(Reclaimable.Need need) {
    if (need == Reclaimable.Need.SHORTAGE || need == Reclaimable.Need.TRIM) {
      hierarchy.relieveDescendants(need);
    }
    askLayers(need);
  }

  private void askLayers(Reclaimable.Need need) {
    for (int i = layers.size() - 1; i >= 0; i--) {
      layers.get(i).reclaim(need);
    }
  }

  /** Gives back all that can go, for a parent that needs it. */
  void relieve(Reclaimable.Need need) {
    runUnlessConfined(
        () -> {
          askLayers(need);
          releaseIdle(Long.MAX_VALUE);
        });
  }

  /** Does the timer's work. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // A lost tick only delays.
  public void onTick() {
    tick++;
    runUnlessConfined(() -> askLayers(Reclaimable.Need.TIME));
    runUnlessConfined(
        () ->
            release(
                chunk -> isOverdue(chunk.unusedSince()) || isUnwanted(chunk),
                Long.MAX_VALUE,
                false));
  }

  /** Runs work on a thread that is not a caller, if that may touch the heap's memory. */
  private void runUnlessConfined(Runnable work) {
    try {
      if (!hasConfinedMemory) {
        work.run();
      }
    } catch (IllegalStateException e) {
      // A source may have unmapped its memory, as an overwritten file does. Callers learn of that.
      if (!closed && chunks().stream().allMatch(chunk -> chunk.memory().scope().isAlive())) {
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
    reclaim(Reclaimable.Need.TRIM);
    releaseIdle(Long.MAX_VALUE);
    return budget.releasedBytes() - before;
  }

  /** Gives the source the idle chunks that are not to wait for the purge delay. */
  public void releaseUnwanted() {
    if (hasUnwanted && !SOURCES_BARRED.isBound()) {
      hasUnwanted = false;
      release(this::isUnwanted, Long.MAX_VALUE, false);
    }
  }

  private boolean isUnwanted(HeldChunk chunk) {
    HeapConfig now = config;
    return now.purgeDelay().isZero()
        || isAboveLimit()
        || !source.isCurrent(chunk.acquisition)
        || (chunk.large && now.largeBlocks() == HeapConfig.LargeBlocks.DIRECT);
  }

  /**
   * Gives the source idle chunks, oldest first, until they add up to {@code enough}. Returns their
   * bytes.
   */
  public long releaseIdle(long enough) {
    return release(_ -> true, enough, false);
  }

  /** Gives the source a chunk if it is idle, even if that takes the heap below its floor. */
  public void releaseRegardless(HeldChunk chunk) {
    release(chunk::equals, Long.MAX_VALUE, true);
  }

  /** Releases those idle chunks that pass a test, as {@link #releaseIdle} does all. */
  long release(Predicate<HeldChunk> which, long enough, boolean regardlessOfFloor) {
    long bytes = 0;
    if (idle.bytes() > 0 && !SOURCES_BARRED.isBound()) {
      Headroom.ensure();
      for (HeldChunk chunk : idle.oldestFirst()) {
        boolean regardless = regardlessOfFloor || closed || isAboveLimit();
        if (bytes < enough
            && mayRelease(chunk)
            && which.test(chunk)
            && (regardless || floor.canSpare(chunk))
            && tryToRelease(chunk, regardless)) {
          bytes += chunk.size();
        }
      }
    }
    return bytes;
  }

  // Close empties chunks whose blocks are in use. A reader must then throw, and never see zeros.
  private boolean mayRelease(HeldChunk chunk) {
    return chunk.purges.get() == 0
        && (closed
            ? !(spaceWithScopeOf(chunk.memory()) != null && scoped().scope().isAlive())
            : !frozen);
  }

  private boolean tryToRelease(HeldChunk chunk, boolean regardlessOfFloor) {
    // A chunk whose last release an Error cut short may be half gone. It stays out of the map, so
    // that it is only ever released again.
    boolean isOurs = false;
    boolean isWhole = false;
    boolean released = false;
    budget.beginInFlight();
    try {
      isOurs = idle.tryCheckOut(chunk);
      if (!isOurs || !floor.tryToRemove(chunk, regardlessOfFloor)) {
        return false;
      }
      isWhole = chunk.inMap;
      if (isWhole) {
        // The source may give these addresses out again before its release returns.
        map.remove(chunk);
      }
      source.release(chunk.acquisition);
      released = true;
      idle.remove(chunk);
      budget.noteReleased(chunk.size());
      HeapEvents.chunkReleased(config.name(), chunk.size());
    } catch (RuntimeException e) {
      if (isWhole && !released) {
        map.add(chunk);
        floor.add(chunk);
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
      budget.endInFlight(released);
    }
    return released;
  }

  /**
   * Notes that free memory is about to be out of reach while its pages are dropped. Until {@link
   * #endPurge}, a request that finds no other waits for it and does not fail.
   */
  public void beginPurge() {
    Headroom.ensure();
    budget.beginInFlight();
  }

  public void endPurge() {
    budget.endInFlight(true);
  }

  /** Tells whether the source would be asked to drop pages of a chunk. */
  public boolean mayPurge(HeldChunk chunk) {
    return !closed && !frozen && !SOURCES_BARRED.isBound() && canSpare(chunk);
  }

  /** Tells whether the heap would keep its {@code min-size} without a chunk. */
  public boolean canSpare(HeldChunk chunk) {
    return floor.minimum() == 0 || floor.canSpare(chunk);
  }

  /**
   * Has the source drop the pages under bytes that the caller keeps out of use. Returns whether it
   * has.
   */
  public boolean purge(HeldChunk chunk, long address, long size) {
    chunk.purges.incrementAndGet();
    try {
      if (!mayPurge(chunk) || !floor.tryToRemove(chunk, false)) {
        return false;
      } else if (chunk.huge && config.hugePages() != HeapConfig.HugePages.ALWAYS) {
        chunk.huge = false;
        AddressSpace.splitHugePages(chunk.memory());
      }
      boolean dropped = source.purge(chunk.acquisition, address, size);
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
    hierarchy.shut();
    closed = true;
  }

  /** Gives the source all of a closed heap. What cannot go now is offered again later. */
  public void releaseAll() {
    boolean done = false;
    try {
      hierarchy.closeDescendants();
      boolean sourceAnswers = budget.awaitInFlight();
      // A tick that was under way may have taken a chunk to the source meanwhile.
      done =
          releaseTheRest()
              || (sourceAnswers
                  && budget.hasInFlight()
                  && budget.awaitInFlight()
                  && releaseTheRest());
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
    if (!hierarchy.endDescendantsScopes()) {
      return false;
    }
    boolean ended = endScope();
    tryCharge(-budget.charged());
    map.all().forEach(idle::addIfHeld);
    releaseIdle(Long.MAX_VALUE);
    ended = ended && !budget.hasInFlight() && budget.reserved() == 0;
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
