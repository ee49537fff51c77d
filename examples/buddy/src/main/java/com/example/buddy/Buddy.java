package com.example.buddy;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.Placement;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.LongFunction;

final class Buddy implements Placement {
  private record Block(long address, long size) {
    long end() {
      return address + size;
    }
  }

  private final LongFunction<Chunk> chunkAt;
  private final NavigableMap<Long, Block> byAddress = new TreeMap<>();
  private final NavigableSet<Block> bySize =
      new TreeSet<>(Comparator.comparingLong(Block::size).thenComparingLong(Block::address));

  Buddy(LongFunction<Chunk> chunkAt) {
    this.chunkAt = chunkAt;
  }

  @Override
  public void give(Chunk chunk, long address, long size) {
    for (long at = address, end = address + size, piece; at < end; at += piece) {
      piece = Math.min(Long.lowestOneBit(at), Long.highestOneBit(end - at));
      mergeIn(chunk, new Block(at, piece));
    }
  }

  private void mergeIn(Chunk chunk, Block block) {
    Block twin = new Block(block.address ^ block.size, block.size);
    if (chunk.contains(twin.address) && bySize.remove(twin)) {
      byAddress.remove(twin.address);
      mergeIn(chunk, new Block(Math.min(block.address, twin.address), 2 * block.size));
    } else {
      bySize.add(block);
      byAddress.put(block.address, block);
    }
  }

  @Override
  public long take(long size, long alignment) {
    Block block = bySize.ceiling(new Block(0, Math.max(size, alignment)));
    return block == null ? 0 : cut(block.address, block.address, size);
  }

  /** Neighbours that are not twins never merge, but a request that would fail may span them. */
  @Override
  public long takeThoroughly(long size, long alignment) {
    return runs().stream()
        .filter(run -> Alignments.fits(run.address, run.end(), size, alignment))
        .findFirst()
        .map(run -> cut(run.address, Alignments.up(run.address, alignment), size))
        .orElse(0L);
  }

  @Override
  public void claim(Chunk chunk, long address, long size) {
    cut(address, address, size);
  }

  /** Removes free blocks from {@code from} until they cover a request, and gives back the rest. */
  private long cut(long from, long address, long size) {
    long end = from;
    while (end < address + size) {
      Block block = requireNonNull(byAddress.remove(end));
      bySize.remove(block);
      end = block.end();
    }
    Chunk chunk = chunkAt.apply(from);
    give(chunk, from, address - from);
    give(chunk, address + size, end - address - size);
    return address;
  }

  private List<Block> runs() {
    List<Block> runs = new ArrayList<>();
    for (Block block : byAddress.values()) {
      boolean continues = chunkAt.apply(block.address).isFreeBelow(block.address);
      long start = continues ? runs.removeLast().address : block.address;
      runs.add(new Block(start, block.end() - start));
    }
    return runs;
  }

  @Override
  public long largestFree() {
    return runs().stream().mapToLong(Block::size).max().orElse(0);
  }

  @Override
  public long freeBlocks() {
    return bySize.size();
  }

  @Override
  public long freeBlockSize(Chunk chunk, long address, long gap) {
    return requireNonNull(byAddress.get(address)).size;
  }
}
