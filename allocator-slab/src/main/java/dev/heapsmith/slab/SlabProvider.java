package dev.heapsmith.slab;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.pool.page.PagedHeap;
import dev.heapsmith.spi.HeapProvider;
import dev.heapsmith.tlsf.TlsfProvider;
import java.util.ServiceLoader;

/** The {@code slab} strategy. */
public final class SlabProvider implements HeapProvider {
  /** For {@link ServiceLoader}. */
  public SlabProvider() {}

  @Override
  public String name() {
    return "slab";
  }

  @Override
  public String description() {
    return "size classes cached per thread: the fastest";
  }

  @Override
  public int priority() {
    return 30;
  }

  @Override
  public Heap create(HeapConfig config) {
    return new PagedHeap(config, TlsfProvider::placement, new SlabClasses());
  }
}
