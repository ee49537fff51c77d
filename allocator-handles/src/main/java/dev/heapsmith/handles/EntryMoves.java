package dev.heapsmith.handles;

import static dev.heapsmith.handles.EntryPages.BUSY;
import static dev.heapsmith.handles.EntryPages.LIVE;
import static dev.heapsmith.handles.EntryPages.PINS;
import static dev.heapsmith.handles.EntryPages.addressIn;
import static dev.heapsmith.handles.EntryPages.compareAndSetState;
import static dev.heapsmith.handles.EntryPages.place;
import static dev.heapsmith.handles.EntryPages.setState;
import static dev.heapsmith.handles.EntryPages.state;

import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.sync.Waiters;
import dev.heapsmith.handles.store.Owner;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Moves the handles' blocks, each under its entry's lock, and lets readers find out that one has.
 */
final class EntryMoves implements Owner {

  private final AtomicLong count = new AtomicLong();
  private final AtomicInteger cursor = new AtomicInteger();
  private final Entries entries;
  private final Labels labels;
  private final Waiters waiters;

  EntryMoves(Entries entries, Labels labels, Waiters waiters) {
    this.entries = entries;
    this.labels = labels;
    this.waiters = waiters;
  }

  /** Returns a number that rises before each move. */
  long count() {
    return count.get();
  }

  /** Gives a locked entry a size, and the address that a function makes of its present one. */
  boolean move(long[] page, int index, long size, Mover mover) {
    int at = EntryPages.at(index) + 1;
    long before = addressIn(place(page, index));
    long placeLessAddress = EntryPages.placeOf(0, size);
    long[] wideSizes = entries.wideSizesFor(index, size);
    count.incrementAndGet();
    long address = mover.move(before);
    // No call before these stores, or an Error could lose the block.
    page[at] = placeLessAddress | address;
    if (wideSizes != null) {
      wideSizes[at / 2] = size;
    }
    labels.follow(address, index);
    return address != before;
  }

  /** Offers an entry's block, unless it is unused, pinned or busy. Returns whether it has moved. */
  private boolean relocate(int index, Mover mover) {
    long[] page = entries.pageOf(index);
    int at = EntryPages.at(index);
    long state = page == null ? 0 : state(page, index);
    if (page == null
        || (state & (LIVE | BUSY | PINS)) != LIVE
        || !compareAndSetState(page, index, state, state | BUSY)) {
      return false;
    }
    boolean moved;
    try {
      moved = move(page, index, entries.sizeIn(place(page, index), index), mover);
      setState(page, index, state);
    } catch (Throwable e) {
      page[at] = state;
      throw e;
    }
    waiters.wake(index);
    return moved;
  }

  /** Offers the next few entries' blocks. Returns true if that has ended a round of all. */
  boolean moveSome(int most, Mover mover) {
    for (int left = most; left > 0; left--) {
      int index = cursor.getAndUpdate(next -> next < entries.end() ? next + 1 : 0);
      if (index >= entries.end()) {
        return true;
      }
      relocate(index, mover);
    }
    return false;
  }

  @Override
  public boolean moveAll(Mover mover) {
    boolean moved = false;
    for (int index = 0, end = entries.end(); index < end; index++) {
      moved |= relocate(index, mover);
    }
    return moved;
  }

  @Override
  public NavigableSet<Long> pinned() {
    NavigableSet<Long> addresses = new TreeSet<>();
    for (int index = 0, end = entries.end(); index < end; index++) {
      long[] page = entries.pageOf(index);
      if (page != null && (state(page, index) & PINS) != 0) {
        addresses.add(addressIn(place(page, index)));
      }
    }
    return addresses;
  }

  @Override
  public boolean knowsBlocksByAddress() {
    return labels.exist();
  }

  @Override
  public boolean moveOut(long address, Mover mover) {
    try {
      return relocate(labels.indexAt(address), at -> at == address ? mover.move(at) : at);
    } catch (InvalidBlockException | IndexOutOfBoundsException freedMeanwhile) {
      return true;
    }
  }
}
