package dev.heapsmith.bench.peers;

import static com.google.common.base.Preconditions.checkState;

import org.lwjgl.system.Configuration;
import org.lwjgl.system.MemoryUtil;

/** LWJGL's {@code MemoryUtil} on its mimalloc module, by the calls that take plain addresses. */
final class LwjglSlots implements Slots {
  private final long[] addresses;

  static Slots.Factory factory() {
    checkState(loadMimalloc(), "LWJGL cannot load its mimalloc here");
    return LwjglSlots::new;
  }

  /** Returns false if it cannot be loaded, when LWJGL would go on with the C library's malloc. */
  static boolean loadMimalloc() {
    Configuration.MEMORY_ALLOCATOR.set("mimalloc");
    Configuration.DISABLE_CHECKS.set(true);
    try {
      return MemoryUtil.getAllocator().getClass().getName().contains("mimalloc");
    } catch (LinkageError noNativeLibrary) {
      return false;
    }
  }

  private LwjglSlots(int count) {
    addresses = new long[count];
  }

  @Override
  public void allocate(int slot, int size) {
    keep(slot, MemoryUtil.nmemAlloc(size));
  }

  @Override
  public void allocateZeroed(int slot, int size) {
    keep(slot, MemoryUtil.nmemCalloc(1, size));
  }

  @Override
  public void resize(int slot, int size) {
    keep(slot, MemoryUtil.nmemRealloc(addresses[slot], size));
  }

  private void keep(int slot, long address) {
    MemoryUtil.memPutByte(address, (byte) 1);
    addresses[slot] = address;
  }

  @Override
  public void touch(int slot, int offset) {
    MemoryUtil.memPutByte(addresses[slot] + offset, (byte) 1);
  }

  @Override
  public void free(int slot) {
    MemoryUtil.nmemFree(addresses[slot]);
  }
}
