package dev.heapsmith.core.chunk;

import dev.heapsmith.core.Alignments;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Where a chunk's occupied blocks begin and end. It lives on the Java heap, where no stray write
 * reaches it, so it alone decides what is a block. It is also why live blocks need no header.
 *
 * <pre>
 * granule   0 1 2 3 4 5 6 7     blocks: 0 to 2, and 5 alone
 * first     1 . . . . 1 . .
 * last      . . 1 . . 1 . .
 * </pre>
 *
 * <p>Each 64 KiB has a leaf, made when first needed: 64 pairs of (first, last) words, a pair of
 * zeros, then a word that tells which pairs are not zero. Every query takes a bounded number of
 * steps.
 *
 * <p>The marks are the truth, and the two of a block change with no call between them, so not even
 * a stack overflow parts them. {@link #recount} derives the rest.
 */
public final class BlockLedger {
  private static final int GRANULE_SHIFT = 4;
  private static final int LEAF_SHIFT = 12;
  private static final int FIRST = 0;
  private static final int LAST = 1;
  private static final int SUMMARY = 130;
  private static final long[] EMPTY_LEAF = new long[SUMMARY + 1];

  private final long start;
  private final long granules;
  private final long[][] leaves;
  private final SummaryBitmap markedLeaves;

  /** By leaf, made when first needed: a bit at the start of each range that is parked. */
  private final long[] @Nullable [] parked;

  /** Odd while the marks change, so that a reader with no lock can tell that it was disturbed. */
  private int version;

  /** Shows an occupied range, or a gap. */
  public interface RangeVisitor {
    void range(long address, long size, boolean occupied);
  }

  BlockLedger(long start, long size) {
    this.start = start;
    granules = size >> GRANULE_SHIFT;
    // One more than needed, so that the chunk's end can be asked about.
    leaves = new long[(int) (granules >> LEAF_SHIFT) + 1][];
    Arrays.fill(leaves, EMPTY_LEAF);
    parked = new long[leaves.length][];
    markedLeaves = new SummaryBitmap(leaves.length);
  }

  /** Begins a reading with no lock, which counts only if {@link #isUnchangedSince} follows. */
  public int stamp() {
    int stamp = version & ~1;
    VarHandle.acquireFence();
    return stamp;
  }

  public boolean isUnchangedSince(int stamp) {
    VarHandle.acquireFence();
    return version == stamp;
  }

  private void beginChange() {
    version |= 1;
    VarHandle.storeStoreFence();
  }

  private void endChange() {
    VarHandle.storeStoreFence();
    version++;
  }

  public void add(long address, long size) {
    beginChange();
    long first = granule(address);
    long last = granule(address + size) - 1;
    long[] leaf = leafOf(first);
    if (inOneLeaf(first, last) && leaf[SUMMARY] != 0) {
      leaf[SUMMARY] |= 1L << pair(first) | 1L << pair(last);
      toggle(leaf, first, FIRST, leaf, last);
    } else {
      toggle(summarised(first), first, FIRST, summarised(last), last);
    }
    endChange();
  }

  public void remove(long address, long size) {
    beginChange();
    long first = granule(address);
    long last = granule(address + size) - 1;
    toggle(leafOf(first), first, FIRST, leafOf(last), last);
    unsummarise(first);
    unsummarise(last);
    endChange();
  }

  public void resize(long address, long oldSize, long size) {
    beginChange();
    long oldLast = granule(address + oldSize) - 1;
    long last = granule(address + size) - 1;
    toggle(leafOf(oldLast), oldLast, LAST, summarised(last), last);
    unsummarise(oldLast);
    endChange();
  }

  private static boolean inOneLeaf(long granule, long other) {
    return (granule ^ other) >> LEAF_SHIFT == 0;
  }

  private static void toggle(long[] leaf, long granule, int kind, long[] lastLeaf, long last) {
    leaf[((int) granule >> 5 & 126) + kind] ^= 1L << granule;
    lastLeaf[((int) last >> 5 & 126) + LAST] ^= 1L << last;
  }

  /** Marks a range as a block that is freed, but not yet given to the placement; or undoes that. */
  public void toggleParked(long address) {
    long granule = granule(address);
    int index = (int) (granule >> LEAF_SHIFT);
    long[] bits = parked[index];
    if (bits == null) {
      bits = new long[Long.SIZE];
      parked[index] = bits;
    }
    bits[pair(granule)] ^= 1L << granule;
  }

  public boolean isParked(long address) {
    long granule = granule(address);
    long[] bits = parked[(int) (granule >> LEAF_SHIFT)];
    return bits != null && (bits[pair(granule)] & (1L << granule)) != 0;
  }

  /** Shows all of the chunk, by rising address. */
  public void forEach(RangeVisitor visitor) {
    for (long address = start, size; granule(address) < granules; address += size) {
      long gap = gapAt(address);
      size = gap > 0 ? gap : sizeAt(address);
      visitor.range(address, size, gap == 0);
    }
  }

  /**
   * Rebuilds the summaries from the marks, drops the parked ranges, and returns the occupied bytes.
   */
  long recount() {
    for (long granule = 0; granule <= granules; granule += Long.SIZE) {
      if (marks(leafOf(granule), pair(granule)) != 0) {
        summarised(granule);
        markedLeaves.add((int) (granule >> LEAF_SHIFT));
      } else if (leafOf(granule)[SUMMARY] != 0 || pair(granule) == 0) {
        unsummarise(granule);
      }
    }
    long[] bytes = {0};
    forEach(
        (address, size, occupied) -> {
          if (occupied && isParked(address)) {
            remove(address, size);
          } else if (occupied) {
            bytes[0] += size;
          }
        });
    Arrays.fill(parked, null);
    return bytes[0];
  }

  public boolean startsAt(long address) {
    return address % Alignments.GRANULE == 0 && isMarked(granule(address), FIRST);
  }

  boolean endsAt(long boundary) {
    return isMarked(granule(boundary) - 1, LAST);
  }

  /** Returns the size of the block that starts at an address. */
  public long sizeAt(long address) {
    long first = granule(address);
    long near = window(first, LAST);
    long last = near != 0 ? first + Long.numberOfTrailingZeros(near) : nextMark(first + 1);
    return (last - first + 1) << GRANULE_SHIFT;
  }

  /** Tells whether some bytes lie in the chunk, and in no block. */
  public boolean isFree(long address, long size) {
    long from = granule(address);
    // Mostly they follow a block, and then no mark further off need be found.
    boolean isShortAfterBlock =
        size <= Long.SIZE << GRANULE_SHIFT
            && from > 0
            && isMarked(from - 1, LAST)
            && inOneLeaf(from, from + Long.SIZE);
    return isShortAfterBlock
        ? Math.min(Long.numberOfTrailingZeros(window(from, FIRST)), granules - from)
                << GRANULE_SHIFT
            >= size
        : gapAt(address) >= size;
  }

  /** Returns how many free bytes follow an address: 0 if it is in a block, or at the end. */
  public long gapAt(long address) {
    long from = granule(address);
    long near = window(from, FIRST) | window(from, LAST);
    long next = near != 0 ? from + Long.numberOfTrailingZeros(near) : nextMark(from);
    return next == granules || isMarked(next, FIRST) ? (next - from) << GRANULE_SHIFT : 0;
  }

  private long granule(long address) {
    return (address - start) >> GRANULE_SHIFT;
  }

  private static int pair(long granule) {
    return (int) (granule >> 6) & 63;
  }

  private boolean isMarked(long granule, int kind) {
    return (leaves[(int) (granule >> LEAF_SHIFT)][2 * pair(granule) + kind] & (1L << granule)) != 0;
  }

  /** Returns the next 64 marks of a leaf, without a branch on whether they span two words. */
  private long window(long from, int kind) {
    long[] leaf = leaves[(int) (from >> LEAF_SHIFT)];
    int word = 2 * pair(from) + kind;
    return leaf[word] >>> from | leaf[word + 2] << 1 << ~from;
  }

  private long[] leafOf(long granule) {
    return leaves[(int) (granule >> LEAF_SHIFT)];
  }

  /** Returns the leaf of a granule that is about to be marked. */
  private long[] summarised(long granule) {
    int index = (int) (granule >> LEAF_SHIFT);
    long[] leaf = leaves[index];
    if (leaf[SUMMARY] == 0) {
      leaf = leaves[index] = leaf == EMPTY_LEAF ? new long[SUMMARY + 1] : leaf;
      markedLeaves.add(index);
    }
    leaf[SUMMARY] |= 1L << pair(granule);
    return leaf;
  }

  private void unsummarise(long granule) {
    long[] leaf = leafOf(granule);
    int pair = pair(granule);
    // A count of 64 zeros says that the pair is empty. A branch here would be mispredicted.
    leaf[SUMMARY] &= ~((long) (Long.numberOfTrailingZeros(marks(leaf, pair)) >> 6) << pair);
    if (leaf[SUMMARY] == 0) {
      markedLeaves.remove((int) (granule >> LEAF_SHIFT));
    }
  }

  private static long marks(long[] leaf, int pair) {
    return leaf[2 * pair + FIRST] | leaf[2 * pair + LAST];
  }

  /** Returns the first granule from {@code from} up with either mark, or the count of granules. */
  private long nextMark(long from) {
    int index = (int) (from >> LEAF_SHIFT);
    int pair = pair(from);
    long[] leaf = leaves[index];
    long bits = marks(leaf, pair) & (-1L << from);
    if (bits == 0) {
      long pairs = leaf[SUMMARY] & (-2L << pair);
      if (pairs == 0) {
        index = markedLeaves.next(index + 1);
        if (index < 0) {
          return granules;
        }
        leaf = leaves[index];
        pairs = leaf[SUMMARY];
      }
      pair = Long.numberOfTrailingZeros(pairs) & 63;
      bits = marks(leaf, pair);
    }
    // A reader with no lock may find that the mark has gone.
    return Math.min(
        granules, ((long) index << LEAF_SHIFT) + (pair << 6) + Long.numberOfTrailingZeros(bits));
  }
}
