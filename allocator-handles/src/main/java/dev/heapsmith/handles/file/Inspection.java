package dev.heapsmith.handles.file;

import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** The figures of a file that is sound. */
public record Inspection(
    HeapFile.Content content, int version, String state, long capacity, long blocks, long bytes) {

  /** Tells whether a file begins as a heap's does. */
  public static boolean isHeapFile(Path path) throws IOException {
    try (InputStream in = Files.newInputStream(path)) {
      return Header.hasMagic(in.readNBytes(Long.BYTES));
    }
  }

  /** Checks a file that nobody has open, and changes nothing. */
  public static Inspection of(Path path) {
    try (LockedFile file = LockedFile.open(path, false);
        Arena arena = Arena.ofConfined()) {
      Header header = Header.read(file);
      Header.check(file.length() >= header.end(), "it is cut short");
      header.checkMarks(file);
      Records records = Records.map(file, header, FileChannel.MapMode.READ_ONLY, arena);
      Census census = Census.of(file, records, (_, _, _, _) -> true);
      String doubt = header.doubtAbout(file).orElse(null);
      if (doubt == null) {
        census.checkUndamaged();
      }
      String state =
          header.isClosed()
              ? "closed"
              : doubt == null ? "left open, and whole" : "left open, and may lack pages: " + doubt;
      return new Inspection(
          header.content(),
          Header.VERSION,
          state,
          header.capacity(),
          census.blocks(),
          census.bytes());
    } catch (IOException e) {
      throw HeapFile.failure("inspect", path, e);
    }
  }
}
