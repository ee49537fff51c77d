package dev.heapsmith.slab;

import dev.heapsmith.testkit.HeapContract;

class SlabContractTest extends HeapContract {
  SlabContractTest() {
    super("slab");
  }
}
