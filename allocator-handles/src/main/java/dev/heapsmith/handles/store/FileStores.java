package dev.heapsmith.handles.store;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.Heaps;
import dev.heapsmith.MemorySource;
import dev.heapsmith.Sizes;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.front.JmxDecorator;
import dev.heapsmith.handles.file.FileSource;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Opening;
import dev.heapsmith.handles.file.Records;
import dev.heapsmith.spi.HeapDecorator;
import java.lang.foreign.MemorySegment;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Makes the {@link Store} of a file. */
public final class FileStores {
  private static final String BLOCK_SIZE = "block-size";
  private static final String RESERVE = "reserve";
  private static final String HUGE_PAGES = "huge-pages";

  /** The heap's source until the file is open. It refuses every request. */
  private static final MemorySource NO_FILE_YET =
      new MemorySource() {
        @Override
        public @Nullable MemorySegment acquire(long size, long alignment) {
          return null;
        }

        @Override
        public void release(MemorySegment chunk) {}
      };

  private FileStores() {}

  /**
   * Opens a heap in a file, and returns the owner that a function makes for it. That function must
   * call {@link Store#restore} before it allocates. The heap has no {@code min-size} until it then
   * calls {@link Store#settle}, or sets one itself. If anything is thrown, the file is closed.
   */
  public static <T> T open(Opening opening, HeapConfig given, Function<Store, T> owner) {
    HeapConfig config = withoutDefaultsForMemory(given);
    checkFitsFile(
        config.maxSize() != Long.MAX_VALUE && config.source().isEmpty(),
        opening.path(),
        "needs a max-size, and takes no source");
    checkHugePages(config, opening.path());

    // The heap comes first, so that a bad configuration changes no file. It must take no memory
    // before it has the file's blocks, nor refuse any of those.
    HeapConfig.Builder empty =
        roomy(Store.inner(config)).minSize(0).source(NO_FILE_YET).option("on-failure", "throw");
    config.option(RESERVE).ifPresent(_ -> empty.option(RESERVE, 0));
    Heap heap = Heaps.create(empty.build());
    HeapFile file = null;
    try {
      checkFitsFile(
          new InnerHeap(heap).isBare(),
          opening.path(),
          "takes no decorator, such as debug or record");
      Heap inner = heap;
      file = opening.open(() -> inner.config().maxSize());
      FileSource source = file.source();
      heap.reconfigure(change -> change.source(source));

      Store store = new Store(config, heap, file);
      // From here on, a failure must close the outer heap, which closes the inner one too.
      heap = store.owned;
      // A block's mark in the file follows it when it moves.
      store.blocks.onCopy(file.records()::move);
      T made = owner.apply(store);
      Memory memory = requireNonNull(store.blocks.memory());
      source.giveBackWhile(() -> !memory.isClosed());
      return made;
    } catch (Throwable e) {
      opening.deleteIfNew();
      try (HeapFile _ = file;
          Heap _ = heap) {
        throw e;
      }
    }
  }

  /**
   * Drops the defaults for all heaps that a file cannot follow, such as {@code debug}. They are no
   * reason for it not to open.
   */
  private static HeapConfig withoutDefaultsForMemory(HeapConfig config) {
    HeapConfig.Builder builder = config.toBuilder().skipDefault(HUGE_PAGES);
    for (HeapDecorator decorator : Heaps.decorators()) {
      if (!(decorator instanceof JmxDecorator)) {
        builder.skipDefault(decorator.name());
        if (config.type().equals(decorator.name())) {
          builder.skipDefault("type");
        }
      }
    }
    return builder.build();
  }

  private static void checkHugePages(HeapConfig config, Object file) {
    checkFitsFile(
        config.hugePages() != HeapConfig.HugePages.ALWAYS,
        file,
        "takes no huge-pages=always, as its file system chooses its pages");
  }

  private static void checkFitsFile(boolean holds, Object file, String otherwise) {
    if (!holds) {
      throw new HeapConfigException("the heap in " + file + " " + otherwise);
    }
  }

  /** Enlarges a pool's {@code block-size} by the two words that begin each block in a file. */
  private static HeapConfig.Builder roomy(HeapConfig config) {
    HeapConfig.Builder roomy = config.toBuilder();
    if (config.type().equals("pool")) {
      config
          .option(BLOCK_SIZE)
          .ifPresent(
              size ->
                  roomy.option(BLOCK_SIZE, Records.footprint(Sizes.parse(size) + Records.LEAD)));
    }
    return roomy;
  }

  /** Checks a change of the configuration, and returns what the file's heap is to follow. */
  static HeapConfig reconfigure(HeapFile file, long limitBefore, HeapConfig config) {
    FileSource source = file.source();
    // A cache whose disk was too full for its file to grow has a limit above the capacity.
    checkFitsFile(
        config.maxSize() <= Math.max(source.capacity(), limitBefore),
        file,
        "must be opened again for a max-size above " + source.capacity());
    checkHugePages(config, file);
    source.proposeLimit(config.maxSize());
    return roomy(Store.inner(config)).source(source).build();
  }
}
