package dev.heapsmith.spark;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.SparkConf;
import org.apache.spark.io.CompressionCodec;

/** A disk that is full for a moment. As a codec, it sees all that Spark writes to a spill file. */
public final class FlakyDisk implements CompressionCodec {
  private static final int BYTES_THAT_FIT = 100_000;
  private static final AtomicBoolean armed = new AtomicBoolean();

  /** For Spark. */
  public FlakyDisk(SparkConf unused) {}

  /** Makes the next long file fail part of the way through. */
  static void failOnce() {
    armed.set(true);
  }

  @Override
  public OutputStream compressedOutputStream(OutputStream file) {
    return new FilterOutputStream(file) {
      private long written;

      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        written += length;
        if (written > BYTES_THAT_FIT && armed.getAndSet(false)) {
          throw new IOException("No space left on device");
        }
        out.write(bytes, offset, length);
      }
    };
  }

  @Override
  public InputStream compressedInputStream(InputStream file) {
    return file;
  }
}
