package dev.heapsmith.core;

import static com.google.common.base.Preconditions.checkState;

import dev.heapsmith.HeapConfig;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A heap's lock, which also knows when the heap is closed or is being walked. */
abstract class LockedHeap extends AbstractHeap {
  private final SpinLock lock = new SpinLock();
  private boolean synchronised;
  private boolean hasWorkAfterUnlock;
  private volatile boolean closed;
  private volatile @Nullable Thread walker;

  LockedHeap(HeapConfig config, boolean synchronised) {
    super(config);
    this.synchronised = synchronised;
  }

  /** Does what was {@linkplain #deferWork deferred} because it calls the source. */
  abstract void workAfterUnlock();

  /** Takes the lock of an open heap. It is not reentrant. */
  protected final void lock() {
    lockEvenIfClosed();
    if (closed) {
      lock.unlock();
      checkOpen();
    }
  }

  final void lockEvenIfClosed() {
    if (!(synchronised ? lock.tryLock() : lock.tryLockAlone())) {
      checkNotWalking();
      lock.lock();
    }
  }

  /** Leaves the lock, and then releases any chunk that emptied under it and is not to be kept. */
  protected final void unlock() {
    if (hasWorkAfterUnlock) {
      hasWorkAfterUnlock = false;
      lock.unlock();
      workAfterUnlock();
    } else {
      lock.unlock();
    }
  }

  final void deferWork() {
    hasWorkAfterUnlock = true;
  }

  /** Runs an action under the lock. */
  protected final void locked(Runnable action) {
    lock();
    try {
      action.run();
    } finally {
      unlock();
    }
  }

  /**
   * Reads for a thread that may not be a caller: under the lock if callers take it, else racily.
   */
  final <T> T observe(Supplier<T> read) {
    if (!synchronised || walker == Thread.currentThread()) {
      return read.get();
    }
    lock.lock();
    try {
      return read.get();
    } finally {
      lock.unlock();
    }
  }

  final boolean isSynchronised() {
    return synchronised;
  }

  final void setSynchronised(boolean synchronised) {
    locked(() -> this.synchronised = synchronised);
  }

  /** Runs a visitor. The lock is held, so a call back in is refused rather than left to hang. */
  final void visiting(Runnable walk) {
    walker = Thread.currentThread();
    try {
      walk.run();
    } finally {
      walker = null;
    }
  }

  /** Throws {@link IllegalStateException} if the caller is a visitor of {@link #walk}. */
  protected final void checkNotWalking() {
    checkState(
        walker != Thread.currentThread(), "a visitor may not call %s while it walks it", this);
  }

  final void markClosed() {
    closed = true;
  }

  final boolean isClosed() {
    return closed;
  }

  @Override
  protected final void checkOpen() {
    checkState(!closed, "%s is closed", this);
  }
}
