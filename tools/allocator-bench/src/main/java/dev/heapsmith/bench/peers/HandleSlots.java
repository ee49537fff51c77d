package dev.heapsmith.bench.peers;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.heapsmith.handles.Handles;

final class HandleSlots implements Slots {
  private final Handles handles;
  private final long[] held;

  HandleSlots(Handles handles, int count) {
    this.handles = handles;
    held = new long[count];
  }

  @Override
  public void allocate(int slot, int size) {
    long handle = handles.malloc(size);
    handles.set(JAVA_BYTE, handle, 0, (byte) 1);
    held[slot] = handle;
  }

  @Override
  public void free(int slot) {
    handles.free(held[slot]);
  }
}
