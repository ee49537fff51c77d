package dev.heapsmith.pool.page;

import com.google.common.collect.ObjectArrays;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Finds the page that holds an address, with no lock.
 *
 * <p>Each 4 KiB cell that a page touches has an entry, at the cell's number modulo the table's
 * length. Chunks mostly lie side by side, so entries seldom collide; those that do go to a bucket.
 *
 * <p>Changes need the heap's lock. A reader always finds the page of a block that it was rightly
 * given: that page was added before, and its entries never move within a table. For other addresses
 * it may find a page that has gone, in which no slot is live.
 */
public final class PageMap<P extends SlotPage> {
  private static final int CELL_SHIFT = 12;

  /** Pages that start and end at multiples of this share no cell. */
  public static final int CELL = 1 << CELL_SHIFT;

  private static final int MIN_LENGTH = 1 << 13;
  private static final int MAX_LENGTH = 1 << 28;
  private static final int ENTRIES_PER_CELL = 2;

  /** Kept apart from the table so that {@link #guess} has one load less to wait for. */
  private volatile @Nullable SlotPage[] direct;

  private volatile Table table;
  private long cells;

  public PageMap() {
    table = new Table(1);
    direct = table.direct;
  }

  /** Returns the page that most likely holds an address; the caller must check. */
  @SuppressWarnings("unchecked") // Only add stores pages.
  public @Nullable P guess(long address) {
    @Nullable SlotPage[] entries = direct;
    return (P) entries[(int) (address >>> CELL_SHIFT) & (entries.length - 1)];
  }

  /** Returns the page that holds an address, or null. */
  @SuppressWarnings("unchecked")
  public @Nullable P find(long address) {
    P page = guess(address);
    return page != null && page.contains(address) ? page : (P) table.find(address);
  }

  public void add(P page) {
    long needed = ENTRIES_PER_CELL * (cells + cellCount(page));
    if (needed > table.direct.length && table.direct.length < MAX_LENGTH) {
      Table larger = new Table(Math.clamp(2 * Long.highestOneBit(needed), MIN_LENGTH, MAX_LENGTH));
      table.pages().forEach(larger::add);
      publish(larger);
    }
    table.add(page);
    cells += cellCount(page);
  }

  public void remove(P page) {
    table.remove(page);
    cells -= cellCount(page);
  }

  /** Returns every page. It takes time in proportion to the table. */
  @SuppressWarnings("unchecked")
  public List<P> pages() {
    return (List<P>) table.pages();
  }

  public void clear() {
    publish(new Table(1));
    cells = 0;
  }

  private void publish(Table next) {
    table = next;
    direct = next.direct;
  }

  private static long firstCell(SlotPage page) {
    return page.start() >>> CELL_SHIFT;
  }

  private static long cellCount(SlotPage page) {
    return ((page.start() + page.bytes() - 1) >>> CELL_SHIFT) - firstCell(page) + 1;
  }

  private static final class Table {
    /** Neighbouring entries share a bucket, which keeps the buckets' array small. */
    private static final int BUCKET_SHIFT = 2;

    private static final SlotPage[] NO_PAGES = {};

    final @Nullable SlotPage[] direct;

    /** A bucket is never changed, only replaced. */
    private final AtomicReferenceArray<SlotPage[]> buckets;

    Table(int length) {
      direct = new SlotPage[length];
      buckets = new AtomicReferenceArray<>((length >> BUCKET_SHIFT) + 1);
    }

    private int index(long cell) {
      return (int) cell & (direct.length - 1);
    }

    private SlotPage[] bucketAcquire(int index) {
      return Objects.requireNonNullElse(buckets.getAcquire(index >> BUCKET_SHIFT), NO_PAGES);
    }

    @Nullable SlotPage find(long address) {
      int index = index(address >>> CELL_SHIFT);
      SlotPage first = direct[index];
      if (first != null && first.contains(address)) {
        return first;
      }
      for (SlotPage page : bucketAcquire(index)) {
        if (page.contains(address)) {
          return page;
        }
      }
      return null;
    }

    void add(SlotPage page) {
      for (long cell = firstCell(page), end = cell + cellCount(page); cell < end; cell++) {
        int index = index(cell);
        if (direct[index] == null) {
          direct[index] = page;
        } else if (!Arrays.asList(bucketAcquire(index)).contains(page)) {
          buckets.setRelease(
              index >> BUCKET_SHIFT, ObjectArrays.concat(bucketAcquire(index), page));
        }
      }
    }

    void remove(SlotPage page) {
      for (long cell = firstCell(page), end = cell + cellCount(page); cell < end; cell++) {
        int index = index(cell);
        if (direct[index] == page) {
          direct[index] = null;
        } else {
          buckets.setRelease(
              index >> BUCKET_SHIFT,
              Arrays.stream(bucketAcquire(index))
                  .filter(other -> other != page)
                  .toArray(SlotPage[]::new));
        }
      }
    }

    List<SlotPage> pages() {
      Set<SlotPage> pages = new LinkedHashSet<>();
      SlotPage last = null;
      for (SlotPage page : direct) {
        if (page != null && page != last) {
          pages.add(page);
          last = page;
        }
      }
      for (int index = 0; index < direct.length; index += 1 << BUCKET_SHIFT) {
        Collections.addAll(pages, bucketAcquire(index));
      }
      return List.copyOf(pages);
    }
  }
}
