package dev.heapsmith.handles;

/** What a block holds beside a handle's bytes, to say whose it is. */
interface Labels {
  /** Tells whether {@link #indexAt} works. */
  boolean exist();

  /** Returns the bytes to ask of the heap for a handle. */
  long bytesFor(long size, long alignment);

  /** Returns where a handle's bytes begin in the block at an address. */
  long leadAt(long address);

  /** Labels a new block. */
  void write(long address, long key, long size, long alignment);

  /** Labels a block again, after it has been moved. */
  void follow(long address, int index);

  /** Gives a block another size, and returns where it is then. A pinned one stays. */
  long resize(long address, long oldSize, long size, boolean isPinned);

  /** Takes note that a block's handle is ending. */
  void erase(long address);

  /**
   * Returns the index of a block's entry: a hint, which is believed if the entry has its address.
   */
  int indexAt(long address);
}
