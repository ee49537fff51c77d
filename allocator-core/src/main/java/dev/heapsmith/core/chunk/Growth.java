package dev.heapsmith.core.chunk;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.sync.Headroom;
import java.util.Comparator;
import java.util.function.ObjLongConsumer;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Finds room that the chunks in use lack: in an empty one, in a new one, or by reclaiming. */
public final class Growth {
  /** Bounds the retries of a request while other threads keep changing what there is. */
  private static final int MAX_RETRIES = 32;

  /** An empty chunk is not spent on a block that is smaller by more than this factor. */
  private static final int WORST_FIT = 64;

  /** How hard to look for room in the chunks that are held. */
  public enum Effort {
    USUAL,
    /** The heap cannot grow, so slow searches are worth it. */
    THOROUGH,
    /** The request fails otherwise, so even a large block's chunk may be shared. */
    DESPERATE
  }

  /** Makes blocks. It is called under the heap's lock, inside a change. */
  public interface Placer {
    /** Makes and counts a block, or returns 0. */
    long place(long size, long alignment, Effort effort);

    /** Makes and counts a block, given an empty chunk that could hold it. */
    long placeIn(HeldChunk empty, long size, long alignment);
  }

  private final Chunks chunks;
  private final long unit;
  private final GrowthTurn turn = new GrowthTurn();
  private volatile long sourceCapacity = Alignments.MAX_SIZE;

  /** Prepares to grow by multiples of {@code unit}. */
  public Growth(Chunks chunks, long unit) {
    this.chunks = chunks;
    this.unit = unit;
  }

  /** Returns the most that the limit and the source allow the heap to hold, as last heard. */
  public long capacity() {
    return Math.min(chunks.config().maxSize(), sourceCapacity);
  }

  /** Like {@link #capacity}, having asked the source again unless frozen. No lock is held. */
  public long refreshCapacity() {
    if (!chunks.isFrozen()) {
      sourceCapacity = chunks.calls.capacity();
    }
    return capacity();
  }

  /** Returns the size above which a block gets a chunk to itself. */
  public long largestOrdinaryBlock() {
    return ChunkRequest.largestOrdinaryBlock(chunks.config(), capacity());
  }

  /**
   * Allocates, or throws {@link Refusal}. No lock is held.
   *
   * @param footprint the bytes of a chunk that the block takes up
   */
  public long obtain(Placer placer, long size, long alignment, long footprint) {
    boolean hasAsked = false;
    boolean hasShed = false;
    for (int refusals = 0; ; ) {
      long seen = chunks.version;
      ChunkRequest request;
      Refusal refusal;
      synchronized (chunks) {
        long address = placeInHeld(placer, size, alignment, footprint, Effort.USUAL);
        if (address != 0) {
          return address;
        }
        request =
            ChunkRequest.of(
                chunks.config(), chunks.budget.reserved, capacity(), footprint, unit, alignment);
        refusal = chunks.budget.obstacleTo(request, chunks.promised(), sourceCapacity);
      }
      if (!hasAsked) {
        hasAsked = true;
        if (capacity() != refreshCapacity()) {
          continue;
        }
      }
      if (refusal == null && !hasShed) {
        chunks.reclaim(Tenant.Need.GROWTH);
        hasShed = true;
        continue;
      } else if (refusal == null) {
        try {
          long address = placeInNew(placer, size, request);
          if (address != 0) {
            return address;
          }
          continue;
        } catch (Refusal refused) {
          refusal = refused;
        }
      }
      if (refusal.reason() == AllocationFailure.Reason.TOO_LARGE) {
        throw refusal;
      }
      long address = placeInReclaimed(placer, size, request, seen);
      if (address != 0) {
        return address;
      } else if (++refusals == MAX_RETRIES || !awaitChange(seen)) {
        throw refined(refusal, request);
      }
    }
  }

  @GuardedBy("chunks")
  private long placeInHeld(
      Placer placer, long size, long alignment, long footprint, Effort effort) {
    chunks.enter();
    chunks.begin();
    long address = placer.place(size, alignment, effort);
    HeldChunk empty = address != 0 ? null : emptyChunkFor(footprint, alignment, effort);
    address = empty == null ? address : placer.placeIn(empty, size, alignment);
    chunks.end();
    return address;
  }

  /** Returns the smallest empty chunk that suits a block, or one nearly as good. */
  @GuardedBy("chunks")
  private @Nullable HeldChunk emptyChunkFor(long footprint, long alignment, Effort effort) {
    HeldChunk best = null;
    for (HeldChunk chunk = chunks.firstEmpty; chunk != null; chunk = chunk.nextEmpty) {
      if (!chunk.away
          && !chunk.inDoubt
          && chunk.couldHold(footprint, alignment)
          && (effort == Effort.DESPERATE || suits(chunk, footprint))
          && (best == null || chunk.size() < best.size())) {
        best = chunk;
        if (chunk.size() <= footprint + footprint / 8) {
          break;
        }
      }
    }
    return best;
  }

  /** Tells whether blocks of one size would neither pin an empty chunk nor strand much of it. */
  public boolean suits(HeldChunk empty, long footprint) {
    boolean roomy = chunks.reservedBytes() <= capacity() / 4;
    if (empty.permanent) {
      return true;
    } else if (empty.large) {
      return empty.size() - footprint <= empty.size() / (roomy ? 2 : 16);
    }
    return !chunks.config().isChunkSizeAuto()
        || ((empty.size() <= chunks.config().chunkSize() || empty.size() / WORST_FIT <= footprint)
            && (roomy
                || capacity() <= chunks.config().chunkSize()
                || empty.size() % footprint <= empty.size() / 12));
  }

