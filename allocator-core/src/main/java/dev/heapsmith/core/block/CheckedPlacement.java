package dev.heapsmith.core.block;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.Placement;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Memory;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Calls a {@link Placement}, and believes nothing that it says. The bitmaps are the truth: an
 * answer that contradicts them is refused, and a placement that fails is rebuilt from them.
 */
final class CheckedPlacement {
  private final Memory memory;
  private final Placement.Factory factory;
  private HeapConfig config;
  private @Nullable Placement placement;

  private @Nullable String firstDamage;

  /** Whether a chunk in use may have free memory that the placement lacks. */
  private boolean lacksGaps;

  /** Whether some of those are ordinary chunks, which any request may have back. */
  private boolean lacksOrdinaryGaps;

  CheckedPlacement(Memory memory, Placement.Factory factory) {
    this.memory = memory;
    this.factory = factory;
    config = memory.config();
    placement = factory.create(config, this::chunkAt);
  }

  /** Returns the placed chunk that holds an address. */
  HeldChunk chunkAt(long address) {
    HeldChunk chunk = memory.find(address);
    if (chunk == null || !chunk.isPlaced()) {
      throw new HeapCorruptedException(
          "the strategy chose 0x%x, outside every chunk".formatted(address));
    }

    return chunk;
  }

  /**
   * Returns the start of free bytes that the placement no longer has, or 0. {@link #checkChoice}
   * follows.
   */
  long take(long size, long alignment, boolean thoroughly) {
    try {
      return thoroughly ? sound().takeThoroughly(size, alignment) : sound().take(size, alignment);
    } catch (RuntimeException e) {
      throw failed(e);
    }
  }

  /**
   * Returns the chunk of bytes that the placement has chosen, if its bitmap agrees that they are
   * free.
   */
  HeldChunk checkChoice(long address, long size, long alignment) {
    HeldChunk chunk = memory.find(address);
    if (chunk == null
        || !chunk.isPlaced()
        || (address & (alignment - 1)) != 0
        || !chunk.isFree(address, size)) {
      throw failed(badChoice(address, size));
    }
    return chunk;
  }

  /**
   * Gives the placement an empty chunk that could hold some bytes, and returns where it puts them.
   *
   * @param atStart whether they must come first, so that they can grow with the chunk
   */
  long takeAfterOpening(HeldChunk empty, long size, long alignment, boolean atStart) {
    open(empty);
    long address = atStart ? 0 : take(size, alignment, true);
    if (address != 0) {
      checkChoice(address, size, alignment);
      return address;
    }
    // A strategy that rounds sizes may find no room even so. It gets the rest of the chunk back
    // later.
    address = Alignments.up(empty.start(), alignment);
    if (address == empty.start()) {
      claim(empty, address, size);
    } else {
      withdraw(empty);
    }
    return address;
  }

  private static HeapCorruptedException badChoice(long address, long size) {
    return new HeapCorruptedException(
        "the strategy chose %s bytes at 0x%x, which are misaligned or not free"
            .formatted(size, address));
  }

  /** Takes the start of a gap, before the bitmap has it. */
  void claim(HeldChunk chunk, long address, long size) {
    try {
      if (chunk.isPlaced()) {
        sound().claim(chunk, address, size);
      }
    } catch (RuntimeException e) {
      throw failed(e);
    }
  }

  /** Returns a block, which the bitmap still has. If this throws, the block stays. */
  void give(HeldChunk chunk, long address, long size) {
    try {
      if (chunk.isPlaced()) {
        sound().give(chunk, address, size);
      }
    } catch (RuntimeException e) {
      throw failed(e);
    }
  }

  /**
   * Returns bytes that no caller could free again if this failed. The bitmap no longer has them.
   */
  void restore(HeldChunk chunk, long address, long size) {
    try {
      if (chunk.isPlaced() && placement != null) {
        placement.give(chunk, address, size);
      }
    } catch (RuntimeException e) {
      noteFailure(e);
    }
  }

  /** Lets the placement use a chunk's free memory. */
  void open(HeldChunk chunk) {
    if (!chunk.isPlaced()) {
      chunk.setPlaced(true);
      tellIfSound(strategy -> forEachGap(chunk, strategy::give));
    }
  }

  /** Undoes {@link #open}. */
  void withdraw(HeldChunk chunk) {
    tellIfSound(strategy -> forEachGap(chunk, strategy::claim));
    chunk.setPlaced(false);
  }

