package dev.heapsmith.cache;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.Reclaimable;
import dev.heapsmith.core.front.FencedSpans;
import dev.heapsmith.core.sync.Turn;
import dev.heapsmith.handles.file.HeapFile;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/**
 * Gives chunks back, for a lower limit or for the index. It evicts by the policy until the entries
 * fit, and then empties one chunk at a time, so that puts go on in between.
 *
 * <p>A chunk that pins keep in use stays fenced, with no entry in it. It gets no new pin, and goes
 * as soon as those have closed.
 */
final class Shrinker {
  private final Contents contents;
  private final Memory memory;
  private final Writers writers;
  private final Quota quota;
  private final Moves moves;

  /**
   * The chunks that are being emptied, or wait for pins to close. They no longer count towards the
   * limit.
   */
  private final Map<HeldChunk, FencedSpans> leaving = new ConcurrentHashMap<>();

  /** The highest limit since the heap was last within its own. No overdraft exceeds it. */
  private volatile long ceiling;

  /** Only the timer lowers this, before it goes to work. */
  private volatile boolean isDelayed;

  Shrinker(Contents contents, Quota quota, Moves moves) {
    this.contents = contents;
    this.quota = quota;
    this.moves = moves;
    writers = contents.writers;
    memory = requireNonNull(contents.store.blocks().memory());
    ceiling = limit();
    contents.pins.keepOutOf(leaving.keySet());
  }

  private long limit() {
    return memory.config().maxSize();
  }

  /** Goes on with a limit that could not be met at once. */
  void retry() {
    if (isDelayed) {
      isDelayed = false;
      meetLimit();
    }
  }

  /** Runs a change of the configuration while no put is under way, and then meets the limit. */
  void follow(Runnable change) {
    writers.alone(
        () -> {
          change.run();
          // Under the new limit, other chunks may have to go, or none.
          leaving.keySet().forEach(this::finish);
        });
    meetLimit();
  }

  /** Brings the heap within its limit, as far as pins allow. */
  private void meetLimit() {
    long limit = limit();
    boolean hadPins = contents.store.openPins() > 0;
    boolean isMet = false;
    try {
      if (!leaving.isEmpty()) {
        writers.alone(this::finishUnpinned);
      }
      // A frozen heap gives nothing back, so evicting would not help.
      if (!memory.isFrozen()) {
        evictToFit(limit);
        drainAll(chunk -> isSurplus(chunk) && !isPinned(chunk), true);
        drainAll(_ -> isOverLimit(), true);
        // Entries that have had to move beyond the limit of a file now come back.
        drainAll(chunk -> isSurplus(chunk) && !isPinned(chunk), false);
        awaitOthers();
        // A limit that is met allows no more overdraft, so only excess bytes and pins leave it
        // unmet.
        isMet =
            leaving.isEmpty()
                && !isOverLimit()
                && memory.chunks().stream()
                    .noneMatch(chunk -> isSurplus(chunk) && (hadPins || isPinned(chunk)));
      }
    } finally {
      noteAttempt(limit, isMet);
      if (!isMet) {
        isDelayed = true;
      }
    }
    // The timer gives back any surplus chunk that is left, with no overdraft.
    if (memory.chunks().stream().anyMatch(this::isSurplus)) {
      isDelayed = true;
    }
  }

  /** A chunk that the timer is emptying, or giving back, has been passed over but is still held. */
  private void awaitOthers() {
    writers.alone(this::finishUnpinned);
    long start = System.nanoTime();
    boolean mayFall = true;
    while (mayFall && isOverLimit() && System.nanoTime() - start < Turn.PATIENCE_NANOS) {
      mayFall = memory.awaitChangeSince(memory.version());
    }
  }

  /** An attempt by the timer says nothing of a limit that has been set since. */
  private synchronized void noteAttempt(long limit, boolean isMet) {
    if (limit == limit()) {
      ceiling = isMet ? limit : Math.max(ceiling, limit);
    }
  }

