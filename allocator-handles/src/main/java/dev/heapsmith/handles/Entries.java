package dev.heapsmith.handles;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Two words for each handle, in arrays that never move, and the list of those that are unused. A
 * platform thread keeps a few unused ones to itself.
 *
 * <p>An unused entry's second word is the index of the next on the shared list.
 */
final class Entries {
  static final int NONE = 0;

  private static final int PAGE_SHIFT = 12;
  private static final int PAGE_MASK = (1 << PAGE_SHIFT) - 1;
  private static final int STASHES = 256;
  private static final int BATCH = 32;

  private static final class Stash {
    final Thread owner = Thread.currentThread();
    final int[] indices = new int[2 * BATCH];
    int count;
  }

  private final @Nullable Stash[] stashes = new Stash[STASHES];
  private volatile long[] @Nullable [] pages = new long[1][];

  @GuardedBy("this")
  private int firstUnused = NONE;

  private volatile int end = NONE + 1;

  /** Returns an index above all that were ever used. */
  int end() {
    return end;
  }

  /** Returns the array that holds an entry, or null for any number that is no index. */
  long @Nullable [] pageOf(int index) {
    long[] @Nullable [] all = pages;
    return index >>> PAGE_SHIFT < all.length ? all[index >>> PAGE_SHIFT] : null;
  }

  /** Returns where an entry's first word lies in its array. */
  static int at(int index) {
    return 2 * (index & PAGE_MASK);
  }

  int take() {
    Stash stash = stash();
    if (stash == null) {
      return takeShared();
    } else if (stash.count == 0) {
      refill(stash);
    }
    return stash.indices[--stash.count];
  }

  void give(int index) {
    Stash stash = stash();
    if (stash == null) {
      giveShared(index);
      return;
    } else if (stash.count == stash.indices.length) {
      spill(stash);
    }
    stash.indices[stash.count++] = index;
  }

  private @Nullable Stash stash() {
    Thread thread = Thread.currentThread();
    Stash stash = stashes[(int) thread.threadId() & (STASHES - 1)];
    return stash != null && stash.owner == thread
        ? stash
        : thread.isVirtual() || (stash != null && stash.owner.isAlive()) ? null : newStash();
  }

  private synchronized @Nullable Stash newStash() {
    int slot = (int) Thread.currentThread().threadId() & (STASHES - 1);
    Stash former = stashes[slot];
    if (former != null && former.owner.isAlive()) {
      return null;
    }
    while (former != null && former.count > 0) {
      giveShared(former.indices[--former.count]);
    }
    stashes[slot] = new Stash();
    return stashes[slot];
  }

  private synchronized void refill(Stash stash) {
    while (stash.count < BATCH) {
      int index = takeShared();
      stash.indices[stash.count++] = index;
    }
  }

  private synchronized void spill(Stash stash) {
    while (stash.count > BATCH) {
      giveShared(stash.indices[--stash.count]);
    }
  }

  private synchronized int takeShared() {
    int index = firstUnused;
    if (index != NONE) {
      firstUnused = (int) requireNonNull(pageOf(index))[at(index) + 1];
      return index;
    }
    index = end;
    checkState(index < Integer.MAX_VALUE, "there are 2^31 handles already");
    if (pageOf(index) == null) {
      long[] @Nullable [] all =
          index >>> PAGE_SHIFT < pages.length ? pages : Arrays.copyOf(pages, 2 * pages.length);
      all[index >>> PAGE_SHIFT] = new long[2 << PAGE_SHIFT];
      pages = all;
    }
    end = index + 1;
    return index;
  }

  private synchronized void giveShared(int index) {
    requireNonNull(pageOf(index))[at(index) + 1] = firstUnused;
    firstUnused = index;
  }
}
