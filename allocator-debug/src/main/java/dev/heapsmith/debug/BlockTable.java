package dev.heapsmith.debug;

import dev.heapsmith.core.block.LongMap;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Blocks by address. Finding one makes no object, as a map with boxed keys would. */
final class BlockTable {
  private final LongMap indexByAddress = new LongMap();
  private final List<GuardedBlock> blocks = new ArrayList<>();

  @Nullable GuardedBlock get(long address) {
    long index = indexByAddress.get(address);
    return index == LongMap.ABSENT ? null : blocks.get((int) index);
  }

  void add(GuardedBlock block) {
    indexByAddress.makeRoom();
    blocks.add(block);
    indexByAddress.put(block.address(), blocks.size() - 1);
  }

  boolean remove(GuardedBlock block) {
    if (get(block.address()) != block) {
      return false;
    }
    int index = (int) indexByAddress.remove(block.address());
    GuardedBlock last = blocks.removeLast();
    if (last != block) {
      blocks.set(index, last);
      indexByAddress.put(last.address(), index);
    }
    return true;
  }

  List<GuardedBlock> values() {
    return blocks;
  }
}