  /** Takes note that a chunk in use may have gaps, which matters if it is not placed. */
  void noteGapsIn(HeldChunk chunk) {
    lacksGaps |= !chunk.isPlaced();
    lacksOrdinaryGaps |= !chunk.isPlaced() && !chunk.large;
  }

  /** Tells whether {@link #openAll} could give the placement more. */
  boolean lacksGaps(boolean inLargeChunksToo) {
    return inLargeChunksToo ? lacksGaps : lacksOrdinaryGaps;
  }

  void openAll(boolean largeChunksToo) {
    for (HeldChunk chunk : memory.chunksInUse()) {
      if (largeChunksToo || !chunk.large) {
        open(chunk);
      }
    }
    lacksOrdinaryGaps = false;
    lacksGaps &= !largeChunksToo;
  }

  private interface GapVisitor {
    void gap(Chunk chunk, long address, long size);
  }

  private static void forEachGap(HeldChunk chunk, GapVisitor visitor) {
    if (chunk.isPlaced()) {
      chunk.forEach(
          (address, size, occupied) -> {
            if (!occupied) {
              visitor.gap(chunk, address, size);
            }
          });
    }
  }

  /** For a change that the bitmap already shows: a placement that fails at it is only rebuilt. */
  private void tellIfSound(Consumer<Placement> order) {
    try {
      if (placement != null) {
        order.accept(placement);
      }
    } catch (RuntimeException e) {
      noteFailure(e);
    }
  }

  /** Lets the strategy refuse a configuration that is not yet in force. */
  void check(HeapConfig next) {
    if (!strategyOptions(config).equals(strategyOptions(next))) {
      Placement _ = factory.create(next, this::chunkAt);
    }
  }

  void configure(HeapConfig next) {
    Map<String, String> before = strategyOptions(config);
    config = next;
    if (!before.equals(strategyOptions(next))) {
      discard();
      sound();
    }
  }

  private static Map<String, String> strategyOptions(HeapConfig config) {
    Map<String, String> options = new HashMap<>(config.options());
    HeapConfig.commonOptions().forEach(common -> options.remove(common.key()));
    return options;
  }

  /** Shows a chunk's ranges, and its gaps as the placement has divided them. */
  void walk(HeldChunk chunk, BlockVisitor visitor) {
    chunk.forEach(
        (start, bytes, occupied) -> {
          for (long address = start, size; address < start + bytes; address += size) {
            size = occupied ? bytes : freeBlockSize(chunk, address, start + bytes - address);
            visitor.block(address, size, occupied && !chunk.isHidden(start));
          }
        });
  }

  private long freeBlockSize(HeldChunk chunk, long address, long gap) {
    return !chunk.isPlaced()
        ? gap
        : ask(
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
    tell(Placement::verify);
  }

  void tell(Consumer<Placement> order) {
    ask(
        strategy -> {
          order.accept(strategy);
          return 0;
        });
  }

  long ask(ToLongFunction<Placement> question) {
    try {
      return question.applyAsLong(sound());
    } catch (RuntimeException e) {
      throw failed(e);
    }
  }

  /**
   * Asks for statistics, on a thread that may have no right to the memory that a rebuild writes.
   */
  long askIfSound(ToLongFunction<Placement> question) {
    return placement == null ? 0 : question.applyAsLong(placement);
  }

  /** Has the placement built anew when it is next needed. */
  void discard() {
    placement = null;
  }

  private Placement sound() {
    return placement != null ? placement : rebuild();
  }

  private Placement rebuild() {
    Placement fresh = factory.create(config, this::chunkAt);
    memory.chunks().forEach(chunk -> forEachGap(chunk, fresh::give));
    placement = fresh;
    return fresh;
  }

  private RuntimeException failed(RuntimeException cause) {
    if (!noteFailure(cause)) {
      return cause;
    }
    HeapCorruptedException corrupted = new HeapCorruptedException(describe(cause));
    corrupted.initCause(cause);
    return corrupted;
  }

  /** Returns whether it was damage, rather than the JVM refusing an access. */
  private boolean noteFailure(RuntimeException cause) {
    discard();
    boolean damage =
        !(cause instanceof IllegalStateException
            || cause instanceof WrongThreadException
            || cause instanceof HeapConfigException);
    if (damage && firstDamage == null) {
      firstDamage = describe(cause);
    }
    return damage;
  }

  private String describe(Throwable cause) {
    return "%s is corrupted: %s"
        .formatted(memory, cause instanceof HeapCorruptedException ? cause.getMessage() : cause);
  }
}
