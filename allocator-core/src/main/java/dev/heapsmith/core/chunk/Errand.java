package dev.heapsmith.core.chunk;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.core.sync.Headroom;

/**
 * One call to a source: prepared under the heap's lock, made without it, and settled under it
 * again. If an {@link Error} comes between, whoever next repairs the heap settles it.
 */
abstract class Errand {
  final Chunks chunks;

  /** The budget that it has set aside. */
  long promised;

  private volatile boolean stranded;

  Errand(Chunks chunks) {
    this.chunks = chunks;
  }

  /** Returns false if there is nothing to do. */
  @GuardedBy("chunks")
  abstract boolean depart();

  /** Calls the source, and keeps the answer by a plain store. */
  abstract void travel();

  /** Enters the answer in the records. It must cope with none, and with being run again. */
  @GuardedBy("chunks")
  abstract void settle();

  /** Uses what was settled, before any other thread can. */
  @GuardedBy("chunks")
  void arrive() {}

  /** Tells whether the source may be asked to change a chunk that the heap goes on holding. */
  @GuardedBy("chunks")
  final boolean mayChange(HeldChunk chunk) {
    return !chunks.closed && !chunks.budget.frozen && chunks.held.contains(chunk) && !chunk.away;
  }

  /** Returns whether the source was called. */
  final boolean run() {
    Headroom.ensure();
    boolean ended = false;
    try {
      boolean departed = tryToDepart();
      if (departed) {
        travel();
      }
      synchronized (chunks) {
        if (departed) {
          chunks.mend();
          finish();
        }
        ended = true;
        if (departed) {
          arrive();
        }
      }
      return departed;
    } finally {
      if (!ended) {
        stranded = true;
        chunks.needsRepair = true;
      }
    }
  }

  private boolean tryToDepart() {
    synchronized (chunks) {
      chunks.mend();
      chunks.errands.add(this);
      chunks.begin();
      boolean departs = depart();
      chunks.end();
      if (!departs) {
        chunks.errands.remove(this);
      }
      return departs;
    }
  }

  final void settleIfStranded() {
    synchronized (chunks) {
      if (stranded) {
        finish();
      }
    }
  }

  @GuardedBy("chunks")
  private void finish() {
    chunks.begin();
    settle();
    chunks.errands.remove(this);
    chunks.end();
  }
}
