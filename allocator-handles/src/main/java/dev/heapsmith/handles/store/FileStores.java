package dev.heapsmith.handles.store;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.Heaps;
import dev.heapsmith.Sizes;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Records;
import java.nio.file.Path;
import java.util.function.Function;

/** Makes the {@link Store} of a file. */
public final class FileStores {
  private static final String BLOCK_SIZE = "block-size";
  private static final String RESERVE = "reserve";

  private FileStores() {}

  /**
   * Opens a heap in a file, and returns what a function makes of it. That is to call {@link
   * Store#restore} before it allocates, and {@link Store#settle} when it has made all that it
   * derives. If anything is thrown, the file is closed.
   */
  public static <T> T open(HeapFile file, HeapConfig config, Function<Store, T> owner) {
    Heap heap = null;
    try {
      // It must take no memory before it has the file's blocks, nor refuse any of those.
      HeapConfig.Builder empty =
          roomy(Store.inner(config)).minSize(0).source(file).option("on-failure", "throw");

      config.option(RESERVE).ifPresent(_ -> empty.option(RESERVE, 0));
      heap = Heaps.create(empty.build());
      checkFitsFile(
          new InnerHeap(heap).isBare(), file, "takes no decorator, such as debug or record");
      file.begin(config.maxSize());

      Store store = new Store(config, heap, file);
      heap = store.owned;
      store.blocks.onCopy(file.records()::move);
      return owner.apply(store);
    } catch (Throwable e) {
      try (Heap _ = heap) {
        throw e;
      } finally {
        file.close();
      }
    }
  }

  /** Refuses, before a file is made, a configuration that none can have. */
  public static void check(Path file, HeapConfig config) {
    checkFitsFile(
        config.maxSize() != Long.MAX_VALUE && config.source().isEmpty(),
        file,
        "needs a max-size, and takes no source");
  }

  private static void checkFitsFile(boolean holds, Object file, String otherwise) {
    if (!holds) {
      throw new HeapConfigException("the heap in " + file + " " + otherwise);
    }
  }

  /** A pool's blocks need room for their records. */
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

  /** Gives the file a configuration's limit, and returns what its heap is to follow. */
  static HeapConfig reconfigure(HeapFile file, HeapConfig config) {
    checkFitsFile(
        config.maxSize() <= file.capacity(),
        file,
        "must be opened again for a max-size above " + file.capacity());
    file.setLimit(config.maxSize());
    return roomy(Store.inner(config)).source(file).build();
  }
}
