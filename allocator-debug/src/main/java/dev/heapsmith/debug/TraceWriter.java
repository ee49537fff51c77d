package dev.heapsmith.debug;

import dev.heapsmith.HeapConfigException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.sync.PurgeTimer;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes version 1 of the trace format, which {@code docs/traces.md} specifies. After an I/O error
 * it logs once and writes no more.
 */
final class TraceWriter {
  private static final Logger log = LoggerFactory.getLogger(TraceWriter.class);
  private static final Duration FLUSH_PERIOD = Duration.ofMillis(250);

  private final String file;
  private final Writer out;
  private final Thread flushAtExit = PurgeTimer.newThread(this::flush);
  private final PurgeTimer.Task<?> timer;
  private boolean stopped;
  private long nextId;

  TraceWriter(String file, Writer out) {
    this.file = file;
    this.out = out;
    write("# heapsmith-trace 1");
    flush();
    timer = PurgeTimer.every(FLUSH_PERIOD, this, TraceWriter::flush);
    unlessExiting(() -> Runtime.getRuntime().addShutdownHook(flushAtExit));
  }

  static TraceWriter create(Path file) {
    try {
      return new TraceWriter(
          file.toString(), Files.newBufferedWriter(file, StandardOpenOption.CREATE_NEW));
    } catch (FileAlreadyExistsException e) {
      throw new HeapConfigException(
          "record: " + file + " exists already, and is never overwritten", e);
    } catch (IOException e) {
      throw new HeapConfigException("record: cannot create " + file + ": " + e, e);
    }
  }

  /** Returns the new block's id. */
  synchronized long allocated(long size, long alignment) {
    write("a " + nextId + " " + size + (alignment > Alignments.GRANULE ? " " + alignment : ""));
    return nextId++;
  }

  void reallocated(long id, long size) {
    write("r " + id + " " + size);
  }

  void freed(long id) {
    write("f " + id);
  }

  private void write(String line) {
    attempt(() -> out.append(line).append('\n'));
  }

  private void flush() {
    attempt(out::flush);
  }

  synchronized void close() {
    timer.cancel();
    unlessExiting(() -> Runtime.getRuntime().removeShutdownHook(flushAtExit));
    attempt(out::close);
    stopped = true;
  }

  private interface Output {
    void run() throws IOException;
  }

  private synchronized void attempt(Output output) {
    try {
      if (!stopped) {
        output.run();
      }
    } catch (IOException e) {
      stopped = true;
      log.error("Recording to {} has stopped, and the heap goes on", file, e);
      try {
        out.close();
      } catch (IOException again) {
        log.debug("Closing {} failed too", file, again);
      }
    }
  }

  private static void unlessExiting(Runnable changeHooks) {
    try {
      changeHooks.run();
    } catch (IllegalStateException e) {
      log.debug("The JVM is exiting, and its hooks are fixed", e);
    }
  }
}
