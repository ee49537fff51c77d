package dev.heapsmith.bench.workloads;

import dev.heapsmith.bench.peers.Slots;

/** Grows 64 buffers side by side, by half each time, from 16 bytes to 64 KiB. */
final class Growth implements Workload {
  private static final int BUFFERS = 64;

  private final Slots slots;

  Growth(Slots.Factory allocator) {
    slots = allocator.create(BUFFERS);
    for (int slot = 0; slot < BUFFERS; slot++) {
      slots.allocate(slot, 16);
    }
  }

  @Override
  public int run() {
    int operations = BUFFERS;
    for (int size = 24; size <= 64 * 1024; size += size / 2, operations += BUFFERS) {
      for (int slot = 0; slot < BUFFERS; slot++) {
        slots.resize(slot, size);
      }
    }
    for (int slot = 0; slot < BUFFERS; slot++) {
      slots.free(slot);
      slots.allocate(slot, 16);
    }
    return operations;
  }
}
