package dev.heapsmith.examples;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.core.Epochs;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A sorted map of byte keys in a heap, whose readers and writers take no lock.
 *
 * <pre>
 * node    value's address | key's length | height | a link for each level | key, in words
 * value   length | bytes
 * </pre>
 *
 * <p>As in a database's memtable, a node stays until the whole table is dropped, and a removed key
 * is one with no value. Values come and go under their readers, so they are retired, not freed.
 */
final class SkipList implements AutoCloseable {
  private static final int MAX_HEIGHT = 16;

  private static final int VALUE = 0;
  private static final int KEY_LENGTH = 8;
  private static final int HEIGHT = 12;
  private static final int LINKS = 16;

  private final Heap heap;
  private final Epochs epochs;
  private final long head;

  SkipList(Heap heap) {
    this.heap = heap;
    epochs = Epochs.of(heap);
    head = heap.allocate(link(MAX_HEIGHT)).address();
  }

  byte @Nullable [] get(byte[] key) {
    long node = find(new Key(key), null);
    return node == 0 ? null : valueOf(node);
  }

  void put(byte[] key, byte[] bytes) {
    long value = heap.malloc(Integer.BYTES + (long) bytes.length);
    heap.set(JAVA_INT, value, 0, bytes.length);
    heap.write(value, Integer.BYTES, bytes);
    long node;
    try {
      node = findOrInsert(new Key(key));
    } catch (HeapExhaustedException full) {
      heap.free(value);
      throw full;
    }
    replaceValue(node, value);
  }

  void remove(byte[] key) {
    long node = find(new Key(key), null);
    if (node != 0) {
      replaceValue(node, 0);
    }
  }

  /** Shows the entries in the order of their keys, as a flush to disk needs them. */
  void forEach(BiConsumer<byte[], byte[]> action) {
    for (long node = next(head, 0); node != 0; node = next(node, 0)) {
      byte[] value = valueOf(node);
      if (value != null) {
        action.accept(keyOf(node), value);
      }
    }
  }

  /** Without the read, a writer could free the value, and another reuse it, in mid-copy. */
  private byte @Nullable [] valueOf(long node) {
    try (var _ = epochs.read()) {
      long value = heap.getAcquire(JAVA_LONG, node, VALUE);
      if (value == 0) {
        return null;
      }
      byte[] bytes = new byte[heap.get(JAVA_INT, value, 0)];
      heap.read(value, Integer.BYTES, bytes);
      return bytes;
    }
  }

  private void replaceValue(long node, long value) {
    long old;
    do {
      old = heap.getAcquire(JAVA_LONG, node, VALUE);
    } while (!heap.compareAndSet(JAVA_LONG, node, VALUE, old, value));
    epochs.retire(old);
  }

  /** Returns a key's node, or 0. It notes, for each level, the last node that is before the key. */
  private long find(Key key, long @Nullable [] before) {
    long node = head;
    long found = 0;
    long notBefore = 0;
    for (int level = MAX_HEIGHT - 1; level >= 0; level--) {
      for (long next = next(node, level); next != notBefore; next = next(node, level)) {
        int order = compare(next, key);
        if (order >= 0) {
          found = order == 0 ? next : found;
          notBefore = next;
          break;
        }
        node = next;
      }
      if (before != null) {
        before[level] = node;
      }
    }
    return found;
  }

  private long findOrInsert(Key key) {
    long[] before = new long[MAX_HEIGHT];
    long found = find(key, before);
    if (found != 0) {
      return found;
    }
    // One node in four reaches the next level.
    int height =
        Math.min(
            MAX_HEIGHT,
            1 + Integer.numberOfTrailingZeros(ThreadLocalRandom.current().nextInt()) / 2);
    long node = newNode(key, height);
    for (int level = 0; level < height; level++) {
      long linked = insertAfter(before[level], level, node, key);
      if (linked != node) {
        // Another writer's node came first, on the lowest level. No reader has seen this one.
        heap.free(node);
        return linked;
      }
    }
    return node;
  }

  /** Links a node into one level, unless that has a node with its key. Returns the one it has. */
  private long insertAfter(long start, int level, long node, Key key) {
    for (long before = start; ; ) {
      long next = next(before, level);
      int order = next == 0 ? 1 : compare(next, key);
      if (order == 0) {
        return next;
      } else if (order < 0) {
        before = next;
      } else {
        heap.set(JAVA_LONG, node, link(level), next);
        if (heap.compareAndSet(JAVA_LONG, before, link(level), next, node)) {
          return node;
        }
      }
    }
  }

  private long newNode(Key key, int height) {
    long node = heap.malloc(link(height + key.words.length));
    heap.set(JAVA_LONG, node, VALUE, 0);
    heap.set(JAVA_INT, node, KEY_LENGTH, key.length);
    heap.set(JAVA_INT, node, HEIGHT, height);
    heap.write(node, link(height), MemorySegment.ofArray(key.words));
    return node;
  }

  private static long link(int level) {
    return LINKS + (long) Long.BYTES * level;
  }

  private long next(long node, int level) {
    return heap.getAcquire(JAVA_LONG, node, link(level));
  }

  private int compare(long node, Key key) {
    int length = heap.get(JAVA_INT, node, KEY_LENGTH);
    long start = link(heap.get(JAVA_INT, node, HEIGHT));
    for (int i = 0; i < Math.min(Key.wordsFor(length), key.words.length); i++) {
      long word = heap.get(JAVA_LONG, node, start + (long) Long.BYTES * i);
      if (word != key.words[i]) {
        return Long.compareUnsigned(word, key.words[i]);
      }
    }
    return Integer.compare(length, key.length);
  }

  private byte[] keyOf(long node) {
    int length = heap.get(JAVA_INT, node, KEY_LENGTH);
    long[] words = new long[Key.wordsFor(length)];
    heap.read(node, link(heap.get(JAVA_INT, node, HEIGHT)), MemorySegment.ofArray(words));
    ByteBuffer padded = ByteBuffer.allocate(Long.BYTES * words.length);
    padded.asLongBuffer().put(words);
    return Arrays.copyOf(padded.array(), length);
  }

  /** Frees every block. No other call may be under way. */
  @Override
  public void close() {
    epochs.close();
    for (long node = head, next; node != 0; node = next) {
      next = next(node, 0);
      heap.free(heap.get(JAVA_LONG, node, VALUE));
      heap.free(node);
    }
  }

  /** A key as big-endian words, padded with zeros, which sort as its unsigned bytes do. */
  private static final class Key {
    final int length;
    final long[] words;

    Key(byte[] bytes) {
      length = bytes.length;
      words = new long[wordsFor(length)];
      for (int i = 0; i < length; i++) {
        words[i / Long.BYTES] |=
            (bytes[i] & 0xFFL) << (Long.SIZE - Byte.SIZE * (1 + i % Long.BYTES));
      }
    }

    static int wordsFor(int length) {
      return Math.ceilDiv(length, Long.BYTES);
    }
  }
}
