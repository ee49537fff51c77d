package dev.heapsmith.cli.trace;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PushbackInputStream;
import java.io.Reader;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/** Reads a trace of either format, plain or gzipped, whatever the file is called. */
public final class TraceReader {
  static final int MAX_OPERATIONS = 50_000_000;
  static final int MAX_LINE_LENGTH = 16_384;

  /** Room for a second line per operation and as many blank ones; it stops a flood of those. */
  private static final int LINES_PER_OPERATION = 4;

  private static final Splitter WORDS =
      Splitter.on(CharMatcher.anyOf(" \t\f\u00A0\uFEFF")).omitEmptyStrings();

  private static final Pattern BINARY = Pattern.compile("[\\p{Cc}\\uFFFD&&[^\\t\\f]]");
  private static final String FORMATS =
      "heapsmith reads .rep traces and glibc's mtrace logs, as UTF-8 text, plain or gzipped";

  private final TraceBuilder trace;
  private final long maxLines;
  private final StringBuilder line = new StringBuilder();
  private long lineNumber = 1;
  private @Nullable LineFormat format;

  private TraceReader(int maxOperations) {
    trace = new TraceBuilder(maxOperations);
    maxLines = (long) LINES_PER_OPERATION * maxOperations;
  }

  /** Reads a file, or throws {@link TraceException}. */
  public static Trace read(Path file) {
    // Not Files.newInputStream, whose channel cannot say what is available in a pipe.
    try (InputStream in = new FileInputStream(file.toFile())) {
      return read(file.toString(), in, MAX_OPERATIONS);
    } catch (IOException e) {
      throw new TraceException("cannot read " + e.getMessage());
    }
  }

  static Trace read(String name, InputStream in, int maxOperations) {
    TraceReader reader = new TraceReader(maxOperations);
    try (Reader text = new InputStreamReader(unzipped(in), UTF_8)) {
      return reader.readLines(text);
    } catch (IOException e) {
      throw new TraceException(
          name + ":" + reader.lineNumber + ": the file is damaged or cut short: " + e.getMessage());
    } catch (IllegalArgumentException e) {
      throw new TraceException(name + ":" + reader.lineNumber + ": " + reader.explain(e));
    }
  }

  private String explain(IllegalArgumentException fault) {
    if (BINARY.matcher(line).find()) {
      return "this is not text; " + FORMATS;
    }
    return fault.getMessage() + (trace.isEmpty() && lineNumber == 1 ? "; " + FORMATS : "");
  }

  private static InputStream unzipped(InputStream in) throws IOException {
    PushbackInputStream peekable = new PushbackInputStream(in, 2);
    byte[] magic = peekable.readNBytes(2);
    peekable.unread(magic);
    return Arrays.equals(magic, new byte[] {0x1f, (byte) 0x8b})
        ? new GZIPInputStream(peekable, 1 << 16)
        : peekable;
  }

  // BufferedReader would hold an endless line in memory, and not say how the last one ended.
  private Trace readLines(Reader text) throws IOException {
    char[] buffer = new char[1 << 16];
    char previous = 0;
    for (int count = text.read(buffer); count >= 0; count = text.read(buffer)) {
      for (int i = 0; i < count; previous = buffer[i++]) {
        char c = buffer[i];
        if (c == '\r' || (c == '\n' && previous != '\r')) {
          endLine(true);
          checkArgument(
              ++lineNumber <= maxLines, "the trace passes the limit of %s lines", maxLines);
        } else if (c != '\n') {
          checkArgument(
              line.length() < MAX_LINE_LENGTH,
              "the line passes the limit of %s characters",
              MAX_LINE_LENGTH);
          line.append(c);
        }
      }
    }
    endLine(false);
    checkArgument(format != null, "the file is empty");
    format.end();
    return trace.build();
  }

  private void endLine(boolean terminated) {
    List<String> words = line.isEmpty() ? List.of() : WORDS.splitToList(line);
    if (!words.isEmpty()) {
      if (format == null) {
        format = MtraceFormat.couldStart(words) ? new MtraceFormat(trace) : new RepFormat(trace);
      }
      format.accept(words, terminated);
    }
    line.setLength(0);
  }
}