  /** Returns 0 if the caller is to look again, because another thread was growing the heap. */
  private long placeInNew(Placer placer, long size, ChunkRequest request) {
    chunks.calls.checkNotInsideSource();
    Headroom.ensure();
    boolean inTurn = request.isShareable();
    if (inTurn && !awaitTurn()) {
      return 0;
    }
    try {
      chunks.purger.releaseForGrowth(request.wanted());
      Acquisition acquisition =
          new Acquisition(
              chunks,
              request,
              sourceCapacity,
              false,
              chunk -> placer.placeIn(chunk, size, request.alignment()));
      acquisition.run();
      if (chunks.closed) {
        chunks.purger.releaseAll();
        chunks.checkOpen();
      } else if (acquisition.refusal != null) {
        throw acquisition.refusal;
      }
      return acquisition.result;
    } finally {
      if (inTurn) {
        turn.end();
      }
    }
  }

  private boolean awaitTurn() {
    long seen = chunks.version;
    for (int round = 0; !turn.tryTake(System.nanoTime()); round++) {
      GrowthTurn.pause(round);
      if (chunks.version != seen || chunks.closed) {
        return false;
      }
    }
    return true;
  }

  private long placeInReclaimed(Placer placer, long size, ChunkRequest request, long seen) {
    chunks.reclaim(Tenant.Need.SHORTAGE);
    synchronized (chunks) {
      boolean canRelease = chunks.firstEmpty != null;
      long address =
          placeInHeld(
              placer,
              size,
              request.alignment(),
              request.minimum(),
              canRelease ? Effort.THOROUGH : Effort.DESPERATE);
      if (address != 0 || !canRelease) {
        return address;
      }
    }
    chunks.purger.release(chunk -> true, Long.MAX_VALUE);
    synchronized (chunks) {
      // What went back may make room for a chunk that suits.
      return chunks.version != seen
          ? 0
          : placeInHeld(placer, size, request.alignment(), request.minimum(), Effort.DESPERATE);
    }
  }

  /** Waits for what is at the source, and tells whether anything has changed since {@code seen}. */
  private boolean awaitChange(long seen) {
    return (chunks.hasErrands() && chunks.awaitErrands(() -> chunks.version != seen))
        || chunks.version != seen;
  }

  private Refusal refined(Refusal refusal, ChunkRequest request) {
    synchronized (chunks) {
      return refusal.reason() == AllocationFailure.Reason.FROZEN
              && chunks.held.stream()
                  .noneMatch(chunk -> chunk.couldHold(request.minimum(), request.alignment()))
          ? new Refusal(
              AllocationFailure.Reason.TOO_LARGE,
              request.alignment(),
              "it is frozen, and none of its chunks is large enough")
          : refusal;
    }
  }

  /**
   * Has the source resize a large block's chunk, and returns where the block is now; or 0, if it
   * has to be copied. No lock is held.
   *
   * @param onResized is given the new chunk and the block's old size, under the lock
   */
  public long resize(
      HeldChunk chunk, long blockSize, long alignment, ObjLongConsumer<HeldChunk> onResized) {
    Resizing resizing = new Resizing(chunks, chunk, blockSize, alignment, onResized);
    try {
      if (!resizing.run() && resizing.lackedRoom && blockSize <= capacity()) {
        chunks.reclaim(Tenant.Need.SHORTAGE);
        chunks.purger.release(empty -> true, Long.MAX_VALUE);
        resizing.run();
      }
      chunks.purger.releaseUnwanted();
    } catch (Error e) {
      // The block has moved, so the caller must learn where to. The next call settles the records.
      if (resizing.address == 0) {
        throw e;
      }
    }
    return resizing.address;
  }

  /**
   * Makes chunks of at least {@code bytes} in all stay for good, or throws {@link Refusal}. New
   * ones are touched, and shown to {@code use} under the lock. No lock is held.
   */
  public void keep(long bytes, long alignment, ToLongFunction<HeldChunk> use) {
    long block = Alignments.up(unit, Alignments.GRANULE);
    for (long missing = markPermanent(bytes); missing > 0; missing = markPermanent(bytes)) {
      HeapConfig config = chunks.config();
      long units =
          Math.ceilDiv(
              config.isChunkSizeAuto()
                  ? missing
                  : Math.min(missing, config.chunkSize() / unit * unit),
              unit);
      Acquisition acquisition =
          new Acquisition(
              chunks,
              new ChunkRequest(
                  block,
                  Alignments.up(Math.max(1, units) * unit, Alignments.GRANULE),
                  unit,
                  Math.max(alignment, Alignments.GRANULE),
                  false,
                  true),
              sourceCapacity,
              true,
              use);
      acquisition.run();
      chunks.checkOpen();
      if (acquisition.refusal != null) {
        throw acquisition.refusal;
      }
    }
  }

  private long markPermanent(long bytes) {
    synchronized (chunks) {
      chunks.enter();
      long missing = bytes;
      for (HeldChunk chunk :
          chunks.held.stream()
              .filter(held -> !held.away && !held.inDoubt)
              .sorted(Comparator.comparing(held -> !held.permanent))
              .toList()) {
        chunk.permanent = missing > 0;
        missing -= chunk.size() / unit * unit;
      }
      return missing;
    }
  }
}
