package dev.heapsmith.pool.page;

import dev.heapsmith.core.block.Usage;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The pages of one cache, or of the depot, each filed by its class and how full it is. Only {@link
 * #post} may be used without the owner's lock.
 */
final class PageOwner {
  static final int UNLISTED = -1;

  // In the order in which they serve: the empty ones are spared, and the full ones cannot.
  static final int PARTIAL = 0;

  /** The depot's pages of which over a third is free. */
  static final int SPARSE = 1;

  static final int DRAINING = 2;
  static final int EMPTY = 3;
  static final int FULL = 4;
  private static final int LISTS = 5;

  // Sets of kinds, one to a bit.
  static final int IN_USE = 1 << PARTIAL | 1 << SPARSE | 1 << DRAINING;
  static final int UNUSED = 1 << EMPTY;
  static final int ANY = -1;

  /** Null for the depot. */
  final @Nullable ThreadCache cache;

  /**
   * What the depot has on record for the cache: its last report, and the pages that changed hands
   * since.
   */
  final Usage reported = new Usage();

  private final int id;

  private final @Nullable SlotPage[] heads;
  private final long[] ownedBytes;

  /** By class: the slots of its pages that are not available. */
  private final long[] taken;

  private int pageCount;
  private long emptyBytes;

  private final Inbox inbox;

  PageOwner(@Nullable ThreadCache cache, int id, int sizeClasses) {
    this.id = id;
    this.cache = cache;
    heads = new SlotPage[LISTS * sizeClasses];
    ownedBytes = new long[sizeClasses];
    taken = new long[sizeClasses];
    inbox = new Inbox(sizeClasses);
  }

  /** Forgets all pages, without following a link. */
  void clear() {
    Arrays.fill(heads, null);
    Arrays.fill(ownedBytes, 0);
    Arrays.fill(taken, 0);
    pageCount = 0;
    emptyBytes = 0;
    reported.clear();
  }

  long ownedBytes(int sizeClass) {
    return ownedBytes[sizeClass];
  }

  long taken(int sizeClass) {
    return taken[sizeClass];
  }

  long emptyBytes() {
    return emptyBytes;
  }

  boolean ownsPages() {
    return pageCount > 0;
  }

  @Nullable SlotPage first(int sizeClass, int kind) {
    return heads[LISTS * sizeClass + kind];
  }

  /** Returns a page with a slot to give, of the first kinds up to one; or null. */
  @Nullable SlotPage openPage(int sizeClass, int lastKind) {
    SlotPage page = null;
    for (int kind = PARTIAL; kind <= lastKind && page == null; kind++) {
      page = first(sizeClass, kind);
    }
    return page;
  }

  /** Takes a page that is on no list. The depot's lock is held. */
  void adopt(SlotPage page) {
    page.owner = this;
    page.setCells(Marks.OWNER, id, page.sizeClass);
    // Whoever frees remotely reads the owner after marking, so one of us sees the other.
    page.collectRemote();
    count(page, 1);
    file(page);
  }

  /** Lets go of a page, which the caller dissolves or has adopted. */
  void disown(SlotPage page) {
    unlist(page);
    count(page, -1);
  }

  private void count(SlotPage page, int sign) {
    pageCount += sign;
    ownedBytes[page.sizeClass] += sign * page.bytes;
    noteTaken(page.sizeClass, sign * page.taken());
  }

  /** Takes note that a page has given slots, or with a negative count has been given them. */
  void noteTaken(SlotPage page, int count) {
    noteTaken(page.sizeClass, count);
    file(page);
  }

  /** Like {@link #noteTaken(SlotPage, int)}, for pages that the caller has filed. */
  void noteTaken(int sizeClass, int count) {
    taken[sizeClass] += count;
  }

  /** Moves a page to the list that it now belongs on. */
  void file(SlotPage page) {
    int kind =
        page.purging || page.available == 0
            ? FULL
            : page.isEmpty()
                ? EMPTY
                : page.draining ? DRAINING : cache == null && page.isSparse() ? SPARSE : PARTIAL;
    int list = LISTS * page.sizeClass + kind;
    if (cache == null) {
      page.setLiveBlocks(page.taken());
    }
    if (page.list != list) {
      unlist(page);
      SlotPage head = heads[list];
      page.previous = null;
      page.next = head;
      if (head != null) {
        head.previous = page;
      }
      heads[list] = page;
      page.list = list;
      emptyBytes += kind == EMPTY ? page.bytes : 0;
    }
  }

  private void unlist(SlotPage page) {
    if (page.list != UNLISTED) {
      if (page.previous == null) {
        heads[page.list] = page.next;
      } else {
        page.previous.next = page.next;
      }
      if (page.next != null) {
        page.next.previous = page.previous;
      }
      emptyBytes -= page.list % LISTS == EMPTY ? page.bytes : 0;
      page.list = UNLISTED;
    }
  }

  /** Returns the first page of some kinds, of any class, or null. */
  @Nullable SlotPage firstOf(int kinds) {
    return firstFrom(0, kinds);
  }

  /** Returns the page after one. Ask before taking that away. */
  @Nullable SlotPage nextOf(int kinds, SlotPage page) {
    return page.next != null ? page.next : firstFrom(page.list + 1, kinds);
  }

  private @Nullable SlotPage firstFrom(int firstList, int kinds) {
    for (int list = firstList; list < heads.length; list++) {
      if ((kinds >> (list % LISTS) & 1) != 0 && heads[list] != null) {
        return heads[list];
      }
    }
    return null;
  }

  List<SlotPage> all(int kinds) {
    return Stream.iterate(firstOf(kinds), Objects::nonNull, page -> nextOf(kinds, page)).toList();
  }

  /** Takes in what other threads have freed. */
  void collect() {
    for (int sizeClass = 1; sizeClass < taken.length && !inbox.isEmpty(); sizeClass++) {
      collect(sizeClass);
    }
  }

  /** Takes in what other threads have freed of one class, and returns how many slots. */
  int collect(int sizeClass) {
    int slots = 0;
    for (int left = inbox.count(sizeClass); left > 0; left--) {
      SlotPage page = inbox.take(sizeClass);
      int count = page.owner == this ? page.collectRemote() : 0;
      if (count > 0) {
        noteTaken(page, -count);
        slots += count;
      }
    }
    return slots;
  }

  /** Tells the owner, from any thread, that a page has slots to collect. */
  void post(SlotPage page) {
    inbox.post(page);
  }

  boolean hasPosts() {
    return !inbox.isEmpty();
  }

  /** Takes the remote frees that wait off some counters. */
  void subtractPosted(Usage total) {
    for (SlotPage page : hasPosts() ? inbox.distinctPages() : List.<SlotPage>of()) {
      int count = page.owner == this ? page.countRemote() : 0;
      total.add(0, -count, -count * page.usable);
    }
  }
}
