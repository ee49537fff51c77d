package dev.heapsmith.core.block;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.Placement;
import dev.heapsmith.core.chunk.Chunks;
import dev.heapsmith.core.chunk.HeldChunk;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Calls a {@link Placement}, and believes nothing that it says. The ledgers are the truth: an
 * answer that contradicts them is refused, and a placement that fails is rebuilt from them.
 */
final class CheckedPlacement {
  private final Chunks chunks;
  private final Placement.Factory factory;
  private HeapConfig config;
  private @Nullable Placement placement;
  private @Nullable HeldChunk latest;
  private @Nullable String firstDamage;

  CheckedPlacement(Chunks chunks, Placement.Factory factory) {
    this.chunks = chunks;
    this.factory = factory;
    config = chunks.config();
    placement = factory.create(config, this::chunkAt);
  }

  /**
   * Returns the placed chunk that holds an address. One call asks several times, mostly for one
   * chunk.
   */
  HeldChunk chunkAt(long address) {
    HeldChunk chunk = latest;
    return chunk != null && chunk.contains(address) && chunk.placed ? chunk : search(address);
  }

  private HeldChunk search(long address) {
    HeldChunk chunk = chunks.find(address);
    if (chunk == null || !chunk.placed) {
      throw new HeapCorruptedException(
          "the strategy chose 0x%x, outside every chunk".formatted(address));
    }
    latest = chunk;
    return chunk;
  }

  /** Returns the start of free bytes that the placement no longer has, or 0. */
  long take(long size, long alignment, boolean thoroughly) {
    try {
      long address =
          thoroughly ? sound().takeThoroughly(size, alignment) : sound().take(size, alignment);
      if (address != 0
          && ((address & (alignment - 1)) != 0 || !chunkAt(address).ledger.isFree(address, size))) {
        throw badChoice(address, size);
      }
      return address;
    } catch (RuntimeException e) {
      throw failed(e);
    }
  }

  private static HeapCorruptedException badChoice(long address, long size) {
    return new HeapCorruptedException(
        "the strategy chose %s bytes at 0x%x, which are misaligned or not free"
            .formatted(size, address));
  }

  /** Takes the start of a gap, before the ledger has it. */
  void claim(HeldChunk chunk, long address, long size) {
    try {
      if (chunk.placed) {
        sound().claim(chunk, address, size);
      }
    } catch (RuntimeException e) {
      throw failed(e);
    }
  }

  /** Returns a block, which the ledger still has. If this throws, the block stays. */
  void give(HeldChunk chunk, long address, long size) {
    try {
      if (chunk.placed) {
        sound().give(chunk, address, size);
      }
    } catch (RuntimeException e) {
      throw failed(e);
    }
  }

  /**
   * Returns bytes that no caller could free again if this failed. The ledger no longer has them.
   */
  void restore(HeldChunk chunk, long address, long size) {
    try {
      if (chunk.placed && placement != null) {
        placement.give(chunk, address, size);
      }
    } catch (RuntimeException e) {
      noteFailure(e);
    }
  }

  /** Lets the placement use a chunk's free memory. */
  void open(HeldChunk chunk) {
    if (!chunk.placed) {
      chunk.placed = true;
      chunk.ledger.forEach(
          (address, size, occupied) -> {
            if (!occupied) {
              restore(chunk, address, size);
            }
          });
    }
  }

  /** Undoes {@link #open}. */
  void withdraw(HeldChunk chunk) {
    try {
      Placement strategy = placement;
      if (chunk.placed && strategy != null) {
        chunk.ledger.forEach(
            (address, size, occupied) -> {
              if (!occupied) {
                strategy.claim(chunk, address, size);
              }
            });
      }
    } catch (RuntimeException e) {
      noteFailure(e);
    }
    chunk.placed = false;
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

  long freeBlockSize(HeldChunk chunk, long address, long gap) {
    return !chunk.placed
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
    synchronized (chunks) {
      for (HeldChunk chunk : chunks.all()) {
        chunk.ledger.forEach(
            (address, size, occupied) -> {
              if (chunk.placed && !occupied) {
                fresh.give(chunk, address, size);
              }
            });
      }
    }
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
        .formatted(chunks, cause instanceof HeapCorruptedException ? cause.getMessage() : cause);
  }
}
