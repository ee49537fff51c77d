package dev.heapsmith.core;

import com.google.common.base.Throwables;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapCorruptedException;
import java.util.HashMap;
import java.util.Map;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a {@link Placement} and the chunks' ledgers in step. The ledgers are the truth: an answer
 * that contradicts them is refused, and a placement that fails is rebuilt from them.
 */
final class CheckedPlacement {
  private final String heapName;
  private final Placement.Factory factory;
  private final ChunkMap chunks;
  private HeapConfig config;
  private Placement placement;
  private boolean needsRebuild;
  private long freeBytes;
  private @Nullable String firstDamage;

  CheckedPlacement(HeapConfig config, Placement.Factory factory, ChunkMap chunks) {
    this.heapName = config.name();
    this.config = config;
    this.factory = factory;
    this.chunks = chunks;
    placement = factory.create(config, this::chunkAt);
  }

  private Chunk chunkAt(long address) {
    Chunk chunk = chunks.find(address);
    if (chunk == null) {
      throw new HeapCorruptedException(
          "the strategy chose 0x%x, outside every chunk".formatted(address));
    }
    return chunk;
  }

  /**
   * Occupies a block, counts it among its chunk's occupants and returns its address, or returns 0.
   */
  long take(long size, long alignment, boolean thoroughly) {
    try {
      Placement strategy = sound();
      long address =
          thoroughly ? strategy.takeThoroughly(size, alignment) : strategy.take(size, alignment);
      if (address != 0) {
        Chunk chunk = chunkAt(address);
        if ((address & (alignment - 1)) != 0 || chunk.ledger.gapAt(address) < size) {
          throw badChoice(address, size);
        }
        chunk.ledger.add(address, size);
        chunk.occupants++;
        freeBytes -= size;
      }
      return address;
    } catch (RuntimeException | OutOfMemoryError e) {
      throw failed(e);
    }
  }

  private static HeapCorruptedException badChoice(long address, long size) {
    return new HeapCorruptedException(
        "the strategy chose %s bytes at 0x%x, which are misaligned or not free"
            .formatted(size, address));
  }

  /** Occupies the start of a gap. */
  void claim(Chunk chunk, long address, long size) {
    try {
      sound().claim(chunk, address, size);
      chunk.ledger.add(address, size);
      freeBytes -= size;
    } catch (RuntimeException | OutOfMemoryError e) {
      throw failed(e);
    }
  }

  void free(Chunk chunk, long address, long size) {
    try {
      sound().give(chunk, address, size);
      chunk.ledger.remove(address, size);
      freeBytes += size;
    } catch (RuntimeException | OutOfMemoryError e) {
      throw failed(e);
    }
  }

  /** Frees a range that no caller could free again if this failed. */
  void restore(Chunk chunk, long address, long size) {
    if (!needsRebuild) {
      try {
        placement.give(chunk, address, size);
      } catch (RuntimeException | OutOfMemoryError e) {
        noteFailure(e);
      }
    }
    chunk.ledger.remove(address, size);
    freeBytes += size;
  }

  /** Moves a block's end, if it shrinks or the gap above is wide enough. */
  boolean resize(Chunk chunk, long address, long oldSize, long size) {
    if (size > oldSize && chunk.ledger.gapAt(address + oldSize) < size - oldSize) {
      return false;
    }
    try {
      Placement strategy = sound();
      if (size > oldSize) {
        strategy.claim(chunk, address + oldSize, size - oldSize);
        chunk.ledger.resize(address, oldSize, size);
      } else if (size < oldSize) {
        shrink(strategy, chunk, address, oldSize, size);
      }
      freeBytes -= size - oldSize;
      return true;
    } catch (RuntimeException | OutOfMemoryError e) {
      throw failed(e);
    }
  }

  private static void shrink(
      Placement strategy, Chunk chunk, long address, long oldSize, long size) {
    chunk.ledger.resize(address, oldSize, size);
    try {
      strategy.give(chunk, address + size, oldSize - size);
    } catch (RuntimeException | OutOfMemoryError e) {
      chunk.ledger.resize(address, size, oldSize);
      throw e;
    }
  }

