package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import com.google.common.primitives.Longs;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.cache.RemovalCause;
import dev.heapsmith.cache.RemovalListener;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.testkit.Concurrently;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.ObjIntConsumer;
import java.util.random.RandomGenerator;

/**
 * Changes handles or a cache in a file until it is killed. Each thread has cells of its own, and
 * notes in a second mapped file each change that it begins, and each that has returned.
 */
final class KilledWriter {
  static final int THREADS = 3;
  static final int CELLS = 3000;

  /** A cell's words in the journal. A version of 0 stands for no value. */
  enum Word {
    HANDLE,
    VERSION,
    BEGUN_VERSION,
    LAST_FREED,
    HASH_OF_EVICTED
  }

  /** What was acknowledged, by cell. */
  @SuppressWarnings("EnumOrdinal")
  record Journal(MemorySegment words) {
    private static final long WORDS = Word.values().length;

    static Journal in(Path file, Arena arena) throws IOException {
      try (FileChannel channel =
          FileChannel.open(
              file, StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
        return new Journal(
            channel.map(FileChannel.MapMode.READ_WRITE, 0, WORDS * CELLS * Long.BYTES, arena));
      }
    }

    long get(int cell, Word word) {
      return words.getAtIndex(JAVA_LONG, WORDS * cell + word.ordinal());
    }

    void set(int cell, Word word, long value) {
      VarHandle.fullFence();
      words.setAtIndex(JAVA_LONG, WORDS * cell + word.ordinal(), value);
      VarHandle.fullFence();
    }
  }

  private KilledWriter() {}

  /** Later rounds may have more room, and another strategy. */
  static HeapConfig config(int round) {
    return Configs.of(List.of("slab", "tlsf", "freelist").get(round % 3), 0)
        .maxSize(4 * MIB + Math.min(round, 64) * 16_000L)
        .build();
  }

  /** Returns the bytes of a version. Those of another size, but the same seed, begin alike. */
  static byte[] bytesOf(long version) {
    byte[] bytes = new byte[(int) version & 0xF_FFFF];
    new Random(version >> 20).nextBytes(bytes);
    return bytes;
  }

  private static long withSize(long version, RandomGenerator random) {
    return (version & -(1 << 20)) | (1 + random.nextInt(random.nextInt(60) == 0 ? 60_000 : 1000));
  }

  /** Takes {@code cache} or {@code handles}, the two files and the round. */
  public static void main(String[] args) throws IOException {
    Path file = Path.of(args[1]);
    Journal journal = Journal.in(Path.of(args[2]), Arena.global());
    HeapConfig config = config(Integer.parseInt(args[3]));
    System.out.println("opening");
    ObjIntConsumer<RandomGenerator> step;
    if (args[0].equals("cache")) {
      // A put that clears room evicts an entry for which no gap is wide enough.
      RemovalListener noteEviction =
          (key, value, cause) -> {
            if (cause == RemovalCause.SIZE) {
              journal.set(
                  (int) Longs.fromByteArray(key), Word.HASH_OF_EVICTED, Arrays.hashCode(value));
            }
          };
      OffHeapCache cache =
          OffHeapCache.builder(config).file(file).removalListener(noteEviction).build();
      step = (random, cell) -> change(cache, journal, cell, random);
    } else {
      Handles handles = Handles.open(file, config);
      step = (random, cell) -> change(handles, journal, cell, random);
    }
    System.out.println("open");
    Concurrently.run(
        THREADS,
        thread -> {
          for (RandomGenerator random = new SplittableRandom(); ; ) {
            try {
              step.accept(random, random.nextInt(CELLS / THREADS) * THREADS + thread);
            } catch (RuntimeException | Error e) {
              Thread.currentThread()
                  .getThreadGroup()
                  .getParent()
                  .uncaughtException(Thread.currentThread(), e);
              Runtime.getRuntime().halt(1);
            }
          }
        });
  }

  private static void change(
      OffHeapCache cache, Journal journal, int cell, RandomGenerator random) {
    long version = random.nextInt(4) == 0 ? 0 : withSize(random.nextLong(), random);
    journal.set(cell, Word.BEGUN_VERSION, version);
    if (version == 0) {
      cache.remove(Longs.toByteArray(cell));
    } else {
      cache.put(Longs.toByteArray(cell), bytesOf(version));
    }
    journal.set(cell, Word.VERSION, version);
  }

  private static void change(Handles handles, Journal journal, int cell, RandomGenerator random) {
    long handle = journal.get(cell, Word.HANDLE);
    long version = journal.get(cell, Word.VERSION);
    int draw = random.nextInt(100);
    if (version == 0) {
      version = withSize(random.nextLong(), random);
      handle = handles.malloc(bytesOf(version).length);
      handles.write(handle, 0, bytesOf(version));
      journal.set(cell, Word.HANDLE, handle);
      journal.set(cell, Word.BEGUN_VERSION, version);
    } else if (draw < 50) {
      version = 0;
      journal.set(cell, Word.BEGUN_VERSION, version);
      handles.free(handle);
      journal.set(cell, Word.LAST_FREED, handle);
    } else if (draw < 98) {
      version = withSize(version, random);
      journal.set(cell, Word.BEGUN_VERSION, version);
      handles.write(handles.realloc(handle, bytesOf(version).length), 0, bytesOf(version));
    } else {
      handles.compact(500);
    }
    journal.set(cell, Word.VERSION, version);
  }
}
