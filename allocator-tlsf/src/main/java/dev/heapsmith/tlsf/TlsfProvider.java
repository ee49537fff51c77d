package dev.heapsmith.tlsf;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.PlacedHeap;
import dev.heapsmith.core.Placement;
import dev.heapsmith.core.tagged.Split;
import dev.heapsmith.core.tagged.TaggedPlacement;
import dev.heapsmith.spi.HeapProvider;
import java.util.ServiceLoader;
import java.util.function.LongFunction;

/** The {@code tlsf} strategy. */
public final class TlsfProvider implements HeapProvider {
  private static final int KEPT_PER_SIZE = 32;

  /** For {@link ServiceLoader}. */
  public TlsfProvider() {}

  /** The {@link Placement.Factory} of this strategy. */
  public static Placement placement(HeapConfig config, LongFunction<Chunk> chunkAt) {
    return new TaggedPlacement(chunkAt, SegregatedLists::new, Split.BOTTOM_UP, true);
  }

  @Override
  public String name() {
    return "tlsf";
  }

  @Override
  public String description() {
    return "tight packing in constant time";
  }

  @Override
  public int priority() {
    return 20;
  }

  @Override
  public Heap create(HeapConfig config) {
    return new PlacedHeap(config, TlsfProvider::placement, KEPT_PER_SIZE);
  }
}
