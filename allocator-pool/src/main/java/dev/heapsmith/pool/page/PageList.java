package dev.heapsmith.pool.page;

import org.jspecify.annotations.Nullable;

/** A doubly linked list through the pages themselves. A page is on one list at most. */
public final class PageList<P extends SlotPage> {
  private @Nullable SlotPage head;

  public PageList() {}

  /** Returns the page that was added last, or null. */
  public @Nullable P first() {
    return typed(head);
  }

  public @Nullable P after(P page) {
    return typed(page.next);
  }

  @SuppressWarnings("unchecked") // Only add links pages in.
  private @Nullable P typed(@Nullable SlotPage page) {
    return (P) page;
  }

  public boolean holds(P page) {
    return page.list == this;
  }

  /** Moves a page to the front of this list, unless it is on it already. */
  public void add(P page) {
    if (page.list != this) {
      unlist(page);
      page.list = this;
      page.next = head;
      if (head != null) {
        head.previous = page;
      }
      head = page;
    }
  }

  /** Takes a page off whatever list it is on. */
  public static void unlist(SlotPage page) {
    PageList<?> list = page.list;
    if (list == null) {
      return;
    }
    if (page.previous == null) {
      list.head = page.next;
    } else {
      page.previous.next = page.next;
    }
    if (page.next != null) {
      page.next.previous = page.previous;
    }
    page.list = null;
    page.previous = null;
    page.next = null;
  }
}
