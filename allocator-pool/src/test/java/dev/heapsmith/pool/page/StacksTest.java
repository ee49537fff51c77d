package dev.heapsmith.pool.page;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.HeapConfig;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class StacksTest {
  private static final int CLASSES = 4;

  private final Stacks stacks = new Stacks(new Classes());

  private static final class Classes implements SizeClasses {
    @Override
    public int count() {
      return CLASSES;
    }

    @Override
    public long stride(int sizeClass) {
      return 16L * sizeClass;
    }

    @Override
    public long usable(int sizeClass) {
      return stride(sizeClass);
    }

    @Override
    public byte[] table() {
      throw new UnsupportedOperationException();
    }

    @Override
    public int classOf(long size, long alignment) {
      throw new UnsupportedOperationException();
    }

    @Override
    public boolean offersRanges() {
      return false;
    }

    @Override
    public long alignment() {
      return 16;
    }

    @Override
    public long pageAlignment(boolean shared) {
      throw new UnsupportedOperationException();
    }

    @Override
    public long pageBytes(int sizeClass, long ownedBytes, boolean shared) {
      throw new UnsupportedOperationException();
    }

    @Override
    public long pageBytesWithin(int sizeClass, long bytes) {
      throw new UnsupportedOperationException();
    }

    @Override
    public long keptBytes(HeapConfig config) {
      return 0;
    }
  }

  private List<Long> entriesOf(int sizeClass) {
    int oldest = stacks.oldest(sizeClass);
    return Arrays.stream(stacks.array(), oldest, oldest + stacks.count(sizeClass)).boxed().toList();
  }

  private void deepenFully() {
    for (int depth = 1; depth <= Stacks.MAX_DEPTH; depth *= 2) {
      assertThat(stacks.tryToDeepen(1, depth)).isTrue();
    }
  }

  @Test
  void eachStackKeepsItsEntriesInOrderAsAllDeepenAndSpill() {
    RandomGenerator random = new SplittableRandom(1);
    List<List<Long>> model = Stream.<List<Long>>generate(ArrayList::new).limit(CLASSES).toList();
    for (long entry = 1; entry < 30_000; entry++) {
      int sizeClass = random.nextInt(1, CLASSES);
      List<Long> expected = model.get(sizeClass);
      int depth = stacks.depth(sizeClass);
      if (Stacks.push(stacks.array(), sizeClass, entry)) {
        expected.add(entry);
        continue;
      }
      assertThat(expected).hasSize(depth);
      if (depth < Stacks.MAX_DEPTH) {
        assertThat(stacks.tryToDeepen(sizeClass, Math.max(1, 2 * depth))).isTrue();
      } else {
        int spilt = random.nextInt(1, depth);
        stacks.keep(sizeClass, stacks.oldest(sizeClass) + spilt, depth - spilt);
        expected.subList(0, spilt).clear();
      }
      for (int each = 1; each < CLASSES; each++) {
        assertThat(entriesOf(each)).isEqualTo(model.get(each));
      }
    }
  }

  @Test
  void theArrayDoesNotGrowWithRepeatedBurstsAndShrinksAfterThem() {
    for (int burst = 0; burst < 10; burst++) {
      deepenFully();
      stacks.flatten();
    }
    assertThat(stacks.array().length).isLessThan(4 * Stacks.MAX_DEPTH);
    stacks.flatten();
    assertThat(stacks.array()).hasSameSizeAs(Stacks.NONE);
    assertThat(Stacks.push(stacks.array(), 1, 16)).isFalse();
  }
}
