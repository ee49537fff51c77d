package dev.heapsmith.freelist;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.PlacedHeap;
import dev.heapsmith.core.Placement;
import dev.heapsmith.core.tagged.Split;
import dev.heapsmith.core.tagged.TaggedPlacement;
import dev.heapsmith.spi.HeapProvider;
import dev.heapsmith.spi.Option;
import java.util.List;
import java.util.ServiceLoader;
import java.util.function.LongFunction;

/** The {@code freelist} strategy. */
public final class FreeListProvider implements HeapProvider {
  private enum Fit {
    FIRST,
    BEST
  }

  private static final Option<Fit> FIT =
      Option.choice("fit", Fit.FIRST, "first: the first free block that fits; best: the smallest");
  private static final Option<Split> SPLIT =
      Option.choice(
          "split", Split.TOP_DOWN, "top-down: the higher part of a block; bottom-up: the lower");
  private static final Option<Boolean> COMBINE =
      Option.flag("combine", true, "merge with free neighbours at each free");

  /** For {@link ServiceLoader}. */
  public FreeListProvider() {}

  @Override
  public String name() {
    return "freelist";
  }

  @Override
  public String description() {
    return "the classic free list, with every tuning knob";
  }

  @Override
  public int priority() {
    return 10;
  }

  @Override
  public List<Option<?>> options() {
    return List.of(FIT, SPLIT, COMBINE);
  }

  @Override
  public Heap create(HeapConfig config) {
    return new PlacedHeap(config, FreeListProvider::placement);
  }

  private static Placement placement(HeapConfig config, LongFunction<Chunk> chunkAt) {
    return new TaggedPlacement(
        chunkAt,
        FIT.in(config) == Fit.FIRST ? FirstFit::new : BestFit::new,
        SPLIT.in(config),
        COMBINE.in(config));
  }

  /** The {@link Placement.Factory} of best fit from the bottom up, whatever the options. */
  public static Placement bestFit(HeapConfig config, LongFunction<Chunk> chunkAt) {
    return new TaggedPlacement(chunkAt, BestFit::new, Split.BOTTOM_UP, true);
  }
}
