package dev.heapsmith.cli;

import com.google.common.collect.ImmutableMap;
import dev.heapsmith.cli.report.Text;
import dev.heapsmith.cli.trace.Trace;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Inspection;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Command;

@Command(name = "inspect", description = "Summarise a trace, or a heap in a file.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class InspectCommand extends Subcommand {
  private static final int[] PERCENTILES = {50, 90, 99, 100};

  enum Format {
    TABLE,
    JSON
  }

  @CommandLine.Parameters(
      paramLabel = "FILE",
      description =
          "A .rep file or an mtrace log, plain or gzipped; or the file of a cache or of handles.")
  Path file;

  @CommandLine.Option(
      names = "--format",
      paramLabel = "table|json",
      description = "The default is table.")
  Format format = Format.TABLE;

  @Override
  String output() throws IOException {
    // A pipe can be read only once.
    return Files.isRegularFile(file) && Files.isReadable(file) && Inspection.isHeapFile(file)
        ? ofHeap()
        : ofTrace();
  }

  private String ofHeap() throws IOException {
    Inspection heap;
    try {
      heap = Inspection.of(file);
    } catch (UncheckedIOException e) {
      throw new IOException(e.getMessage(), e);
    }
    return format == Format.JSON
        ? Text.json(heap)
        : Text.table(
            List.of(
                List.of("holds", heap.content() == HeapFile.Content.CACHE ? "a cache" : "handles"),
                row("format version", heap.version()),
                List.of("state", heap.state()),
                row("capacity", heap.capacity()),
                row("blocks", heap.blocks()),
                row("bytes of blocks", heap.bytes())));
  }

  private String ofTrace() {
    Trace trace = read(file);
    Trace.Summary summary = trace.summary();
    long[] sizes = trace.requestedSizes().toArray();
    Arrays.sort(sizes);
    Map<String, Long> percentiles = new LinkedHashMap<>();
    for (int percent : sizes.length == 0 ? new int[0] : PERCENTILES) {
      percentiles.put(
          percent == 100 ? "max" : "p" + percent,
          sizes[(int) Math.ceilDiv((long) sizes.length * percent, 100) - 1]);
    }
    if (format == Format.JSON) {
      return Text.json(
          ImmutableMap.of(
              "operations",
              summary.operations(),
              "peakLiveBytes",
              summary.peakLiveBytes(),
              "sizePercentiles",
              percentiles,
              "neverFreedBlocks",
              summary.neverFreedBlocks(),
              "neverFreedBytes",
              summary.neverFreedBytes(),
              "skippedFrees",
              summary.skippedFrees(),
              "skippedLines",
              summary.skippedLines()));
    }
    List<List<String>> rows = new ArrayList<>();
    rows.add(row("operations", summary.operations()));
    rows.add(row("peak live bytes", summary.peakLiveBytes()));
    percentiles.forEach((name, size) -> rows.add(row("size, " + name, size)));
    rows.add(row("blocks never freed", summary.neverFreedBlocks()));
    rows.add(row("bytes never freed", summary.neverFreedBytes()));
    return Text.table(rows);
  }

  private static List<String> row(String name, long value) {
    return List.of(name, Text.format("%,d", value));
  }
}
