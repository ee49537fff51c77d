package dev.heapsmith.netty;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.netty.buffer.AbstractReferenceCountedByteBuf;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.channels.GatheringByteChannel;
import java.nio.channels.ScatteringByteChannel;
import org.jspecify.annotations.Nullable;

/** A buffer's reads, writes and copies, over whatever segment holds its bytes. */
abstract class SegmentByteBuf extends AbstractReferenceCountedByteBuf {
  private static final ValueLayout.OfShort SHORT =
      ValueLayout.JAVA_SHORT_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);
  private static final ValueLayout.OfShort SHORT_LE = SHORT.withOrder(ByteOrder.LITTLE_ENDIAN);
  private static final ValueLayout.OfInt INT =
      ValueLayout.JAVA_INT_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);
  private static final ValueLayout.OfInt INT_LE = INT.withOrder(ByteOrder.LITTLE_ENDIAN);
  private static final ValueLayout.OfLong LONG =
      ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);
  private static final ValueLayout.OfLong LONG_LE = LONG.withOrder(ByteOrder.LITTLE_ENDIAN);
  private static final int STREAM_STEP = 8192;

  SegmentByteBuf(int maxCapacity) {
    super(maxCapacity);
  }

  /** Returns at least {@link #capacity} bytes. */
  abstract MemorySegment memory();

  private MemorySegment range(int index, int length) {
    checkIndex(index, length);
    return memory().asSlice(index, length);
  }

  @Override
  protected final byte _getByte(int index) {
    return memory().get(JAVA_BYTE, index);
  }

  @Override
  protected final short _getShort(int index) {
    return memory().get(SHORT, index);
  }

  @Override
  protected final short _getShortLE(int index) {
    return memory().get(SHORT_LE, index);
  }

  @Override
  protected final int _getUnsignedMedium(int index) {
    return (_getByte(index) & 0xFF) << 16 | (_getShort(index + 1) & 0xFFFF);
  }

  @Override
  protected final int _getUnsignedMediumLE(int index) {
    return (_getShortLE(index) & 0xFFFF) | (_getByte(index + 2) & 0xFF) << 16;
  }

  @Override
  protected final int _getInt(int index) {
    return memory().get(INT, index);
  }

  @Override
  protected final int _getIntLE(int index) {
    return memory().get(INT_LE, index);
  }

  @Override
  protected final long _getLong(int index) {
    return memory().get(LONG, index);
  }

  @Override
  protected final long _getLongLE(int index) {
    return memory().get(LONG_LE, index);
  }

  @Override
  protected final void _setByte(int index, int value) {
    memory().set(JAVA_BYTE, index, (byte) value);
  }

  @Override
  protected final void _setShort(int index, int value) {
    memory().set(SHORT, index, (short) value);
  }

  @Override
  protected final void _setShortLE(int index, int value) {
    memory().set(SHORT_LE, index, (short) value);
  }

  @Override
  protected final void _setMedium(int index, int value) {
    _setByte(index, value >>> 16);
    _setShort(index + 1, value);
  }

  @Override
  protected final void _setMediumLE(int index, int value) {
    _setShortLE(index, value);
    _setByte(index + 2, value >>> 16);
  }

  @Override
  protected final void _setInt(int index, int value) {
    memory().set(INT, index, value);
  }

  @Override
  protected final void _setIntLE(int index, int value) {
    memory().set(INT_LE, index, value);
  }

  @Override
  protected final void _setLong(int index, long value) {
    memory().set(LONG, index, value);
  }

  @Override
  protected final void _setLongLE(int index, long value) {
    memory().set(LONG_LE, index, value);
  }

  @Override
  public final ByteBuf getBytes(int index, ByteBuf target, int targetIndex, int length) {
    checkDstIndex(index, length, targetIndex, target.capacity());
    target.setBytes(targetIndex, nioBuffer(index, length));
    return this;
  }

  @Override
  public final ByteBuf getBytes(int index, byte[] target, int targetIndex, int length) {
    checkDstIndex(index, length, targetIndex, target.length);
    MemorySegment.copy(memory(), JAVA_BYTE, index, target, targetIndex, length);
    return this;
  }

  @Override
  public final ByteBuf getBytes(int index, ByteBuffer target) {
    target.put(nioBuffer(index, target.remaining()));
    return this;
  }

  @Override
  public final ByteBuf getBytes(int index, OutputStream out, int length) throws IOException {
    MemorySegment bytes = range(index, length);
    for (long done = 0; done < length; done += STREAM_STEP) {
      out.write(bytes.asSlice(done, Math.min(STREAM_STEP, length - done)).toArray(JAVA_BYTE));
    }
    return this;
  }

  @Override
  public final int getBytes(int index, GatheringByteChannel out, int length) throws IOException {
    return out.write(nioBuffer(index, length));
  }

  @Override
  public final int getBytes(int index, FileChannel out, long position, int length)
      throws IOException {
    return out.write(nioBuffer(index, length), position);
  }

  @Override
  public final ByteBuf setBytes(int index, ByteBuf source, int sourceIndex, int length) {
    checkSrcIndex(index, length, sourceIndex, source.capacity());
    if (length > 0) {
      source.getBytes(sourceIndex, nioBuffer(index, length));
    }
    return this;
  }

  @Override
  public final ByteBuf setBytes(int index, byte[] source, int sourceIndex, int length) {
    checkSrcIndex(index, length, sourceIndex, source.length);
    MemorySegment.copy(source, sourceIndex, memory(), JAVA_BYTE, index, length);
    return this;
  }

  @Override
  public final ByteBuf setBytes(int index, ByteBuffer source) {
    nioBuffer(index, source.remaining()).put(source);
    return this;
  }

  @Override
  public final int setBytes(int index, InputStream in, int length) throws IOException {
    checkIndex(index, length);
    byte[] bytes = new byte[length];
    int count = in.read(bytes);
    setBytes(index, bytes, 0, Math.max(0, count));
    return count;
  }

  @Override
  public final int setBytes(int index, ScatteringByteChannel in, int length) throws IOException {
    try {
      return in.read(internalNioBuffer(index, length));
    } catch (ClosedChannelException endOfInput) {
      return -1;
    }
  }

  @Override
  public final int setBytes(int index, FileChannel in, long position, int length)
      throws IOException {
    try {
      return in.read(internalNioBuffer(index, length), position);
    } catch (ClosedChannelException endOfInput) {
      return -1;
    }
  }

  @Override
  public final ByteBuf copy(int index, int length) {
    checkIndex(index, length);
    return alloc().directBuffer(length, maxCapacity()).writeBytes(this, index, length);
  }

  @Override
  public final ByteBuffer nioBuffer(int index, int length) {
    return range(index, length).asByteBuffer();
  }

  // Netty's views move this one's position and limit, taking its offsets to be the buffer's own.
  @Override
  public final ByteBuffer internalNioBuffer(int index, int length) {
    checkIndex(index, length);
    return nioBuffer(0, capacity()).limit(index + length).position(index);
  }

  @Override
  public final ByteBuffer[] nioBuffers(int index, int length) {
    return new ByteBuffer[] {nioBuffer(index, length)};
  }

  @Override
  public final int nioBufferCount() {
    return 1;
  }

  @Override
  public final boolean isContiguous() {
    return true;
  }

  @Override
  public final boolean isDirect() {
    return true;
  }

  @Override
  public final boolean hasMemoryAddress() {
    return true;
  }

  @Override
  public final long memoryAddress() {
    ensureAccessible();
    return memory().address();
  }

  @Override
  public final boolean hasArray() {
    return false;
  }

  @Override
  public final byte[] array() {
    throw new UnsupportedOperationException("a direct buffer has no array");
  }

  @Override
  public final int arrayOffset() {
    throw new UnsupportedOperationException("a direct buffer has no array");
  }

  @Override
  public final @Nullable ByteBuf unwrap() {
    return null;
  }

  @Override
  @SuppressWarnings("deprecation") // Still abstract.
  public final ByteOrder order() {
    return ByteOrder.BIG_ENDIAN;
  }
}
