package dev.heapsmith.bench.workloads;

import dev.heapsmith.bench.peers.Slots;

/** Grows buffers side by side, by half each time, from 16 bytes. */
final class Growth implements Workload {
  private final int buffers;
  private final int largest;

  private final Slots slots;

  Growth(Slots.Factory allocator, int buffers, int largest) {
    this.buffers = buffers;
    this.largest = largest;
    slots = allocator.create(buffers);
    for (int slot = 0; slot < buffers; slot++) {
      slots.allocate(slot, 16);
    }
  }

  @Override
  public int run() {
    int operations = buffers;
    for (int size = 24; size <= largest; size += size / 2, operations += buffers) {
      for (int slot = 0; slot < buffers; slot++) {
        slots.resize(slot, size);
      }
    }
    for (int slot = 0; slot < buffers; slot++) {
      slots.free(slot);
      slots.allocate(slot, 16);
    }
    return operations;
  }
}
