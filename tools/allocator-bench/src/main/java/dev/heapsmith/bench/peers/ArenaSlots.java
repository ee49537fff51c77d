package dev.heapsmith.bench.peers;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A confined arena for each block, which is how the JDK frees one block. */
final class ArenaSlots implements Slots {
  private final Arena[] arenas;
  private final MemorySegment[] blocks;

  ArenaSlots(int count) {
    arenas = new Arena[count];
    blocks = new MemorySegment[count];
  }

  @Override
  public void allocate(int slot, int size) {
    arenas[slot] = Arena.ofConfined();
    blocks[slot] = arenas[slot].allocate(size, 16);
    blocks[slot].set(JAVA_BYTE, 0, (byte) 1);
  }

  @Override
  public void allocateZeroed(int slot, int size) {
    allocate(slot, size);
  }

  @Override
  public void resize(int slot, int size) {
    Arena oldArena = arenas[slot];
    MemorySegment old = blocks[slot];
    allocate(slot, size);
    MemorySegment.copy(old, 0, blocks[slot], 0, Math.min(size, old.byteSize()));
    oldArena.close();
  }

  @Override
  public void free(int slot) {
    arenas[slot].close();
  }
}
