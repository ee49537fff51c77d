package dev.heapsmith.core.chunk;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.HeapConfig;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Has the source drop the pages under one hole of a chunk, which is out of use meanwhile. */
final class HolePurge extends Errand {
  private static final Logger log = LoggerFactory.getLogger(HolePurge.class);

  private final HeldChunk chunk;
  private final long from;
  private boolean pinned;
  private boolean wasHuge;
  private long start;
  private long size;
  private boolean dropped;

  HolePurge(Chunks chunks, HeldChunk chunk, long from) {
    super(chunks);
    this.chunk = chunk;
    this.from = from;
  }

  /** Returns where to look for the next hole. */
  long end() {
    return start + size;
  }

  @Override
  @GuardedBy("chunks")
  boolean depart() {
    if (!mayChange(chunk) || chunk.occupied == 0 || chunk.holeStart != 0) {
      return false;
    }
    pinned = true;
    chunk.pins++;
    if (from == chunk.start()) {
      chunk.notePurged();
    }
    chunks.tenants.forEach(tenant -> tenant.claimHole(chunk, from));
    start = chunk.holeStart;
    size = chunk.holeSize;
    if (start == 0) {
      settle();
      return false;
    }
    wasHuge = chunk.huge && chunks.config().hugePages() != HeapConfig.HugePages.ALWAYS;
    chunk.huge &= !wasHuge;
    return true;
  }

  @Override
  void travel() {
    try {
      if (wasHuge) {
        // Or the kernel would fill the hole again.
        chunks.calls.setHuge(chunk, false);
      }
      dropped = chunk.source.purge(chunk.memory().asSlice(start - chunk.start(), size));
    } catch (RuntimeException e) {
      log.warn("{}: the source failed to purge {} bytes", chunks, size, e);
    }
  }

  @Override
  @GuardedBy("chunks")
  void settle() {
    if (pinned) {
      if (chunk.holeStart != 0 && !chunks.closed) {
        chunks.tenants.forEach(tenant -> tenant.reopenHole(chunk));
        chunks.noteNews();
      }
      chunks.budget.purgedBytes += dropped ? size : 0;
      chunk.holeStart = 0;
      chunk.pins--;
      pinned = false;
    }
  }
}
