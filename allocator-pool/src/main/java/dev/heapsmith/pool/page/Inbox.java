package dev.heapsmith.pool.page;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An owner's pages that have slots to collect, by class. Any thread may post one. A page may be
 * here twice, or have changed hands since.
 */
final class Inbox {
  private static final SlotPage[] NONE = {};

  @GuardedBy("this")
  private final @Nullable SlotPage[][] pages;

  /** Changed under the monitor. */
  private final int[] counts;

  private volatile int total;

  Inbox(int sizeClasses) {
    pages = new SlotPage[sizeClasses][];
    Arrays.fill(pages, NONE);
    counts = new int[sizeClasses];
  }

  boolean isEmpty() {
    return total == 0;
  }

  /** Returns how many the owner, who alone takes any, can take at least. */
  int count(int sizeClass) {
    return isEmpty() ? 0 : counts[sizeClass];
  }

  @SuppressWarnings("NonAtomicVolatileUpdate")
  synchronized void post(SlotPage page) {
    int count = counts[page.sizeClass];
    if (count == pages[page.sizeClass].length) {
      pages[page.sizeClass] = Arrays.copyOf(pages[page.sizeClass], 2 * count + 4);
    }
    pages[page.sizeClass][count] = page;
    counts[page.sizeClass]++;
    total++;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate")
  synchronized SlotPage take(int sizeClass) {
    SlotPage page = requireNonNull(pages[sizeClass][counts[sizeClass] - 1]);
    pages[sizeClass][--counts[sizeClass]] = null;
    total--;
    return page;
  }

  synchronized List<SlotPage> distinctPages() {
    return Arrays.stream(pages)
        .flatMap(Arrays::stream)
        .filter(Objects::nonNull)
        .distinct()
        .toList();
  }
}
