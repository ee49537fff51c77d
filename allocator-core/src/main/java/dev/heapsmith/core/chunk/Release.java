package dev.heapsmith.core.chunk;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.core.monitor.HeapEvents;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives an empty chunk back to its source. If the source throws, the chunk stays. */
final class Release extends Errand {
  private static final Logger log = LoggerFactory.getLogger(Release.class);

  private final HeldChunk chunk;
  private boolean departed;
  private boolean gone;

  Release(Chunks chunks, HeldChunk chunk) {
    super(chunks);
    this.chunk = chunk;
  }

  @Override
  @GuardedBy("chunks")
  boolean depart() {
    departed = chunks.held.contains(chunk) && chunks.purger.mayRelease(chunk);
    if (departed) {
      chunks.tenants.forEach(tenant -> tenant.detach(chunk));
      chunks.sendAway(chunk);
    }
    return departed;
  }

  @Override
  void travel() {
    boolean wasInDoubt = chunk.inDoubt;
    try {
      chunk.inDoubt = true;
      chunk.source.release(chunk.original);
      gone = true;
      HeapEvents.chunkReleased(chunks.config().name(), chunk.size());
    } catch (RuntimeException e) {
      chunk.inDoubt = wasInDoubt;
      if (chunk.failedReleases++ == 0) {
        log.warn(
            "{}: releasing {} bytes failed, as it does while I/O holds them; they stay counted, and are released later",
            chunks,
            chunk.size(),
            e);
      }
    }
  }

  @Override
  @GuardedBy("chunks")
  void settle() {
    if (gone) {
      chunks.budget.releasedBytes += chunks.held.contains(chunk) ? chunk.size() : 0;
      chunks.remove(chunk);
      chunks.noteNews();
    } else if (departed) {
      chunks.takeBack(chunk);
    }
  }
}
