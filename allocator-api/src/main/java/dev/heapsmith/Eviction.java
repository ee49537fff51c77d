package dev.heapsmith;

import java.util.Arrays;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The handler that both forms of {@link HeapErrorHandler#evicting} return.
 *
 * @param evictBlock null if the cache can evict only in its own order
 */
record Eviction(BooleanSupplier evictOne, @Nullable LongConsumer evictBlock)
    implements HeapErrorHandler {
  /** A small request soon meets a block of its own size, for far less than a search for victims. */
  private static final long SMALL_REQUEST = 4096;

  private static final int PATIENCE_FOR_SMALL = 256;

  private static final int BLOCKS_PER_EVICTION = 1024;
  private static final int LARGEST_BATCH = 128;

  @Override
  public Action onFailure(AllocationFailure failure) {
    if (failure.reason() == AllocationFailure.Reason.TOO_LARGE) {
      return Action.THROW;
    }
    boolean patient =
        failure.attempt() <= (failure.size() <= SMALL_REQUEST ? PATIENCE_FOR_SMALL : 1);
    return (!patient && evictVictims(failure)) || evictSome(failure)
        ? Action.TRY_AGAIN
        : Action.THROW;
  }

  /**
   * Evicts one entry, or a few in a cache of many thousands, as a refusal costs more than a put.
   */
  private boolean evictSome(AllocationFailure failure) {
    long batch =
        Math.clamp(failure.heap().stats().liveBlocks() / BLOCKS_PER_EVICTION, 1, LARGEST_BATCH);
    int evicted = 0;
    while (evicted < batch && evictOne.getAsBoolean()) {
      evicted++;
    }
    return evicted > 0;
  }

  private static boolean hasTheBytes(AllocationFailure failure) {
    HeapStats stats = failure.heap().stats();
    long most =
        failure.reason() == AllocationFailure.Reason.LIMIT
            ? failure.heap().config().maxSize()
            : stats.reservedBytes();
    return most - stats.usedBytes() >= failure.size();
  }

  private boolean evictVictims(AllocationFailure failure) {
    if (evictBlock == null || !hasTheBytes(failure)) {
      return false;
    }
    long frees = failure.heap().stats().frees();
    Arrays.stream(failure.victims()).forEach(evictBlock);
    return failure.heap().stats().frees() != frees;
  }
}
