package dev.heapsmith.core.tagged;

import dev.heapsmith.core.Alignments;
import java.util.Arrays;

/**
 * The records of free blocks: a range and two links each, 24 bytes in all. A block is known by its
 * number. The records are on the Java heap, so no stray write can bend a link into a loop.
 */
public final class FreeBlocks {
  /** The number of no block. Its links may be written, and mean nothing. */
  public static final int NONE = 0;

  private static final int INITIAL_CAPACITY = 32;

  /** Statistics hold the heap's lock, and so must not take longer as the blocks multiply. */
  private static final int LONGEST_LOOK = 1024;

  private long[] ranges = new long[2 * INITIAL_CAPACITY];
  private int[] links = new int[2 * INITIAL_CAPACITY];
  private int highest;
  private int recycled = NONE;
  private int count;

  FreeBlocks() {}

  /** Returns where a block starts. */
  public long address(int block) {
    return ranges[2 * block];
  }

  /** Returns a block's bytes. */
  public long size(int block) {
    return ranges[2 * block + 1];
  }

  /** Tells whether an aligned request fits in a block. */
  public boolean fits(int block, long size, long alignment) {
    return Alignments.fits(address(block), end(block), size, alignment);
  }

  /** Returns the link back: the previous block in a list, or the lesser child in a tree. */
  public int previous(int block) {
    return links[2 * block];
  }

  /** Returns the link on: the next block in a list, or the greater child in a tree. */
  public int next(int block) {
    return links[2 * block + 1];
  }

  /** Sets the link back. */
  public void setPrevious(int block, int previous) {
    links[2 * block] = previous;
  }

  /** Sets the link on. */
  public void setNext(int block, int next) {
    links[2 * block + 1] = next;
  }

  /**
   * Puts a block at the front of the list that starts at {@code head}, and returns the new head.
   */
  public int push(int head, int block) {
    setPrevious(block, NONE);
    setNext(block, head);
    setPrevious(head, block);
    return block;
  }

  /** Takes a block out of the list that starts at {@code head}, and returns the new head. */
  public int unlink(int head, int block) {
    int previous = previous(block);
    int next = next(block);
    setNext(previous, next);
    setPrevious(next, previous);
    return block == head ? next : head;
  }

  /** Returns the first block of a list in which a request fits, or {@link #NONE}. */
  public int firstFit(int head, long size, long alignment) {
    int block = head;
    while (block != NONE && (size(block) < size || !fits(block, size, alignment))) {
      block = next(block);
    }
    return block;
  }

  /** Returns the size of the largest among a list's first 1,024 blocks. */
  public long largest(int head) {
    long largest = 0;
    for (int block = head, left = LONGEST_LOOK;
        block != NONE && left > 0;
        block = next(block), left--) {
      largest = Math.max(largest, size(block));
    }
    return largest;
  }

  long end(int block) {
    return address(block) + size(block);
  }

  int count() {
    return count;
  }

  /** Returns a number that no block's is above. */
  int highest() {
    return highest;
  }

  boolean exists(int block) {
    return block > NONE && block <= highest && size(block) > 0;
  }

  int create() {
    int block = recycled;
    if (block != NONE) {
      recycled = next(block);
    } else {
      if (2 * (highest + 1) == ranges.length) {
        links = Arrays.copyOf(links, 2 * ranges.length);
        ranges = Arrays.copyOf(ranges, 2 * ranges.length);
      }
      block = ++highest;
    }
    count++;
    return block;
  }

  void setRange(int block, long address, long end) {
    ranges[2 * block] = address;
    ranges[2 * block + 1] = end - address;
  }

  void delete(int block) {
    setRange(block, 0, 0);
    setNext(block, recycled);
    recycled = block;
    count--;
  }
}
