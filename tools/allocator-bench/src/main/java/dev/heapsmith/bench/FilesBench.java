package dev.heapsmith.bench;

import dev.heapsmith.bench.caches.Reopening;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;

@Command(name = "files", description = "Time the opening of heaps in files, each in a fresh JVM.")
@SuppressWarnings("NullAway.Init") // picocli sets the field.
final class FilesBench implements Callable<Integer> {
  @CommandLine.ParentCommand Bench bench;

  @Override
  public Integer call() throws IOException {
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("Seconds to open", "after a kill", "after a close"));
    for (String what : List.of("handles", "cache")) {
      for (String count : List.of("1000000", "10000000")) {
        Path file = Reopening.scratchFile();
        try {
          List<String> seconds = new ArrayList<>();
          for (String end : List.of("halt", "close", "halt")) {
            seconds.add(
                Markdown.number(
                    bench.jvms().numbersFrom(Reopening.class, what, file.toString(), count, end)[0],
                    2));
          }
          rows.add(Markdown.row(what + ", " + count + " entries", seconds.stream().skip(1)));
        } finally {
          Files.deleteIfExists(file);
        }
      }
    }
    System.out.print(Markdown.table(rows));
    return 0;
  }
}
