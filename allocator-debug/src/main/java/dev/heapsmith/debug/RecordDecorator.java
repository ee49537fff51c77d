package dev.heapsmith.debug;

import static com.google.common.base.Preconditions.checkArgument;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.spi.HeapDecorator;
import dev.heapsmith.spi.Option;
import java.nio.file.Path;
import java.util.List;
import java.util.ServiceLoader;
import java.util.function.Function;

/** The {@code record} option. */
public final class RecordDecorator implements HeapDecorator {
  private static final Option<String> FILE =
      Option.of(
          "record",
          "off",
          "write every call to this new file, as a trace",
          RecordDecorator::parseFile);

  /** For {@link ServiceLoader}. */
  public RecordDecorator() {}

  private static String parseFile(String text) {
    checkArgument(!text.isEmpty() && !text.equalsIgnoreCase("true"), "name a file, or write off");
    return text.equalsIgnoreCase("off") || text.equalsIgnoreCase("false")
        ? "off"
        : Path.of(text).toString();
  }

  @Override
  public String name() {
    return FILE.key();
  }

  @Override
  public List<Option<?>> options() {
    return List.of(FILE);
  }

  /** Outside {@code debug}, so that the trace has the program's sizes and not the guards'. */
  @Override
  public int order() {
    return 10;
  }

  @Override
  public Heap decorate(HeapConfig config, Function<HeapConfig, Heap> inner) {
    return new RecordingHeap(config, inner, () -> TraceWriter.create(Path.of(FILE.in(config))));
  }
}