  /** Takes in a chunk that has just joined the map. */
  void attach(Chunk chunk) {
    freeBytes += chunk.size();
    if (!needsRebuild) {
      try {
        placement.give(chunk, chunk.start(), chunk.size());
      } catch (RuntimeException | OutOfMemoryError e) {
        throw failed(e);
      }
    }
  }

  /** Lets go of a chunk that is about to leave the map. The free that emptied it must not fail. */
  void detach(Chunk chunk) {
    freeBytes -= chunk.size();
    if (!needsRebuild) {
      try {
        placement.claim(chunk, chunk.start(), chunk.size());
      } catch (RuntimeException | OutOfMemoryError e) {
        noteFailure(e);
      }
    }
  }

  void configure(HeapConfig next) {
    Map<String, String> before = strategyOptions(config);
    config = next;
    if (!before.equals(strategyOptions(next))) {
      needsRebuild = true;
      sound();
    }
  }

  private static Map<String, String> strategyOptions(HeapConfig config) {
    Map<String, String> options = new HashMap<>(config.options());
    HeapConfig.commonOptions().forEach(common -> options.remove(common.key()));
    return options;
  }

  void compact() {
    ask(
        strategy -> {
          strategy.compact();
          return 0;
        });
  }

  long freeBlockSize(Chunk chunk, long address, long gap) {
    return ask(
        strategy -> {
          long size = strategy.freeBlockSize(chunk, address, gap);
          if (size <= 0 || size > gap || size % Alignments.GRANULE != 0) {
            throw badChoice(address, size);
          }
          return size;
        });
  }

  void verify() {
    if (firstDamage != null) {
      throw new HeapCorruptedException(firstDamage);
    }
    ask(
        strategy -> {
          strategy.verify();
          return 0;
        });
  }

  FreeSpace freeSpace() {
    return needsRebuild
        ? new FreeSpace(0, freeBytes, 0)
        : new FreeSpace(placement.freeBlocks(), freeBytes, placement.largestFree());
  }

  void forgetAll() {
    placement = factory.create(config, this::chunkAt);
  }

  private long ask(ToLongFunction<Placement> question) {
    try {
      return question.applyAsLong(sound());
    } catch (RuntimeException | OutOfMemoryError e) {
      throw failed(e);
    }
  }

  private Placement sound() {
    if (needsRebuild) {
      rebuild();
    }
    return placement;
  }

  private void rebuild() {
    placement = factory.create(config, this::chunkAt);
    for (Chunk chunk : chunks.all()) {
      for (long address = chunk.start(); address < chunk.end(); ) {
        long gap = chunk.ledger.gapAt(address);
        if (gap > 0) {
          placement.give(chunk, address, gap);
        }
        address += gap > 0 ? gap : chunk.ledger.sizeAt(address);
      }
    }
    needsRebuild = false;
  }

  private RuntimeException failed(Throwable cause) {
    if (!noteFailure(cause)) {
      Throwables.throwIfUnchecked(cause);
    }
    HeapCorruptedException corrupted = new HeapCorruptedException(describe(cause));
    corrupted.initCause(cause);
    return corrupted;
  }

  /** Returns whether it was damage, rather than the JVM refusing an access or an object. */
  private boolean noteFailure(Throwable cause) {
    needsRebuild = true;
    boolean damage =
        !(cause instanceof IllegalStateException
            || cause instanceof WrongThreadException
            || cause instanceof HeapConfigException
            || cause instanceof OutOfMemoryError);
    if (damage && firstDamage == null) {
      firstDamage = describe(cause);
    }
    return damage;
  }

  private String describe(Throwable cause) {
    return "heap '%s' is corrupted: %s"
        .formatted(heapName, cause instanceof HeapCorruptedException ? cause.getMessage() : cause);
  }
}
