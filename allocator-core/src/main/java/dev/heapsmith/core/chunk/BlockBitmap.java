package dev.heapsmith.core.chunk;

import com.google.common.primitives.Ints;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.source.Tables;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where a chunk's ranges begin and end. It lives on the Java heap, where no stray write reaches it,
 * so it alone decides what is a block. It is also why live blocks need no header.
 *
 * <pre>
 * granule   0 1 2 3 4 5 6 7     ranges: 0 to 2, and 5 alone
 * first     1 . . . . 1 . .
 * last      . . 1 . . 1 . .
 * </pre>
 *
 * <p>Each 16 KiB has a leaf, made when first needed: 16 pairs of (first, last) words, a pair of
 * zeros, a word that tells which pairs are not zero, and the {@linkplain #edgeTag tags at the edges
 * of its pages}. Leaves are small because a page of slots needs one at each end, and none between.
 * Every query takes a bounded number of steps.
 *
 * <p>These bits are the truth, and the two of a range change with no call between them, so not even
 * a stack overflow parts them. {@link #recount} derives the rest.
 *
 * <p>Most ranges are callers' blocks. The others are {@linkplain Run runs}, or are hidden: a
 * quick-listed block, or a hole whose pages are being dropped.
 */
public abstract class BlockBitmap extends Chunk {
  private static final int GRANULE_SHIFT = 4;
  private static final int LEAF_SHIFT = 10;
  private static final int PAIRS = (1 << LEAF_SHIFT) / Long.SIZE;
  private static final int FIRST = 0;
  private static final int LAST = 1;
  private static final int SUMMARY = 2 * PAIRS + 2;
  private static final int EDGE_TAGS = SUMMARY + 1;
  private static final int PAGES_PER_LEAF = (1 << LEAF_SHIFT << GRANULE_SHIFT) / HeldChunk.PAGE;
  private static final long[] EMPTY_LEAF = newLeaf();

  private static final long[][] NONE_HIDDEN = {};

  private final long granules;
  private final long[][] leaves;
  private final SummaryBitmap usedLeaves;

  /** By leaf, made when first needed: a bit at the start of each range that is hidden. */
  private long[] @Nullable [] hidden = NONE_HIDDEN;

  /** By cell from {@link #runOrigin}: the run in which a slot may start there. */
  private volatile @Nullable Run[] runs = {};

  private long runOrigin;
  private long occupied;

  /** The hole whose pages are being dropped, or 0. */
  private long hole;

  /** Odd while the bits change, so that a reader with no lock can tell that it was disturbed. */
  private int version;

  /** Shows an occupied range, or a gap. */
  public interface RangeVisitor {
    void range(long address, long size, boolean occupied);
  }

  BlockBitmap(MemorySegment memory) {
    super(memory);
    granules = size() >> GRANULE_SHIFT;
    // One more than needed, so that the chunk's end can be asked about.
    leaves = new long[Ints.saturatedCast((granules >> LEAF_SHIFT) + 1)][];
    Arrays.fill(leaves, EMPTY_LEAF);

    usedLeaves = new SummaryBitmap(leaves.length);
  }

  /**
   * Returns a live block's size with no lock, or 0 if it is none or the bitmap changed meanwhile.
   */
  public long sizeIfUndisturbed(long address) {
    int before = version & ~1;
    VarHandle.acquireFence();
    long size = isBlockAt(address) ? sizeAt(address) : 0;
    VarHandle.acquireFence();
    return version == before ? size : 0;
  }

  /** Tells, with no lock, whether some bytes surely lie in a live block. Their count is above 0. */
  public boolean holds(long address, long offset, long bytes) {
    // Every block has a first granule, and a single bit is never seen half changed.
    return offset <= Alignments.GRANULE - bytes
        ? isBlockAt(address)
        : offset <= sizeIfUndisturbed(address) - bytes;
  }

  /** Returns the bytes of all ranges. */
  public long occupied() {
    return occupied;
  }

  /** Tells whether a caller's block starts at an address. */
  public boolean isBlockAt(long address) {
    return startsAt(address) && !isHidden(address) && runAt(address) == null;
  }

  @Override
  public boolean isFreeAbove(long boundary) {
    return boundary < end() && !startsAt(boundary);
  }

  @Override
  public boolean isFreeBelow(long boundary) {
    return boundary > start() && !isSet(granule(boundary) - 1, LAST);
  }

  private void beginChange() {
    version |= 1;
    VarHandle.storeStoreFence();
  }

  private void endChange(long moreBytes) {
    occupied += moreBytes;
    VarHandle.storeStoreFence();
    version++;
  }

  public void add(long address, long size) {
    beginChange();
    long first = granule(address);
    long last = granule(address + size) - 1;
    toggle(summarised(first), first, FIRST, summarised(last), last);
    endChange(size);
  }

  public void remove(long address, long size) {
    beginChange();
    long first = granule(address);
    long last = granule(address + size) - 1;
    toggle(leafOf(first), first, FIRST, leafOf(last), last);
    unsummarise(first);
    unsummarise(last);
    endChange(-size);
  }

  public void resize(long address, long oldSize, long size) {
    beginChange();
    long oldLast = granule(address + oldSize) - 1;
    long last = granule(address + size) - 1;
    toggle(leafOf(oldLast), oldLast, LAST, summarised(last), last);
    unsummarise(oldLast);
    endChange(size - oldSize);
  }

  /** Makes sure that no change of some bytes will need the Java heap. */
  public void prepare(long address, long size) {
    for (long leaf = granule(address) >> LEAF_SHIFT;
        leaf <= granule(address + size) >> LEAF_SHIFT;
        leaf++) {
      writableLeaf((int) leaf);
    }
  }

  private static long[] newLeaf() {
    return new long[EDGE_TAGS + PAGES_PER_LEAF];
  }

  @CanIgnoreReturnValue
  private long[] writableLeaf(int index) {
    if (leaves[index] == EMPTY_LEAF) {
      leaves[index] = newLeaf();
    }
    return leaves[index];
  }

  /**
   * Returns an int that the placement keeps here, in place of the first or the last one of a
   * system's page.
   */
  public int edgeTag(long address) {
    return (int) (leafOf(granule(address))[edgeWord(address)] >> edgeShift(address));
  }

  public void setEdgeTag(long address, int tag) {
    long[] leaf = writableLeaf((int) (granule(address) >> LEAF_SHIFT));
    leaf[edgeWord(address)] ^= Integer.toUnsignedLong(edgeTag(address) ^ tag) << edgeShift(address);
  }

  private static int edgeWord(long address) {
    return EDGE_TAGS + (int) (address / HeldChunk.PAGE % PAGES_PER_LEAF);
  }

  private static int edgeShift(long address) {
    return address % HeldChunk.PAGE == 0 ? 0 : Integer.SIZE;
  }

  private static void toggle(long[] leaf, long granule, int kind, long[] lastLeaf, long last) {
    leaf[((int) granule >> 5 & (2 * PAIRS - 2)) + kind] ^= 1L << granule;
    lastLeaf[((int) last >> 5 & (2 * PAIRS - 2)) + LAST] ^= 1L << last;
  }

  /** Keeps the range at an address from passing for a block, or undoes that. */
  public void toggleHidden(long address) {
    long granule = granule(address);
    int index = (int) (granule >> LEAF_SHIFT);
    if (hidden.length == 0) {
      hidden = new long[leaves.length][];
    }
    long[] bits = hidden[index];
    if (bits == null) {
      bits = new long[PAIRS];
      hidden[index] = bits;
    }
    bits[pair(granule)] ^= 1L << granule;
  }

  public boolean isHidden(long address) {
    long granule = granule(address);
    long[] @Nullable [] all = hidden;
    int index = (int) (granule >> LEAF_SHIFT);
    long[] bits = index < all.length ? all[index] : null;
    return bits != null && (bits[pair(granule)] & (1L << granule)) != 0;
  }

  /** Shows all of the chunk, by rising address. */
  public void forEach(RangeVisitor visitor) {
    forEach(start(), end(), visitor);
  }

  /**
   * Derives all else from the bits, after a change was cut short. Quick-listed blocks become free.
   */
  public void recount() {
    for (long granule = 0; granule <= granules; granule += Long.SIZE) {
      if (bits(leafOf(granule), pair(granule)) != 0) {
        summarised(granule);
        usedLeaves.add((int) (granule >> LEAF_SHIFT));
      } else if (leafOf(granule)[SUMMARY] != 0 || pair(granule) == 0) {
        unsummarise(granule);
      }
    }
    runs().stream().filter(run -> !startsAt(run.start)).forEach(this::removeRun);
    long[] bytes = {0};
    forEach(
        (address, size, isRange) -> {
          if (isRange && isHidden(address) && address != hole) {
            remove(address, size);
          } else if (isRange) {
            bytes[0] += size;
          }
        });
    occupied = bytes[0];
    long[] ofTheHole = hole == 0 ? null : new long[PAIRS];
    Arrays.fill(hidden, null);
    if (ofTheHole != null) {
      hidden[(int) (granule(hole) >> LEAF_SHIFT)] = ofTheHole;
      toggleHidden(hole);
    }
  }

  public long hole() {
    return hole;
  }

  /** Names the hidden range that {@link #recount} must leave alone, or with 0 none. */
  public void setHole(long address) {
    hole = address;
  }

  /**
   * Returns the run that holds an address, if a slot may start there. With no lock, it may be
   * stale.
   */
  public @Nullable Run runAt(long address) {
    @Nullable Run[] byCell = runs;
    long cell = (address - runOrigin) >>> Tables.CELL_SHIFT;
    Run run = cell < byCell.length ? byCell[(int) cell] : null;
    return run != null && Long.compareUnsigned(address - run.start, run.bytes) < 0 ? run : null;
  }

  /** Tells whether a slot may start in the cell of either of two addresses. */
  public boolean hasRunInCellOf(long address, long other) {
    return runs.length > 0 && (runs[cellOf(address)] != null || runs[cellOf(other)] != null);
  }

  /** Enters a run, which has the alignment of all runs of this chunk, under its first cell. */
  public void addRun(Run run, long alignment) {
    if (runs.length == 0) {
      runOrigin = Alignments.down(start(), alignment);
      runs = new Run[cellOf(end()) + 1];
    }
    runs[cellOf(run.start)] = run;
  }

  /**
   * Puts a run in the place of one with its start, under every cell up to that of its last slot.
   */
  public void replaceRun(Run run, long lastSlot) {
    Arrays.fill(runs, cellOf(run.start), cellOf(lastSlot) + 1, run);
  }

  public void removeRun(Run run) {
    @Nullable Run[] byCell = runs;
    for (int cell = cellOf(run.start + run.bytes - 1); cell >= cellOf(run.start); cell--) {
      if (byCell[cell] == run) {
        byCell[cell] = null;
      }
    }
  }

  private int cellOf(long address) {
    return (int) ((address - runOrigin) >>> Tables.CELL_SHIFT);
  }

  /** Returns the runs, by rising address. */
  public List<Run> runs() {
    return Arrays.stream(runs).filter(Objects::nonNull).distinct().toList();
  }

  public boolean startsAt(long address) {
    return address % Alignments.GRANULE == 0 && isSet(granule(address), FIRST);
  }

  /** Returns the size of the block that starts at an address. */
  public long sizeAt(long address) {
    long first = granule(address);
    long near = nextBits(first, LAST);
    long last = near != 0 ? first + Long.numberOfTrailingZeros(near) : nextBit(first + 1);
    return (last - first + 1) << GRANULE_SHIFT;
  }

  /** Shows the ranges and gaps that start from one address up to another, and returns their end. */
  @CanIgnoreReturnValue
  public long forEach(long from, long to, RangeVisitor visitor) {
    // The first address may lie inside a range or a gap, whose rest is then passed over.
    long free = gapAt(from);
    boolean isInside = free > 0 ? isFreeBelow(from) : !startsAt(from);
    long address = from + (!isInside ? 0 : free > 0 ? free : sizeAt(from));
    for (long size; address < to && granule(address) < granules; address += size) {
      long gap = gapAt(address);
      size = gap > 0 ? gap : sizeAt(address);
      visitor.range(address, size, gap == 0);
    }
    return address;
  }

  /** Tells whether some bytes lie in the chunk, and in no block. */
  public boolean isFree(long address, long size) {
    return gapAt(address) >= size;
  }

  /** Returns how many free bytes follow an address: 0 if it is in a block, or at the end. */
  public long gapAt(long address) {
    long from = granule(address);
    long near = nextBits(from, FIRST) | nextBits(from, LAST);
    long next = near != 0 ? from + Long.numberOfTrailingZeros(near) : nextBit(from);
    return next == granules || isSet(next, FIRST) ? (next - from) << GRANULE_SHIFT : 0;
  }

  private long granule(long address) {
    return (address - start()) >> GRANULE_SHIFT;
  }

  private static int pair(long granule) {
    return (int) (granule >> 6) & (PAIRS - 1);
  }

  private boolean isSet(long granule, int kind) {
    return (leaves[(int) (granule >> LEAF_SHIFT)][2 * pair(granule) + kind] & (1L << granule)) != 0;
  }

  /** Returns the next 64 bits of a leaf, without a branch on whether they span two words. */
  private long nextBits(long from, int kind) {
    long[] leaf = leaves[(int) (from >> LEAF_SHIFT)];
    int word = 2 * pair(from) + kind;
    return leaf[word] >>> from | leaf[word + 2] << 1 << ~from;
  }

  private long[] leafOf(long granule) {
    return leaves[(int) (granule >> LEAF_SHIFT)];
  }

  /** Returns the leaf of a granule that is about to get a bit. */
  private long[] summarised(long granule) {
    int index = (int) (granule >> LEAF_SHIFT);
    long[] leaf = leaves[index];
    if (leaf[SUMMARY] == 0) {
      leaf = writableLeaf(index);
      usedLeaves.add(index);
    }
    leaf[SUMMARY] |= 1L << pair(granule);
    return leaf;
  }

  private void unsummarise(long granule) {
    long[] leaf = leafOf(granule);
    int pair = pair(granule);
    // A count of 64 zeros says that the pair is empty. A branch here would be mispredicted.
    leaf[SUMMARY] &= ~((long) (Long.numberOfTrailingZeros(bits(leaf, pair)) >> 6) << pair);
    if (leaf[SUMMARY] == 0) {
      usedLeaves.remove((int) (granule >> LEAF_SHIFT));
    }
  }

  private static long bits(long[] leaf, int pair) {
    return leaf[2 * pair + FIRST] | leaf[2 * pair + LAST];
  }

  /** Returns the first granule from {@code from} up with either bit, or the count of granules. */
  private long nextBit(long from) {
    int index = (int) (from >> LEAF_SHIFT);
    int pair = pair(from);
    long[] leaf = leaves[index];
    long bits = bits(leaf, pair) & (-1L << from);
    if (bits == 0) {
      long pairs = leaf[SUMMARY] & (-2L << pair);
      if (pairs == 0) {
        index = usedLeaves.next(index + 1);
        if (index < 0) {
          return granules;
        }
        leaf = leaves[index];
        pairs = leaf[SUMMARY];
      }
      pair = Long.numberOfTrailingZeros(pairs) & (PAIRS - 1);
      bits = bits(leaf, pair);
    }
    // A reader with no lock may find that the bit has gone.
    return Math.min(
        granules, ((long) index << LEAF_SHIFT) + (pair << 6) + Long.numberOfTrailingZeros(bits));
  }
}
