package dev.heapsmith.cli.replay;

import static com.google.common.base.Preconditions.checkState;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.heapsmith.cli.trace.Trace;
import dev.heapsmith.debug.HeapMap;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Replays a trace once, filling every block and checking it before it goes. */
final class CheckingPass {
  private static final int SAMPLES = 240;

  private final Trace trace;
  private final Target target;
  private final long[] addresses;
  private final long[] sizes;
  private final long memoryLimit =
      ((com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean())
              .getTotalMemorySize()
          / 2;
  private long liveBytes;

  CheckingPass(Trace trace, Target target) {
    this.trace = trace;
    this.target = target;
    addresses = new long[trace.summary().slots()];
    sizes = new long[addresses.length];
  }

  Footprint run() {
    List<Footprint.Sample> timeline = new ArrayList<>();
    Optional<HeapMap> map = Optional.empty();
    int stride = Math.ceilDiv(trace.operations(), SAMPLES);
    for (int i = 0; i < trace.operations(); i++) {
      try {
        step(i);
      } catch (RuntimeException e) {
        throw new IllegalStateException(
            "cannot serve operation " + (i + 1) + ": " + e.getMessage(), e);
      }
      boolean peak = i == trace.summary().peakOperation();
      if (peak || i % stride == 0 || i == trace.operations() - 1) {
        timeline.add(new Footprint.Sample(i, liveBytes, target.reservedBytes()));
        map = peak ? target.map() : map;
      }
    }
    target.verify();
    IntStream.range(0, addresses.length).forEach(this::free);
    return new Footprint(
        target.peakReservedBytes(),
        timeline,
        map.map(HeapMap::toSvg).orElse(""),
        map.map(HeapMap::caption).orElse(""));
  }

  private void step(int operation) {
    int slot = trace.slot(operation);
    long size = trace.size(operation);
    byte kind = trace.kind(operation);
    if (kind == Trace.FREE) {
      free(slot);
      return;
    }
    long kept = Math.min(size, sizes[slot]);
    if (kind == Trace.REALLOC) {
      leave(slot);
      addresses[slot] = target.realloc(addresses[slot], size);
    } else {
      addresses[slot] = target.malloc(size, 1L << kind);
      checkState(addresses[slot] % (1L << kind) == 0, "the block is misaligned");
    }
    sizes[slot] = size;
    liveBytes += size;
    checkState(
        liveBytes <= memoryLimit,
        "%s live bytes are more than half of this machine's memory",
        liveBytes);
    check(slot, kept);
    MemorySegment block = target.view(addresses[slot], size);
    for (long offset = kept; offset < size; offset++) {
      block.set(JAVA_BYTE, offset, pattern(slot, offset));
    }
    target.noteLive(addresses[slot], size);
  }

  private void free(int slot) {
    if (addresses[slot] != 0) {
      leave(slot);
    }
    target.free(addresses[slot]);
    addresses[slot] = 0;
    sizes[slot] = 0;
  }

  private void leave(int slot) {
    check(slot, sizes[slot]);
    target.noteLeaving(addresses[slot], sizes[slot]);
    liveBytes -= sizes[slot];
  }

  private void check(int slot, long size) {
    MemorySegment block = target.view(addresses[slot], size);
    for (long offset = 0; offset < size; offset++) {
      checkState(
          block.get(JAVA_BYTE, offset) == pattern(slot, offset),
          "byte %s of a live block was overwritten",
          offset);
    }
  }

  private static byte pattern(int slot, long offset) {
    return (byte) (((slot * 0x9E3779B97F4A7C15L + offset) * 0xD6E8FEB86659FD93L) >>> 56);
  }
}
