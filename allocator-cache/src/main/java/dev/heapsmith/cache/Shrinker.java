package dev.heapsmith.cache;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Hoarder;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.handles.file.HeapFile;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;

/**
 * Gives chunks back, for a lower limit or for the index. It evicts by the policy until the entries
 * fit, and then empties one chunk at a time, so that puts go on in between.
 */
final class Shrinker {
  private final Contents contents;
  private final Memory memory;
  private final Writers writers;
  private final Quota quota;
  private final Moves moves;

  /** The highest limit since the heap was last within its own. No overdraft exceeds it. */
  private volatile long ceiling;

  private volatile boolean isDelayed;

  Shrinker(Contents contents, Writers writers, Quota quota, Moves moves) {
    this.contents = contents;
    this.writers = writers;
    this.quota = quota;
    this.moves = moves;
    memory = requireNonNull(contents.store.blocks().memory());
    ceiling = memory.config().maxSize();
  }

  /** Goes on with a limit that pins have kept from being met. */
  void retry() {
    if (isDelayed) {
      meetLimit();
    }
  }

  /** Runs a change of the configuration while no put is under way, and then meets the limit. */
  void follow(Runnable change) {
    writers.alone(change);
    meetLimit();
  }

  /** Brings the heap within its limit, as far as pins allow. */
  private void meetLimit() {
    long limit = memory.config().maxSize();
    // A frozen heap gives nothing back, so evicting would not help.
    isDelayed = memory.isFrozen();
    if (isDelayed) {
      return;
    }
    evictToFit(limit);
    if (isOverLimit() && !contents.store.blocks().canClearRoom()) {
      writers.alone(moves.compactor::compactToLimit);
    }
    drainSurplus(true);
    // Entries that have had to move beyond the limit of a file now come back.
    drainSurplus(false);
    isDelayed = memory.chunks().stream().anyMatch(this::isSurplus);
    ceiling = isDelayed || limit != memory.config().maxSize() ? Math.max(ceiling, limit) : limit;
  }

  /** Unlike {@link Memory#isAboveLimit}, this allows for no overdraft. */
  private boolean isOverLimit() {
    return memory.reservedBytes() > memory.capacity();
  }

  private void drainSurplus(boolean mayUseAllOfFile) {
    for (HeldChunk chunk : bySurplus()) {
      if (isSurplus(chunk)) {
        writers.alone(
            () -> {
              if (isSurplus(chunk)) {
                drain(chunk, mayUseAllOfFile);
              }
            });
        contents.removals.tell();
      }
    }
  }

  /**
   * Tells whether a chunk must go: it is one too many, or none that a new cache with this limit
   * would have.
   */
  private boolean isSurplus(HeldChunk chunk) {
    HeapFile file = contents.store.file();
    return isOverLimit()
        || isOversized(chunk)
        || (file != null
            && chunk.end() - file.records().firstAddress() > memory.config().maxSize());
  }

  /** The index shrinks as entries go, which leaves them more room. So this goes in steps. */
  private void evictToFit(long limit) {
    for (long used = usedBytes(), before = Long.MAX_VALUE;
        used > memory.capacity() && used < before && limit == memory.config().maxSize();
        used = usedBytes()) {
      before = used;
      quota.evictToFit(Math.max(memory.capacity(), used - used / 8));
    }
  }

  private long usedBytes() {
    return contents.store.blocks().usage().bytes();
  }

  /**
   * Gives chunks back until a step succeeds that needs room under the limit. The caller is alone.
   */
  void freeUntil(BooleanSupplier step) {
    for (Iterator<HeldChunk> chunks = bySurplus().iterator();
        !step.getAsBoolean() && !memory.isFrozen() && chunks.hasNext(); ) {
      drain(chunks.next(), false);
    }
  }

  /** Returns the chunks in the order in which they are to go. A file gives up its end first. */
  private List<HeldChunk> bySurplus() {
    Map<Integer, List<HeldChunk>> byRank = new TreeMap<>();
    for (HeldChunk chunk : memory.chunks().reversed()) {
      int rank = !chunk.isInUse() ? 0 : isOversized(chunk) ? 1 : holdsOneLargeEntry(chunk) ? 3 : 2;
      byRank.computeIfAbsent(rank, _ -> new ArrayList<>()).add(chunk);
    }
    return byRank.values().stream().flatMap(List::stream).toList();
  }

  private boolean isOversized(HeldChunk chunk) {
    return chunk.size() > 2 * memory.chunkSizes().largest() && !holdsOneLargeEntry(chunk);
  }

  /** With no lock, this is a hint. */
  private static boolean holdsOneLargeEntry(HeldChunk chunk) {
    return chunk.sizeIfUndisturbed(chunk.start()) > chunk.size() / 2;
  }

  /** Empties a chunk and gives it back, unless it holds a pin. The caller is alone. */
  private void drain(HeldChunk chunk, boolean mayUseAllOfFile) {
    List<Span> whole = List.of(new Span(chunk.start(), chunk.end()));
    long rest = memory.reservedBytes() - chunk.size();
    // The chunk no longer counts, so that its entries can move to new ones that fit the limit.
    long overdraft = Math.clamp(ceiling - memory.config().maxSize(), 0, chunk.size());
    boolean mayGrow = overdraft > 0 && rest < memory.capacity();
    try {
      if (chunk.isInUse()
          && contents.pins.barFrom(
                  pinned -> pinned.subSet(chunk.start(), chunk.end()).isEmpty() ? whole : null)
              != null) {
        if (!mayGrow && rest < memory.capacity() && !holdsOneLargeEntry(chunk)) {
          // Or the entries that happen to lie in it would go, and not those that are worth least.
          quota.evictToFit(rest);
        }
        memory.setOverdraft(mayGrow ? overdraft : 0);
        limitFileTo(
            mayUseAllOfFile
                ? Math.max(ceiling, memory.config().maxSize())
                : memory.config().maxSize());
        moves.clear(
            chunk.isInUse() ? whole : List.of(),
            mayGrow ? moves::moveAnywhereOrEvict : moves::moveOrEvict);
        // A decorator holds freed blocks back, and a pool its empty pages.
        if (chunk.isInUse()) {
          memory.reclaim(Hoarder.Need.SHORTAGE);
        }
      }
    } finally {
      memory.setOverdraft(0);
      limitFileTo(memory.config().maxSize());
      contents.pins.liftBar();
    }
    memory.releaseRegardless(chunk);
  }

  private void limitFileTo(long bytes) {
    HeapFile file = contents.store.file();
    if (file != null) {
      file.setLimit(bytes);
    }
  }
}
