package dev.heapsmith.handles.file;

import java.io.IOException;

/** The figures of a file's blocks, from a pass that changes nothing. */
final class Census {
  /** Tells whether a record, which is sound in itself, describes a block of its owner's. */
  interface Check {
    boolean isSound(Records records, long address, long size, long name);
  }

  private long blocks;
  private long bytes;
  private long extent;
  private long damaged;

  private Census() {}

  static Census of(LockedFile file, Records records, Check check) throws IOException {
    Census census = new Census();
    records.scan(
        file,
        Header.MOST_CAPACITY,
        (address, size, name) -> {
          boolean isSound = check.isSound(records, address, size, name);
          if (isSound) {
            census.blocks++;
            census.bytes += Records.footprint(size);
            census.extent = address - records.firstAddress() + Records.footprint(size);
          }
          return isSound;
        },
        _ -> census.damaged++);
    return census;
  }

  long blocks() {
    return blocks;
  }

  long bytes() {
    return bytes;
  }

  /** Returns the bytes up to the end of the last block. */
  long extent() {
    return extent;
  }

  long damaged() {
    return damaged;
  }

  void checkUndamaged() throws IOException {
    Header.check(damaged == 0, damaged + " of its records are damaged");
  }
}
