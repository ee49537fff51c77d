package dev.heapsmith.spark;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.Heap;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.LongStream;

/** The live blocks of one chunk. Spark gets nothing back until all of them are freed. */
final class ChunkVictims {
  private final long chunkBytes;
  private final LongStream.Builder blocks = LongStream.builder();
  private long liveBytes;

  private ChunkVictims(long chunkBytes) {
    this.chunkBytes = chunkBytes;
  }

  /** Lists a heap's chunks, first those that lose the least for each of the wanted bytes. */
  static List<ChunkVictims> cheapestFirst(Heap heap, long wantedBytes) {
    List<ChunkVictims> chunks = new ArrayList<>();
    heap.walk(
        new BlockVisitor() {
          @Override
          public void chunk(long address, long size) {
            chunks.add(new ChunkVictims(size));
          }

          @Override
          public void block(long address, long size, boolean used) {
            if (used) {
              chunks.getLast().blocks.add(address);
              chunks.getLast().liveBytes += size;
            }
          }
        });
    chunks.sort(
        Comparator.comparingDouble(
            chunk -> (double) chunk.liveBytes / (double) Math.min(chunk.chunkBytes, wantedBytes)));
    return chunks;
  }

  /** Returns the blocks' addresses. It can be called once. */
  LongStream blocks() {
    return blocks.build();
  }
}
