package dev.heapsmith.cli.replay;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.heapsmith.Heap;
import dev.heapsmith.debug.HeapMap;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** One of our heaps, through the address tier. */
record HeapTarget(Heap heap) implements Target {
  @Override
  public long malloc(long size, long alignment) {
    return alignment == 1 ? heap.malloc(size) : heap.malloc(size, alignment);
  }

  @Override
  public long realloc(long address, long size) {
    return heap.realloc(address, size);
  }

  @Override
  public void free(long address) {
    heap.free(address);
  }

  @Override
  public MemorySegment view(long address, long size) {
    return heap.segment(address).asSlice(0, size);
  }

  @Override
  public void touch(long address) {
    heap.set(JAVA_BYTE, address, 0, (byte) 1);
  }

  @Override
  public long reservedBytes() {
    return heap.stats().reservedBytes();
  }

  @Override
  public long peakReservedBytes() {
    return heap.stats().peakReservedBytes();
  }

  @Override
  public Optional<HeapMap> map() {
    return Optional.of(HeapMap.of(heap));
  }

  @Override
  public void verify() {
    heap.verify();
  }
}
