package dev.heapsmith.handles.file;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.core.source.LinuxFile;
import dev.heapsmith.core.sync.PurgeTimer;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tells a file that a kill has left from a copy of it that was made while it was open, and has been
 * written back over it. Both have the same {@link Origin}.
 *
 * <p>While the file is open, a number rises in its header, and then in an extended attribute. A
 * copy that is written back brings its own header but leaves the attribute, which is then ahead.
 * Only Linux is asked for attributes; elsewhere this does nothing.
 */
final class Heartbeat {
  private static final Logger log = LoggerFactory.getLogger(HeapFile.class);
  private static final String ATTRIBUTE = "user.heapsmith.heartbeat";
  private static final Duration PERIOD = Duration.ofMillis(500);

  private final LockedFile file;

  @GuardedBy("this")
  private long beats;

  /** Null unless it is beating. */
  @GuardedBy("this")
  private PurgeTimer.@Nullable Task<Heartbeat> timer;

  /**
   * Copies the attribute's number into the header. This must come before the header says "open", or
   * a kill in between would leave a sound file that looks like a stale copy.
   */
  Heartbeat(LockedFile file) throws IOException {
    this.file = file;
    beats = inAttribute(file);
    setInHeader(beats);
  }

  /** Tells whether a file has had a later header than the one that it has now. */
  static boolean isBehind(LockedFile file) throws IOException {
    return inHeader(file) < inAttribute(file);
  }

  synchronized void start() {
    timer = file.linux == null ? null : PurgeTimer.every(PERIOD, this, Heartbeat::beat);
  }

  private synchronized void beat() {
    try {
      if (timer != null) {
        // A header that another program has put there must stay behind.
        if (inHeader(file) == beats) {
          setInHeader(beats + 1);
        }
        setInAttribute(++beats);
      }
    } catch (IOException e) {
      log.debug("{} has missed a heartbeat", file.path, e);
    }
  }

  /** Is to be called before the file's descriptor closes. */
  synchronized void stop() {
    if (timer != null) {
      timer.cancel();
      timer = null;
    }
  }

  /** Puts the attribute ahead of every header that says "open", once this one says "closed". */
  synchronized void noteClosed() {
    setInAttribute(beats + 1);
  }

  private static long inHeader(LockedFile file) throws IOException {
    byte[] word = new byte[Long.BYTES];
    file.read(Header.HEARTBEAT, word, word.length);
    return Header.littleEndian(word).getLong();
  }

  private void setInHeader(long number) throws IOException {
    byte[] word = Header.littleEndian(new byte[Long.BYTES]).putLong(number).array();
    file.write(Header.HEARTBEAT, word, word.length);
  }

  private static long inAttribute(LockedFile file) {
    LinuxFile linux = file.linux;
    return linux == null ? 0 : linux.attribute(ATTRIBUTE);
  }

  private void setInAttribute(long number) {
    if (file.linux != null) {
      file.linux.setAttribute(ATTRIBUTE, number);
    }
  }
}
