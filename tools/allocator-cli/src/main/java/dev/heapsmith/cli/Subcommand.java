package dev.heapsmith.cli;

import dev.heapsmith.cli.report.Text;
import dev.heapsmith.cli.trace.Trace;
import dev.heapsmith.cli.trace.TraceReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine;

/** A command that makes one piece of text for standard output. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
abstract class Subcommand implements Callable<Integer> {
  @CommandLine.Spec CommandLine.Model.CommandSpec spec;
  @CommandLine.ParentCommand Main main;

  abstract String output() throws IOException;

  /** Says what the output lacks, which makes the exit status 1. */
  Optional<String> shortfall() {
    return Optional.empty();
  }

  /** Reads a trace, and says on standard error what was left out of it. */
  final Trace read(Path file) {
    Trace trace = TraceReader.read(file);
    Trace.Summary summary = trace.summary();
    if (summary.skippedFrees() + summary.skippedLines() > 0) {
      spec.commandLine()
          .getErr()
          .println(
              Text.printable(
                  Text.format(
                      "%s: skipped %,d frees of blocks from before the trace, and %,d unfinished last lines",
                      file, summary.skippedFrees(), summary.skippedLines())));
    }
    return trace;
  }

  @Override
  public final Integer call() throws IOException {
    PrintWriter out = spec.commandLine().getOut();
    try {
      out.print(output());
    } catch (OutOfMemoryError e) {
      throw new IOException(
          "the trace is too big for a Java heap of %s MiB: raise it, as with JDK_JAVA_OPTIONS=-Xmx8g"
              .formatted(Runtime.getRuntime().maxMemory() >> 20),
          e);
    }
    out.flush();
    shortfall()
        .ifPresent(why -> spec.commandLine().getErr().println("heapsmith: " + Text.printable(why)));
    return shortfall().isPresent() ? 1 : 0;
  }
}