  /** The index shrinks as entries go, which leaves them more room. So this goes in steps. */
  private void evictToFit(long limit) {
    long largest = Puts.largestEntryUnder(limit);
    if (memory.chunks().stream().anyMatch(chunk -> chunk.size() > largest)
        && usedBytes() > memory.capacity()) {
      // Or all the others might go to make room for one that cannot stay.
      for (long address : contents.evictor.entriesAbove(largest)) {
        writers.alone(() -> moves.evict(address));
        contents.removals.tell();
      }
    }
    for (long used = usedBytes(), before = Long.MAX_VALUE;
        used > memory.capacity() && used < before && limit == limit();
        used = usedBytes()) {
      before = used;
      quota.evictToFit(memory.capacity(), used / 8);
      // The entries get the bytes that the index gives up.
      contents.index.packUntil(() -> false);
    }
  }

  private long usedBytes() {
    return contents.store.blocks().usage().bytes();
  }

  /** Returns the bytes of the chunks that are not leaving. */
  private long stayingBytes() {
    return memory.reservedBytes() - leavingBytes();
  }

  private long leavingBytes() {
    // One that has just gone back no longer counts among the reserved bytes either.
    return leaving.keySet().stream()
        .filter(chunk -> memory.find(chunk.start()) == chunk)
        .mapToLong(HeldChunk::size)
        .sum();
  }

  private boolean isOverLimit() {
    return stayingBytes() > memory.capacity();
  }

  private boolean isPinned(HeldChunk chunk) {
    return contents.pins.anyWithin(chunk.start(), chunk.end());
  }

  /**
   * Tells whether a chunk must go: it is one too many, or none that a new cache with this limit
   * would have.
   */
  private boolean isSurplus(HeldChunk chunk) {
    HeapFile file = contents.store.file();
    return isOverLimit()
        || isOversized(chunk)
        || (file != null && chunk.end() - file.records().firstAddress() > limit() + overdraft());
  }

  /**
   * Tells whether a lowered limit should replace a chunk by smaller ones. Only as many bytes as the
   * limit fell by can move out, and the rest are evicted. So the chunk stays if that rest is a
   * quarter of the limit or more.
   */
  private boolean isOversized(HeldChunk chunk) {
    long lowering = ceiling - limit();
    return lowering > 0
        && isLarge(chunk)
        && !holdsOneLargeEntry(chunk)
        && chunk.size() - lowering < limit() / 4;
  }

  /** Such a chunk dates from a higher limit, or was made for a large entry. */
  private boolean isLarge(HeldChunk chunk) {
    return chunk.size() > 2 * memory.chunkSizes().largest();
  }

  /** With no lock, this is a hint. */
  private static boolean holdsOneLargeEntry(HeldChunk chunk) {
    return chunk.sizeIfUndisturbed(chunk.start()) == chunk.size();
  }

  /** Returns the chunks in the order in which they are to go. A file gives up its end first. */
  private List<HeldChunk> bySurplus() {
    Map<Integer, List<HeldChunk>> byRank = new TreeMap<>();
    for (HeldChunk chunk : memory.chunks().reversed()) {
      boolean isCostly = isLarge(chunk) || holdsOneLargeEntry(chunk);
      int rank = !chunk.isInUse() ? 0 : isOversized(chunk) ? 1 : isCostly ? 3 : 2;
      byRank.computeIfAbsent(rank, _ -> new ArrayList<>()).add(chunk);
    }
    return byRank.values().stream()
        .flatMap(List::stream)
        .filter(chunk -> !leaving.containsKey(chunk))
        .toList();
  }

  private void drainAll(Predicate<HeldChunk> isDue, boolean mayUseAllOfFile) {
    for (HeldChunk chunk : bySurplus()) {
      if (isDue.test(chunk)) {
        writers.alone(
            () -> {
              if (isDue.test(chunk)) {
                drain(
                    chunk,
                    ceiling > limit(),
                    mayUseAllOfFile ? Math.max(ceiling, limit()) : limit() + overdraft());
              }
            });
        contents.removals.tell();
      }
    }
  }

