package dev.heapsmith.core.chunk;

import dev.heapsmith.AllocationFailure;
import org.jspecify.annotations.Nullable;

/**
 * A heap's account with its sources. The heap's lock guards it.
 *
 * <pre>
 * reserved            == the bytes of all held chunks, those being released included
 * reserved + promised &lt;= max-size, whenever either grows
 * </pre>
 */
final class Budget {
  long reserved;
  long peakReserved;
  long releasedBytes;
  long purgedBytes;
  long maxSize;
  boolean frozen;

  void change(long bytes) {
    reserved += bytes;
    peakReserved = Math.max(peakReserved, reserved);
  }

  /** Returns why no chunk can be had now, or null. */
  @Nullable Refusal obstacleTo(ChunkRequest request, long promised, long sourceCapacity) {
    if (frozen) {
      return refuse(
          AllocationFailure.Reason.FROZEN, request, "it is frozen at " + reserved + " bytes");
    } else if (request.minimum() > maxSize) {
      return refuse(
          AllocationFailure.Reason.TOO_LARGE, request, "max-size is " + maxSize + " bytes");
    } else if (request.minimum() > sourceCapacity) {
      return refuse(
          AllocationFailure.Reason.TOO_LARGE,
          request,
          "the source can give " + sourceCapacity + " bytes at most");
    } else if (request.minimum() > maxSize - reserved - promised) {
      return refuse(
          AllocationFailure.Reason.LIMIT,
          request,
          reserved + " bytes are reserved, and max-size is " + maxSize);
    }
    return null;
  }

  private static Refusal refuse(
      AllocationFailure.Reason reason, ChunkRequest request, String detail) {
    return new Refusal(reason, request.alignment(), detail);
  }

  /** Returns the bytes to ask for, where there is no obstacle. */
  long sizeFor(ChunkRequest request, long promised, long sourceCapacity) {
    long leftAtSource = sourceCapacity - reserved - promised;
    return request.cutTo(
        Math.min(
            maxSize - reserved - promised,
            leftAtSource >= request.minimum() ? leftAtSource : sourceCapacity));
  }
}
