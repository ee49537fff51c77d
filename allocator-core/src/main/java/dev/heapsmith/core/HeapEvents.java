package dev.heapsmith.core;

import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;

/** The Flight Recorder events. All are on slow paths. */
final class HeapEvents {
  private HeapEvents() {}

  // Loading an event class starts the recorder's machinery, so each method looks first.

  static void chunkAcquired(String heap, Chunk chunk) {
    if (FlightRecorder.isInitialized()) {
      ChunkAcquired.emit(heap, chunk);
    }
  }

  static void chunkReleased(String heap, Chunk chunk) {
    if (FlightRecorder.isInitialized()) {
      ChunkReleased.emit(heap, chunk);
    }
  }

  static void allocationFailed(String heap, long size, Refusal refusal) {
    if (FlightRecorder.isInitialized()) {
      AllocationFailed.emit(heap, size, refusal);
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
  static final class ChunkAcquired extends HeapEvent {
    static void emit(String heap, Chunk chunk) {
      new ChunkAcquired().commit(heap, chunk.size());
    }
  }

  @Name("dev.heapsmith.ChunkReleased")
  @Label("Chunk Released")
  static final class ChunkReleased extends HeapEvent {
    static void emit(String heap, Chunk chunk) {
      new ChunkReleased().commit(heap, chunk.size());
    }
  }

  @Name("dev.heapsmith.AllocationFailed")
  @Label("Allocation Failed")
  static final class AllocationFailed extends HeapEvent {
    @Label("Reason")
    String reason = "";

    static void emit(String heap, long size, Refusal refusal) {
      AllocationFailed event = new AllocationFailed();
      event.reason = refusal.reason().name();
      event.commit(heap, size);
    }
  }
}
