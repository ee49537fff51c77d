package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_BOOLEAN;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_CHAR_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.Pin;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.WritableByteChannel;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** A handle has exactly the size that was asked for, whatever its block was rounded up to. */
@ParameterizedClass
@ValueSource(
    strings = {
      "slab",
      "tlsf",
      "freelist",
      "pool",
      "slab min-alloc-size=100k",
      "tlsf min-alloc-size=200",
      "slab debug=true debug-stack-depth=0"
    })
class HandleSizeTest {
  private static final long POOL_BLOCK = 100_000;

  @AutoClose private final Handles handles;
  private final long[] sizes;

  HandleSizeTest(String type) {
    handles = Handles.create(Configs.of(type, POOL_BLOCK).build());
    sizes =
        LongStream.of(0, 1, 97, 112, 4097, 33_000, 99_999, 3 * MIB + 1, 20 * MIB + 3)
            .filter(size -> size <= POOL_BLOCK || !type.equals("pool"))
            .toArray();
  }

  private void assertSize(long handle, long size) {
    assertThat(handles.sizeOf(handle)).isEqualTo(size);
    try (Pin pin = handles.pin(handle)) {
      assertThat(pin.segment().byteSize()).isEqualTo(size);
    }
    if (size > 0) {
      handles.write(handle, size - 1, new byte[] {42});
      assertThat(handles.get(JAVA_BYTE, handle, size - 1)).isEqualTo((byte) 42);
    }
    long straddling = size / Long.BYTES * Long.BYTES;
    Stream.<ThrowingCallable>of(
            () -> handles.get(JAVA_BOOLEAN, handle, size),
            () -> handles.set(JAVA_BOOLEAN, handle, size, true),
            () -> handles.get(JAVA_BYTE, handle, size),
            () -> handles.set(JAVA_BYTE, handle, size, (byte) 1),
            () -> handles.get(JAVA_CHAR_UNALIGNED, handle, size - 1),
            () -> handles.set(JAVA_CHAR_UNALIGNED, handle, size - 1, 'a'),
            () -> handles.get(JAVA_SHORT_UNALIGNED, handle, size - 1),
            () -> handles.set(JAVA_SHORT_UNALIGNED, handle, size - 1, (short) 1),
            () -> handles.get(JAVA_INT_UNALIGNED, handle, size - 3),
            () -> handles.set(JAVA_INT_UNALIGNED, handle, size - 3, 1),
            () -> handles.get(JAVA_FLOAT_UNALIGNED, handle, size - 3),
            () -> handles.set(JAVA_FLOAT_UNALIGNED, handle, size - 3, 1f),
            () -> handles.get(JAVA_LONG, handle, straddling),
            () -> handles.set(JAVA_LONG, handle, straddling, 1L),
            () -> handles.get(JAVA_DOUBLE_UNALIGNED, handle, size - 7),
            () -> handles.set(JAVA_DOUBLE_UNALIGNED, handle, size - 7, 1d),
            () -> handles.read(handle, size - 1, new byte[2]),
            () -> handles.write(handle, size - 1, new byte[2]))
        .forEach(
            pastTheEnd ->
                assertThatThrownBy(pastTheEnd).isInstanceOf(IndexOutOfBoundsException.class));
  }

  @Test
  void aNewHandleHasItsSize() {
    for (long size : sizes) {
      assertSize(handles.malloc(size), size);
      assertSize(handles.calloc(size), size);
    }
  }

  @Test
  void aHandleHasEachSizeThatItIsGiven() {
    long handle = handles.malloc(50);
    for (int i = 1 - sizes.length; i < sizes.length; i++) {
      long size = sizes[Math.abs(i)];
      assertSize(handles.realloc(handle, size), size);
    }
  }

  @Test
  void aHandleKeepsItsSizeWhenItIsMoved() {
    long[] all = LongStream.range(0, 400).map(i -> handles.malloc(3000 + i)).toArray();
    IntStream.range(0, all.length).filter(i -> i % 20 != 0).forEach(i -> handles.free(all[i]));
    handles.compact();
    IntStream.range(0, all.length / 20).forEach(i -> assertSize(all[20 * i], 3000 + 20L * i));
  }

  @Test
  void aPinSendsNoByteOfTheBlocksLastOwner() throws IOException {
    long old = handles.malloc(112);
    handles.write(old, 0, "x".repeat(112).getBytes(UTF_8));
    handles.free(old);
    long handle = handles.malloc(97);
    handles.write(handle, 0, "y".repeat(97).getBytes(UTF_8));
    ByteArrayOutputStream sent = new ByteArrayOutputStream();
    try (Pin pin = handles.pin(handle);
        WritableByteChannel channel = Channels.newChannel(sent)) {
      channel.write(pin.segment().asByteBuffer());
    }
    assertThat(sent.toString(UTF_8)).isEqualTo("y".repeat(97));
  }
}