  /**
   * Gives chunks back until a step succeeds that needs room under the limit. The caller is alone.
   */
  void freeUntil(BooleanSupplier step) {
    // Skip a chunk whose loss would evict more than an ordinary chunk holds.
    long affordable = memory.chunkSizes().largest() + Math.max(0, quota.room());
    Iterator<HeldChunk> chunks =
        bySurplus().stream()
            .filter(chunk -> !isPinned(chunk) && (!chunk.isInUse() || chunk.size() <= affordable))
            .iterator();
    while (!step.getAsBoolean() && !memory.isFrozen() && chunks.hasNext()) {
      drain(chunks.next(), false, limit() + overdraft());
    }
  }

  /** Gives back the leaving chunks whose pins have closed. The caller is alone. */
  void finishUnpinned() {
    for (HeldChunk chunk : leaving.keySet()) {
      if (!isPinned(chunk)) {
        // A pool has no fences, so entries may have come since.
        try (FencedSpans again = fence(chunk)) {
          moves.drain(chunk, again, false);
        }
        finish(chunk);
      }
    }
  }

  private FencedSpans fence(HeldChunk chunk) {
    return contents.store.blocks().fence(List.of(new Span(chunk.start(), chunk.end())));
  }

  /**
   * Empties a chunk, and gives it back unless it holds a pin. The caller is alone.
   *
   * @param mayReplace whether new chunks may take its place, as far as they fit the limit
   * @param fileLimit how far into a file those may lie
   */
  private void drain(HeldChunk chunk, boolean mayReplace, long fileLimit) {
    // Expired entries give up their places first. Twice the bytes, as some lie in this chunk.
    long _ = contents.expiry.dropDue(2 * chunk.size());
    if (!chunk.isInUse() || leaving.containsKey(chunk)) {
      memory.releaseRegardless(chunk);
      return;
    }
    long rest = stayingBytes() - chunk.size();
    boolean mayGrow = mayReplace && rest < memory.capacity();
    if (!mayGrow && rest < memory.capacity() && !holdsOneLargeEntry(chunk)) {
      // Or the entries that happen to lie in it would go, and not those that are worth least.
      quota.evictToFit(rest, Long.MAX_VALUE);
    }
    FencedSpans room = fence(chunk);
    try {
      leaving.put(chunk, room);
      allowOverdraft();
      limitFileTo(fileLimit);
      moves.drain(chunk, room, mayGrow);
    } finally {
      allowOverdraft();
      if (!leaving.containsKey(chunk)) {
        room.close();
      } else if (!isPinned(chunk)) {
        finish(chunk);
      } else {
        isDelayed = true;
      }
    }
  }

  /**
   * Lifts the fence of a chunk that is leaving, and gives it back if it is empty. The caller is
   * alone.
   */
  private void finish(HeldChunk chunk) {
    FencedSpans room = leaving.get(chunk);
    if (room != null) {
      room.close();
      leaving.remove(chunk);
      // A decorator holds freed blocks back, and a pool its empty pages.
      if (chunk.isInUse()) {
        memory.reclaim(Reclaimable.Need.SHORTAGE);
      }
      memory.releaseRegardless(chunk);
      allowOverdraft();
    }
  }

  /** Lets new chunks take the place of those that are leaving, within the former limit. */
  private void allowOverdraft() {
    memory.setOverdraft(overdraft());
    limitFileTo(limit() + overdraft());
  }

  private long overdraft() {
    return Math.clamp(ceiling - limit(), 0, leavingBytes());
  }

  private void limitFileTo(long bytes) {
    HeapFile file = contents.store.file();
    if (file != null) {
      file.source().setOverdraft(bytes - limit());
    }
  }
}
