package dev.heapsmith.handles;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * The handles' entries, by index. The lowest unused ones serve first, so that the higher pages
 * empty, and can go. A platform thread keeps a few unused ones to itself.
 */
final class Entries {
  /** So many empty pages stay, 1 MiB in all, for a count of handles that swings. */
  private static final int MOST_EMPTY_PAGES = 64;

  private static final int STASHES = 256;
  private static final int BATCH = 32;

  private static final class Stash {
    final Thread owner = Thread.currentThread();
    final int[] indices = new int[2 * BATCH];
    int count;
  }

  private final @Nullable Stash[] stashes = new Stash[STASHES];
  private volatile @Nullable EntryPage[] pages = new EntryPage[1];

  /** By page that has gone: where its generations go on, so that its handles stay stale. Or 0. */
  @GuardedBy("this")
  private int[] nextGenerations = new int[1];

  /** The pages that have no unused entry. */
  @GuardedBy("this")
  private final BitSet full = new BitSet();

  /** No page below this has one. */
  @GuardedBy("this")
  private int lowestWithRoom;

  @GuardedBy("this")
  private int emptyPages;

  /** Returns an index above all that are in use. */
  int end() {
    return (int) Math.min(Integer.MAX_VALUE, (long) pages.length << EntryPage.SHIFT);
  }

  /** Returns the page of an entry, or null if there is none. The index may be any number. */
  @Nullable EntryPage pageOf(int index) {
    @Nullable EntryPage[] all = pages;
    return index >>> EntryPage.SHIFT < all.length ? all[index >>> EntryPage.SHIFT] : null;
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
    int number = full.nextClearBit(lowestWithRoom);
    lowestWithRoom = number;
    checkState(number < Integer.MAX_VALUE >>> EntryPage.SHIFT, "there are 2^31 handles already");
    EntryPage page = pageOf(number << EntryPage.SHIFT);
    if (page == null) {
      page = newPage(number);
      page.linkUnused(number << EntryPage.SHIFT);
    } else if (page.unused() == EntryPage.SIZE) {
      emptyPages--;
    }
    if (page.unused() == 1) {
      full.set(number);
    }
    return page.take();
  }

  private synchronized EntryPage newPage(int number) {
    int length = Math.max(pages.length, 2 * Integer.highestOneBit(number));
    if (length > pages.length) {
      nextGenerations = Arrays.copyOf(nextGenerations, length);
    }
    @Nullable EntryPage[] all = length > pages.length ? Arrays.copyOf(pages, length) : pages;
    EntryPage page = new EntryPage(nextGenerations[number] != 0 ? nextGenerations[number] : 1);
    all[number] = page;
    pages = all;
    return page;
  }

  private synchronized void giveShared(int index) {
    int number = index >>> EntryPage.SHIFT;
    EntryPage page = requireNonNull(pageOf(index));
    page.give(index);
    if (page.unused() == 1) {
      full.clear(number);
      lowestWithRoom = Math.min(lowestWithRoom, number);
    } else if (page.unused() == EntryPage.SIZE && emptyPages < MOST_EMPTY_PAGES) {
      emptyPages++;
    } else if (page.unused() == EntryPage.SIZE) {
      nextGenerations[number] = page.nextGeneration();
      pages[number] = null;
    }
  }
}
