package dev.heapsmith.debug;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.spi.HeapDecorator;
import dev.heapsmith.spi.Option;
import java.util.List;
import java.util.ServiceLoader;
import java.util.function.Function;

/** The {@code debug} option. */
public final class DebugDecorator implements HeapDecorator {
  static final Option<Boolean> ENABLED =
      Option.flag("debug", false, "catch overruns, stale writes, double frees and leaks");
  static final Option<Long> GUARD =
      Option.size("debug-guard", "16", 1, 1 << 20, "guard bytes on each side of a block");
  static final Option<Long> QUARANTINE =
      Option.size(
          "debug-quarantine",
          "16MiB",
          0,
          Long.MAX_VALUE,
          "most bytes of freed blocks held back from reuse");
  static final Option<Long> STACK_DEPTH =
      Option.count("debug-stack-depth", 16, 1024, "frames kept of each call; 0 for none");
  static final Option<Boolean> VERIFY_ALWAYS =
      Option.flag("debug-verify-always", false, "check every block at every call");
  static final Option<Long> BREAK_AT =
      Option.count(
          "debug-break-at",
          0,
          Long.MAX_VALUE,
          "call back when the block of this serial number is allocated");
  static final Option<Long> FAIL_AT =
      Option.count("debug-fail-at", 0, Long.MAX_VALUE, "fail the Nth allocation");

  /** For {@link ServiceLoader}. */
  public DebugDecorator() {}

  @Override
  public String name() {
    return ENABLED.key();
  }

  @Override
  public List<Option<?>> options() {
    return List.of(ENABLED, GUARD, QUARANTINE, STACK_DEPTH, VERIFY_ALWAYS, BREAK_AT, FAIL_AT);
  }

  @Override
  public Heap decorate(HeapConfig config, Function<HeapConfig, Heap> inner) {
    return new DebugHeap(config, inner, new Guards(config));
  }
}
