package dev.heapsmith.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.primitives.Longs;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.Pin;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.LongSupplier;
import java.util.stream.LongStream;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** What the tests of files share: a path, and contents that can be checked. */
abstract class InAFile {
  private static final int BOOT = 32;
  private static final int IDENTITY = 40;
  private static final int HEADER_SUM = 48;

  @TempDir Path folder;
  Path file;

  @BeforeEach
  void nameTheFile() {
    file = folder.resolve("a heap");
  }

  static HeapConfig config(String type, long limit) {
    return Configs.of(type, 3000).maxSize(limit).build();
  }

  static byte[] bytesOf(long seed, long size) {
    byte[] bytes = new byte[(int) size];
    new SplittableRandom(seed).nextBytes(bytes);
    return bytes;
  }

  static long filled(Handles handles, long handle) {
    handles.write(handle, 0, bytesOf(handle, handles.sizeOf(handle)));
    return handle;
  }

  /** Returns the handles of as many blocks of a size as there is room for. */
  static long[] mallocUntilFull(Handles handles, long size) {
    return untilRefused(() -> handles.tryMalloc(size));
  }

  static long[] untilRefused(LongSupplier tryMalloc) {
    return LongStream.generate(tryMalloc).takeWhile(handle -> handle != 0).toArray();
  }

  static void fillAll(Handles handles) {
    handles.forEach(handle -> filled(handles, handle));
  }

  /** Puts the keys from 0 up, with values that {@link #checkedKeys} accepts. */
  static void put(OffHeapCache cache, long count, int valueSize) {
    for (long key = 0; key < count; key++) {
      cache.put(Longs.toByteArray(key), bytesOf(key, valueSize));
    }
  }

  static Map<Long, Long> checkedSizes(Handles handles) {
    Map<Long, Long> sizes = new HashMap<>();
    handles.forEach(
        handle -> {
          try (Pin pin = handles.pin(handle)) {
            assertThat(
                    pin.segment()
                        .mismatch(MemorySegment.ofArray(bytesOf(handle, handles.sizeOf(handle)))))
                .isEqualTo(-1);
            sizes.put(handle, pin.segment().byteSize());
          }
        });
    handles.heap().verify();
    return sizes;
  }

  OffHeapCache cache(String type, long limit, long now) {
    return OffHeapCache.builder(config(type, limit))
        .clock(InstantSource.fixed(Instant.ofEpochMilli(now)))
        .file(file)
        .build();
  }

  static Set<Long> checkedKeys(OffHeapCache cache) {
    Set<Long> keys = new HashSet<>();
    cache.forEach(
        (key, value) -> {
          assertThat(Arrays.equals(value, bytesOf(Longs.fromByteArray(key), value.length)))
              .isTrue();
          keys.add(Longs.fromByteArray(key));
        });
    cache.heap().verify();
    return keys;
  }

  void assertRefused(byte[] contents, String why, Runnable open) throws IOException {
    Files.write(file, contents);
    assertThatThrownBy(open::run)
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContainingAll(file.toString(), why);
    assertThat(Arrays.equals(Files.readAllBytes(file), contents)).isTrue();
  }

  /** Returns the file as it would be had it been left open in a given run of the system. */
  static byte[] leftOpen(byte[] closed, long boot) {
    return withHeaderWord(closed, BOOT, boot);
  }

  /**
   * Returns a file as an earlier release left it. That noted no identity of the file, so the bytes
   * can be written anywhere and still count as those of a killed process.
   */
  static byte[] ofNoKnownFile(byte[] file) {
    boolean isClosed = ByteBuffer.wrap(file).getLong(BOOT) == 0;
    return isClosed ? file : withHeaderWord(file, IDENTITY, 0);
  }

  private static byte[] withHeaderWord(byte[] file, int offset, long word) {
    ByteBuffer header =
        ByteBuffer.wrap(file.clone()).order(ByteOrder.LITTLE_ENDIAN).putLong(offset, word);
    CRC32C sum = new CRC32C();
    sum.update(header.array(), 0, HEADER_SUM);
    return header.putLong(HEADER_SUM, sum.getValue()).array();
  }
}
