package dev.heapsmith.slab;

import dev.heapsmith.core.Usage;
import dev.heapsmith.pool.page.PageList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The pages of one cache, or of the depot. Only the inbox may be used without the owner's lock. A
 * page with no slot to give is on no list: the free that opens it brings it back.
 */
final class PageOwner {
  private final List<PageList<SlabPage>> partial = listPerClass();
  private final List<PageList<SlabPage>> empty = listPerClass();
  private final long[] ownedBytes = new long[SizeClasses.COUNT];
  private final AtomicReference<@Nullable SlabPage> inbox = new AtomicReference<>();
  private final @Nullable Cache cache;
  private int pageCount;
  private long emptyBytes;
  private long collected;
  private long collectedBytes;
  private volatile boolean retired;

  /** Creates the owner for a cache, or with null for the depot. */
  PageOwner(@Nullable Cache cache) {
    this.cache = cache;
  }

  private static List<PageList<SlabPage>> listPerClass() {
    return Stream.generate(PageList<SlabPage>::new).limit(SizeClasses.COUNT).toList();
  }

  long ownedBytes(int sizeClass) {
    return ownedBytes[sizeClass];
  }

  long emptyBytes() {
    return emptyBytes;
  }

  boolean ownsPages() {
    return pageCount > 0;
  }

  /** Returns a page with a slot to give, sparing the empty ones; or null. */
  @Nullable SlabPage openPage(int sizeClass) {
    SlabPage page = partial.get(sizeClass).first();
    return page != null ? page : empty.get(sizeClass).first();
  }

  void adopt(SlabPage page) {
    page.cache = cache;
    page.owner = this;
    pageCount++;
    ownedBytes[page.sizeClass] += page.bytes();
    file(page);
  }

  /** Lets go of a page, whose next owner the caller sets. */
  void disown(SlabPage page) {
    emptyBytes -= empty.get(page.sizeClass).holds(page) ? page.bytes() : 0;
    PageList.unlist(page);
    pageCount--;
    ownedBytes[page.sizeClass] -= page.bytes();
  }

  /** Moves a page to the list that it now belongs on. */
  void file(SlabPage page) {
    PageList<SlabPage> empties = empty.get(page.sizeClass);
    emptyBytes -= empties.holds(page) ? page.bytes() : 0;
    if (!page.isOpen()) {
      PageList.unlist(page);
    } else if (page.isEmpty()) {
      empties.add(page);
      emptyBytes += page.bytes();
    } else {
      partial.get(page.sizeClass).add(page);
    }
  }

  /** Makes a slot available again. */
  void giveSlot(SlabPage page, int slot) {
    page.giveSlot(slot);
    if (page.available() == 1 || page.isEmpty()) {
      file(page);
    }
  }

  /** Shows the empty pages, and perhaps the partial ones. The action may take them away. */
  void forEachOpenPage(boolean alsoPartial, Consumer<SlabPage> action) {
    for (int sizeClass = 1; sizeClass < SizeClasses.COUNT; sizeClass++) {
      if (ownedBytes[sizeClass] > 0) {
        forEach(empty.get(sizeClass), action);
        if (alsoPartial) {
          forEach(partial.get(sizeClass), action);
        }
      }
    }
  }

  private static void forEach(PageList<SlabPage> list, Consumer<SlabPage> action) {
    for (SlabPage page = list.first(), next; page != null; page = next) {
      next = list.after(page);
      action.accept(page);
    }
  }

  /** Says, from any thread, that a page has slots to collect. */
  void post(SlabPage page) {
    do {
      page.nextInInbox = inbox.get();
    } while (!inbox.compareAndSet(page.nextInInbox, page));
    if (retired) {
      collect(unused -> {});
    }
  }

  boolean hasPost() {
    return inbox.get() != null;
  }

  /** Takes in what other threads freed, and forwards the pages that have changed hands. */
  void collect(Consumer<SlabPage> onCollected) {
    for (SlabPage page = hasPost() ? inbox.getAndSet(null) : null, next;
        page != null;
        page = next) {
      next = page.nextInInbox;
      page.nextInInbox = null;
      if (page.owner == this) {
        int count = page.collectRemote();
        collected += count;
        collectedBytes += count * page.slotSize();
        file(page);
        onCollected.accept(page);
      } else {
        page.postToOwner();
      }
    }
  }

  /** Ends an owner that has no pages. Whoever still posts to it does the forwarding. */
  void retire() {
    retired = true;
    collect(unused -> {});
  }

  long collectedBytes() {
    return collectedBytes;
  }

  /** Counts the remote frees that were collected. */
  void addCollectedTo(Usage total) {
    total.add(0, collected, -collectedBytes);
  }

  /** Counts the remote frees that wait. Racing calls may relink the pages, hence the bound. */
  void addPostedTo(Usage total, long maxPages) {
    long steps = maxPages;
    for (SlabPage page = inbox.get(); page != null && steps-- > 0; page = page.nextInInbox) {
      int count = page.countRemote();
      total.add(0, count, -count * page.slotSize());
    }
  }
}
