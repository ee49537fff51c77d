package dev.heapsmith.core.monitor;

import dev.heapsmith.AllocationFailure;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.Timespan;

/**
 * Tells the Flight Recorder, if the runtime has one and it has been started. All calls are on slow
 * paths.
 */
public final class HeapEvents {
  private static final boolean PRESENT = ModuleLayer.boot().findModule("jdk.jfr").isPresent();

  private HeapEvents() {}

  // Loading an event class starts the recorder's machinery, so each method looks first.
  private static boolean isListening() {
    return PRESENT && FlightRecorder.isInitialized();
  }

  public static void chunkAcquired(String heap, long size) {
    if (isListening()) {
      new ChunkAcquired().commit(heap, size);
    }
  }

  public static void chunkReleased(String heap, long size) {
    if (isListening()) {
      new ChunkReleased().commit(heap, size);
    }
  }

  public static void allocationFailed(String heap, long size, AllocationFailure.Reason reason) {
    if (isListening()) {
      AllocationFailed event = new AllocationFailed();
      event.reason = reason.name();
      event.commit(heap, size);
    }
  }

  public static void compacted(String heap, long movedBytes, long nanos, long openPins) {
    if (isListening()) {
      Compaction event = new Compaction();
      event.time = nanos;
      event.openPins = openPins;
      event.commit(heap, movedBytes);
    }
  }

  static void allocationSampled(String heap, long size, long weight) {
    if (isListening()) {
      AllocationSample event = new AllocationSample();
      event.weight = weight;
      for (StackTraceElement caller : CallSite.capture(event.isEnabled() ? 1 : 0).stack()) {
        event.site = caller.toString();
      }
      event.commit(heap, size);
    }
  }

  @Category("Heapsmith")
  abstract static class HeapEvent extends Event {
    @Label("Heap")
    String heap = "";

    @Label("Size")
    @DataAmount
    long size;

    final void commit(String heapName, long bytes) {
      heap = heapName;
      size = bytes;
      commit();
    }
  }

  @Name("dev.heapsmith.ChunkAcquired")
  @Label("Chunk Acquired")
  static final class ChunkAcquired extends HeapEvent {}

  @Name("dev.heapsmith.ChunkReleased")
  @Label("Chunk Released")
  static final class ChunkReleased extends HeapEvent {}

  @Name("dev.heapsmith.AllocationFailed")
  @Label("Allocation Failed")
  static final class AllocationFailed extends HeapEvent {
    @Label("Reason")
    String reason = "";
  }

  @Name("dev.heapsmith.AllocationSample")
  @Label("Allocation Sample")
  static final class AllocationSample extends HeapEvent {
    @Label("Site")
    String site = "";

    @Label("Weight")
    @DataAmount
    long weight;
  }

  @Name("dev.heapsmith.Compaction")
  @Label("Compaction")
  static final class Compaction extends HeapEvent {
    @Label("Time")
    @Timespan
    long time;

    @Label("Open Pins")
    long openPins;
  }
}
