package dev.heapsmith.pool.page;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.Stream;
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

  /** To part pages that collide, a table may double once more, or grow to this length. */
  private static final int SPARSE_LENGTH = 1 << 17;

  private final IntFunction<@Nullable P[]> newEntries;
  private final Consumer<@Nullable P[]> onNewEntries;
  private volatile Table table;
  private long cells;

  /**
   * Creates an empty map.
   *
   * @param onNewEntries is given the array for {@link #guess}, now and whenever it is replaced. A
   *     fast path that keeps it in a field of its own type saves a load and a cast.
   */
  public PageMap(IntFunction<@Nullable P[]> newEntries, Consumer<@Nullable P[]> onNewEntries) {
    this.newEntries = newEntries;
    this.onNewEntries = onNewEntries;
    table = new Table(1);
    onNewEntries.accept(table.direct);
  }

  /** Returns the page that most likely holds an address; the caller must check. */
  public static <P extends SlotPage> @Nullable P guess(@Nullable P[] entries, long address) {
    return entries[(int) (address >>> CELL_SHIFT) & (entries.length - 1)];
  }

  /** Returns the page that holds an address, or null. */
  public @Nullable P find(long address) {
    return table.find(address);
  }

  public void add(P page) {
    long wanted = ENTRIES_PER_CELL * (cells + cellCount(page));
    if (wanted > table.direct.length) {
      grow(Math.max(MIN_LENGTH, 2 * Long.highestOneBit(wanted)));
    }
    while (table.direct.length < Math.clamp(2 * wanted, SPARSE_LENGTH, MAX_LENGTH)
        && table.collides(page)) {
      grow(2L * table.direct.length);
    }
    table.add(page);
    cells += cellCount(page);
  }

  private void grow(long length) {
    if (table.direct.length < MAX_LENGTH) {
      Table larger = new Table((int) Math.min(length, MAX_LENGTH));
      table.pages().forEach(larger::add);
      publish(larger);
    }
  }

  public void remove(P page) {
    table.remove(page);
    cells -= cellCount(page);
  }

  /** Returns every page. It takes time in proportion to the table. */
  public List<P> pages() {
    return table.pages();
  }

  public void clear() {
    publish(new Table(1));
    cells = 0;
  }

  private void publish(Table next) {
    table = next;
    onNewEntries.accept(next.direct);
  }

  private static long firstCell(SlotPage page) {
    return page.start() >>> CELL_SHIFT;
  }

  private static long cellCount(SlotPage page) {
    return ((page.start() + page.bytes() - 1) >>> CELL_SHIFT) - firstCell(page) + 1;
  }

  private final class Table {
    /** Neighbouring entries share a bucket, which keeps the buckets' array small. */
    private static final int BUCKET_SHIFT = 2;

    final @Nullable P[] direct;

    /** A bucket is never changed, only replaced. */
    private final AtomicReferenceArray<List<P>> buckets;

    Table(int length) {
      direct = newEntries.apply(length);
      buckets = new AtomicReferenceArray<>((length >> BUCKET_SHIFT) + 1);
    }

    private int index(long cell) {
      return (int) cell & (direct.length - 1);
    }

    private List<P> bucketAcquire(int index) {
      return Objects.requireNonNullElse(buckets.getAcquire(index >> BUCKET_SHIFT), List.of());
    }

    @Nullable P find(long address) {
      int index = index(address >>> CELL_SHIFT);
      P first = direct[index];
      if (first != null && first.contains(address)) {
        return first;
      }
      List<P> bucket = bucketAcquire(index);
      for (int i = 0; i < bucket.size(); i++) {
        if (bucket.get(i).contains(address)) {
          return bucket.get(i);
        }
      }
      return null;
    }

    /** Tells whether a page far away has one of this page's entries. */
    boolean collides(P page) {
      for (long cell = firstCell(page), end = cell + cellCount(page); cell < end; cell++) {
        P other = direct[index(cell)];
        if (other != null && Long.compareUnsigned(cell - firstCell(other), cellCount(other)) >= 0) {
          return true;
        }
      }
      return false;
    }

    void add(P page) {
      for (long cell = firstCell(page), end = cell + cellCount(page); cell < end; cell++) {
        int index = index(cell);
        if (direct[index] == null) {
          direct[index] = page;
        } else if (!bucketAcquire(index).contains(page)) {
          buckets.setRelease(
              index >> BUCKET_SHIFT,
              Stream.concat(bucketAcquire(index).stream(), Stream.of(page)).toList());
        }
      }
    }

    void remove(P page) {
      for (long cell = firstCell(page), end = cell + cellCount(page); cell < end; cell++) {
        int index = index(cell);
        if (direct[index] == page) {
          direct[index] = null;
        } else {
          buckets.setRelease(
              index >> BUCKET_SHIFT,
              bucketAcquire(index).stream().filter(other -> other != page).toList());
        }
      }
    }

    List<P> pages() {
      Set<P> pages = new LinkedHashSet<>();
      P last = null;
      for (P page : direct) {
        if (page != null && page != last) {
          pages.add(page);
          last = page;
        }
      }
      for (int index = 0; index < direct.length; index += 1 << BUCKET_SHIFT) {
        pages.addAll(bucketAcquire(index));
      }
      return List.copyOf(pages);
    }
  }
}
