package com.example.buddy;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.PlacedHeap;
import dev.heapsmith.spi.HeapProvider;
import java.util.ServiceLoader;

/** Makes {@code type=buddy} work. */
public final class BuddyProvider implements HeapProvider {
  /** For {@link ServiceLoader}. */
  public BuddyProvider() {}

  @Override
  public String name() {
    return "buddy";
  }

  @Override
  public String description() {
    return "powers of two, merged with their twins";
  }

  @Override
  public Heap create(HeapConfig config) {
    return new PlacedHeap(config, (options, chunkAt) -> new Buddy(chunkAt));
  }
}
