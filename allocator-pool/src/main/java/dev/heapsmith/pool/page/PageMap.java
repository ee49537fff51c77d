package dev.heapsmith.pool.page;

import dev.heapsmith.core.chunk.Chunks;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Run;
import dev.heapsmith.core.source.Tables;
import org.jspecify.annotations.Nullable;

/**
 * Finds the page in which a slot may start, with no lock. The chunks know; this remembers what they
 * said, by address.
 */
final class PageMap {
  private static final int MIN_LENGTH = 1 << 8;
  private static final int MAX_LENGTH = 1 << 26;

  private final Chunks chunks;

  /** A page for each cell, modulo the length. Races do no harm, as every reader checks the page. */
  private @Nullable SlotPage[] recent = new SlotPage[MIN_LENGTH];

  /**
   * Whether any page has had its marks in an array. A stale false only sends a call the slow way.
   */
  private boolean hasPagesNotFlat;

  private long cells;

  PageMap(Chunks chunks) {
    this.chunks = chunks;
  }

  /** Returns the page that most likely covers an address; the caller must check. */
  @Nullable SlotPage guess(long address) {
    @Nullable SlotPage[] table = recent;
    return table[(int) (address >>> Tables.CELL_SHIFT) & (table.length - 1)];
  }

  /**
   * Returns the page of a live slot whose mark lies in an array, or null if it is none or must be
   * searched for.
   */
  @Nullable SlotPage guessLiveNotFlat(long address) {
    SlotPage page = !Tables.AVAILABLE || hasPagesNotFlat ? guess(address) : null;
    return page != null && page.isLiveInArray(address) ? page : null;
  }

  @Nullable SlotPage find(long address) {
    SlotPage page = guess(address);
    return page != null && page.covers(address) ? page : search(address);
  }

  private @Nullable SlotPage search(long address) {
    HeldChunk chunk = chunks.isClosed() ? null : chunks.findSurely(address);
    SlotPage page = chunk == null ? null : (SlotPage) chunk.runAt(address);
    if (page != null) {
      @Nullable SlotPage[] table = recent;
      table[(int) (address >>> Tables.CELL_SHIFT) & (table.length - 1)] = page;
    }
    return page;
  }

  /** Makes room for a new page. The heap's lock is held. */
  void noteCarved(SlotPage page) {
    hasPagesNotFlat |= !page.isFlat();
    cells += cellsOf(page);
    if (2 * cells > recent.length && recent.length < MAX_LENGTH) {
      recent = new SlotPage[(int) Math.min(MAX_LENGTH, 4 * Long.highestOneBit(cells))];
    }
  }

  /** Lets go of a page. The heap's lock is held. */
  void noteDissolved(SlotPage page) {
    cells -= cellsOf(page);
    @Nullable SlotPage[] table = recent;
    for (long address = page.start();
        address <= page.lastSlot();
        address += Math.max(page.stride, Run.CELL)) {
      table[(int) (address >>> Tables.CELL_SHIFT) & (table.length - 1)] = null;
    }
  }

  private static long cellsOf(SlotPage page) {
    return ((page.lastSlot() - page.start()) >>> Tables.CELL_SHIFT) + 1;
  }

  void clear() {
    recent = new SlotPage[1];
  }
}
