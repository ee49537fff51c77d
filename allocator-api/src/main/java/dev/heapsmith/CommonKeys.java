package dev.heapsmith;

import dev.heapsmith.spi.Option;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The keys that every strategy takes. */
final class CommonKeys {
  private static final long MAX_CHUNK = 1L << 40;

  /** The handlers that a file can name. */
  enum OnFailure implements HeapErrorHandler {
    THROW,
    RETURN_NULL;

    @Override
    public Action onFailure(AllocationFailure failure) {
      return this == THROW ? Action.THROW : Action.RETURN_NULL;
    }
  }

  static final Option<String> TYPE =
      Option.of(
              "type",
              HeapConfig.DEFAULT_TYPE,
              "the strategy",
              text -> text.toLowerCase(Locale.ROOT))
          .fixed();
  static final Option<Long> MAX_SIZE =
      Option.of(
          "max-size",
          "none",
          "most bytes held from the source, or a share like 50%",
          CommonKeys::parseLimit);

  /** The value of {@link #CHUNK_SIZE} for {@code auto}. */
  static final long AUTO = 0;

  static final Option<Long> CHUNK_SIZE =
      Option.of(
          "chunk-size",
          "auto",
          "bytes asked of the source at a time; auto grows with the heap",
          text -> text.equalsIgnoreCase("auto") ? AUTO : parseChunkSize(text));
  static final Option<Long> MIN_SIZE =
      Option.size("min-size", "0", 0, Long.MAX_VALUE, "bytes taken up front, touched and kept");
  static final Option<HeapConfig.HugePages> HUGE_PAGES =
      Option.choice(
          "huge-pages",
          HeapConfig.HugePages.AUTO,
          "auto: for the dense chunks of a big heap; always; never");
  static final Option<Boolean> PROFILE =
      Option.flag("profile", false, "sample allocations, with their stacks");
  static final Option<Long> PROFILE_INTERVAL =
      Option.size("profile-interval", "2MiB", 1, MAX_CHUNK, "mean bytes between samples");
  static final Option<HeapConfig.LargeBlocks> LARGE_BLOCKS =
      Option.choice(
          "large-blocks",
          HeapConfig.LargeBlocks.RETAINED,
          "a block too big for a chunk is retained for reuse, or goes direct to the source");
  static final Option<Long> MIN_ALLOC_SIZE =
      Option.size(
          "min-alloc-size", "0", 0, MAX_CHUNK, "smallest block, if above the strategy's own");
  static final Option<Boolean> THREAD_SAFE =
      Option.flag("thread-safe", true, "false promises that the caller keeps threads apart");
  static final Option<OnFailure> ON_FAILURE =
      Option.choice("on-failure", OnFailure.THROW, "throw or return-null");
  static final Option<Duration> PURGE_DELAY =
      Option.duration("purge-delay", "1s", "how long unused memory is kept, or never");

  static final List<Option<?>> ALL =
      List.of(
          TYPE,
          MAX_SIZE,
          MIN_SIZE,
          CHUNK_SIZE,
          LARGE_BLOCKS,
          HUGE_PAGES,
          MIN_ALLOC_SIZE,
          THREAD_SAFE,
          ON_FAILURE,
          PURGE_DELAY,
          PROFILE,
          PROFILE_INTERVAL);

  private CommonKeys() {}

  static Optional<Option<?>> named(String key) {
    return ALL.stream().filter(option -> option.key().equals(key)).findFirst();
  }

  static String formatDelay(Duration delay) {
    if (delay.compareTo(HeapConfig.NEVER) >= 0) {
      return "never";
    }
    return BigDecimal.valueOf(delay.toNanos(), 9).stripTrailingZeros().toPlainString() + "s";
  }

  private static long parseChunkSize(String text) {
    long size = Sizes.parse(text);
    if (size < 16 || size > MAX_CHUNK) {
      throw new IllegalArgumentException(
          "it must be auto, or at least 16 and at most " + Sizes.format(MAX_CHUNK));
    }
    return size;
  }

  private static long parseLimit(String text) {
    long limit =
        text.equalsIgnoreCase("none")
            ? Long.MAX_VALUE
            : text.endsWith("%") ? MemoryShare.parse(text) : Sizes.parse(text);
    if (limit == 0) {
      throw new IllegalArgumentException("it must be above 0; write none for no limit");
    }
    return limit;
  }
}
