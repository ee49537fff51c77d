package dev.heapsmith.handles;

import java.io.IOException;
import java.io.UncheckedIOException;

/**
 * Thrown for the file of handles or of a cache while another has it open, in this process or in
 * another. Nothing is wrong with the file, and a later try may succeed.
 */
public class FileInUseException extends UncheckedIOException {
  private static final long serialVersionUID = 1;

  /** Creates one whose message names the file. */
  public FileInUseException(String message, IOException cause) {
    super(message, cause);
  }
}
