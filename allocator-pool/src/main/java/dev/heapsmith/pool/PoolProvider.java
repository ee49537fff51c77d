package dev.heapsmith.pool;

import static com.google.common.base.Preconditions.checkArgument;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Sizes;
import dev.heapsmith.freelist.FreeListProvider;
import dev.heapsmith.pool.page.PagedHeap;
import dev.heapsmith.spi.HeapProvider;
import dev.heapsmith.spi.Option;
import java.util.List;
import java.util.ServiceLoader;

/** The {@code pool} strategy. */
public final class PoolProvider implements HeapProvider {
  static final String NAME = "pool";
  static final Option<Long> BLOCK_SIZE =
      Option.size("block-size", null, 1, 1L << 40, "bytes per block").fixed();
  static final Option<Long> RESERVE =
      Option.count("reserve", 0, 1L << 40, "blocks taken up front, touched and kept");
  static final Option<Long> ALIGNMENT =
      Option.of(
              "alignment",
              "0",
              "of every block; 0 for what divides block-size, up to 16",
              PoolProvider::parseAlignment)
          .fixed();

  /** For {@link ServiceLoader}. */
  public PoolProvider() {}

  private static long parseAlignment(String text) {
    long alignment = Sizes.parse(text);
    checkArgument(
        Long.bitCount(alignment) <= 1 && alignment <= 1L << 30,
        "it must be a power of two, up to 1g");
    return alignment;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public String description() {
    return "blocks of one size, with no header";
  }

  @Override
  public List<Option<?>> options() {
    return List.of(BLOCK_SIZE, RESERVE, ALIGNMENT);
  }

  @Override
  public Heap create(HeapConfig config) {
    return new PagedHeap(config, FreeListProvider::bestFit, new OneSize(config));
  }
}
