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

  static final int MOST = Integer.MAX_VALUE - EntryPages.SIZE;

  private static final int STASHES = 256;
  private static final int BATCH = 32;

  private static final class Stash {
    final Thread owner = Thread.currentThread();
    final long[] keys = new long[2 * BATCH];
    int count;
  }

  private final @Nullable Stash[] stashes = new Stash[STASHES];
  private volatile long[] @Nullable [] pages = new long[1][];

  /** By page that has needed them, and then by entry: the sizes that are too large for a place. */
  private volatile long[] @Nullable [] wideSizes = new long[1][];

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

  private final int firstGeneration;

  Entries(int firstGeneration) {
    this.firstGeneration = firstGeneration;
  }

  /** Returns the page of an entry that a file has. {@link #linkUnused} follows the last of them. */
  long[] pageToRestore(int index) {
    long[] page = pageOf(index);
    return page != null ? page : newPage(index >>> EntryPages.SHIFT);
  }

  synchronized void linkUnused() {
    for (int number = 0; number < pages.length; number++) {
      long[] page = pages[number];
      if (page != null) {
        EntryPages.linkUnused(page, number << EntryPages.SHIFT);
        full.set(number, EntryPages.unused(page) == 0);
      }
    }
  }

  /** Returns a generation above that of each handle so far, for entries that began at 1. */
  synchronized int nextGeneration() {
    int next = firstGeneration;
    for (int number = 0; number < pages.length; number++) {
      long[] page = pages[number];
      int ofPage = page == null ? nextGenerations[number] : EntryPages.nextGeneration(page) + 1;
      next = Integer.compareUnsigned(ofPage, next) > 0 ? ofPage : next;
    }
    return next;
  }

  /** Returns an index above all that are in use. */
  int end() {
    return (int) Math.min(Integer.MAX_VALUE, (long) pages.length << EntryPages.SHIFT);
  }

  /** Returns the page of an entry, or null if there is none. The index may be any number. */
  long @Nullable [] pageOf(int index) {
    long[] @Nullable [] all = pages;
    return index >>> EntryPages.SHIFT < all.length ? all[index >>> EntryPages.SHIFT] : null;
  }

  long sizeIn(long place, int index) {
    long size = EntryPages.narrowSizeIn(place);
    return size != EntryPages.WIDE
        ? size
        : requireNonNull(wideSizes[index >>> EntryPages.SHIFT])[EntryPages.at(index) / 2];
  }

  /** Returns where an entry's size must be stored besides, or null if its place can hold it. */
  long @Nullable [] wideSizesFor(int index, long size) {
    return size < EntryPages.WIDE ? null : wideSizesOf(index >>> EntryPages.SHIFT);
  }

  private synchronized long[] wideSizesOf(int number) {
    if (wideSizes[number] == null) {
      wideSizes[number] = new long[EntryPages.SIZE];
    }
    return requireNonNull(wideSizes[number]);
  }

  void setPlace(long[] page, int index, long address, long size) {
    long[] sizes = wideSizesFor(index, size);
    if (sizes != null) {
      sizes[EntryPages.at(index) / 2] = size;
    }
    page[EntryPages.at(index) + 1] = EntryPages.placeOf(address, size);
  }

  /** Returns the key of an unused entry: its generation, and then its index. */
  long take() {
    Stash stash = stash();
    if (stash == null) {
      return takeShared();
    } else if (stash.count == 0) {
      refill(stash);
    }
    return stash.keys[--stash.count];
  }

  void give(long key) {
    Stash stash = stash();
    if (stash == null) {
      giveShared((int) key);
      return;
    } else if (stash.count == stash.keys.length) {
      spill(stash);
    }
    stash.keys[stash.count++] = key;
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
      giveShared((int) former.keys[--former.count]);
    }
    stashes[slot] = new Stash();
    return stashes[slot];
  }

  private synchronized void refill(Stash stash) {
    while (stash.count < BATCH) {
      long key = takeShared();
      stash.keys[stash.count++] = key;
    }
  }

  private synchronized void spill(Stash stash) {
    while (stash.count > BATCH) {
      giveShared((int) stash.keys[--stash.count]);
    }
  }

  private synchronized long takeShared() {
    int number = full.nextClearBit(lowestWithRoom);
    lowestWithRoom = number;
    checkState(number <= MOST >>> EntryPages.SHIFT, "there are 2^31 handles already");
    long[] page = pageOf(number << EntryPages.SHIFT);
    if (page == null) {
      page = newPage(number);
      EntryPages.linkUnused(page, number << EntryPages.SHIFT);
    } else if (EntryPages.unused(page) == EntryPages.SIZE) {
      emptyPages--;
    }
    if (EntryPages.unused(page) == 1) {
      full.set(number);
    }
    int index = EntryPages.take(page);
    return (EntryPages.state(page, index) & -EntryPages.GENERATION) | index;
  }

  private synchronized long[] newPage(int number) {
    int length = Math.max(pages.length, 2 * Integer.highestOneBit(number));
    if (length > pages.length) {
      nextGenerations = Arrays.copyOf(nextGenerations, length);
      wideSizes = Arrays.copyOf(wideSizes, length);
    }
    long[] @Nullable [] all = length > pages.length ? Arrays.copyOf(pages, length) : pages;
    long[] page =
        EntryPages.create(nextGenerations[number] != 0 ? nextGenerations[number] : firstGeneration);
    all[number] = page;
    pages = all;
    return page;
  }

  private synchronized void giveShared(int index) {
    int number = index >>> EntryPages.SHIFT;
    long[] page = requireNonNull(pageOf(index));
    EntryPages.give(page, index);
    if (EntryPages.unused(page) == 1) {
      full.clear(number);
      lowestWithRoom = Math.min(lowestWithRoom, number);
    } else if (EntryPages.unused(page) == EntryPages.SIZE && emptyPages < MOST_EMPTY_PAGES) {
      emptyPages++;
    } else if (EntryPages.unused(page) == EntryPages.SIZE) {
      nextGenerations[number] = EntryPages.nextGeneration(page);
      pages[number] = null;
      wideSizes[number] = null;
    }
  }
}
