package dev.heapsmith.netty;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Random operations give what they give on Netty's own buffer, exceptions included. */
class OracleTest {
  private interface Operation {
    Object apply(ByteBuf buffer, int a, int b) throws IOException;
  }

  private static final byte[] DATA =
      "The quick brown fox — jumps over the lazy dog. ".repeat(20).getBytes(UTF_8);

  private static final List<Operation> OPERATIONS =
      List.of(
          (buffer, a, b) ->
              buffer.writeByte(a).writeShort(b).writeMedium(-a).writeInt(a * b).writeLong(-b),
          (buffer, a, b) ->
              buffer.writeShortLE(-b).writeMediumLE(-a * b).writeIntLE(a).writeLongLE(b),
          (buffer, a, b) ->
              List.of(
                  buffer.getByte(a),
                  buffer.getShort(a),
                  buffer.getMedium(a),
                  buffer.getInt(a),
                  buffer.getLong(a)),
          (buffer, a, b) ->
              List.of(
                  buffer.getShortLE(a),
                  buffer.getMediumLE(a),
                  buffer.getIntLE(a),
                  buffer.getLongLE(a)),
          (buffer, a, b) -> buffer.writeBytes(DATA, a, b),
          (buffer, a, b) -> buffer.setBytes(a, ByteBuffer.wrap(DATA, 3, b)),
          (buffer, a, b) -> buffer.setBytes(a, Unpooled.wrappedBuffer(DATA), 5, b),
          (buffer, a, b) ->
              buffer.setBytes(
                  a,
                  Unpooled.wrappedBuffer(
                      Unpooled.wrappedBuffer(DATA, 0, 9),
                      Unpooled.wrappedBuffer(ByteBuffer.allocateDirect(500))),
                  b),
          (buffer, a, b) -> buffer.writeBytes(new ByteArrayInputStream(DATA, 0, a), b),
          (buffer, a, b) -> buffer.writeCharSequence("é€x😀".repeat(b % 9), UTF_8),
          (buffer, a, b) -> buffer.getCharSequence(a, b, ISO_8859_1).toString(),
          (buffer, a, b) -> buffer.setZero(a, b),
          (buffer, a, b) -> {
            ByteBuffer out = ByteBuffer.allocate(b);
            buffer.getBytes(a, out);
            return List.of(out.position(), out.flip());
          },
          (buffer, a, b) -> {
            ByteBuf out = Unpooled.buffer(200);
            buffer.getBytes(a, out, b);
            return out;
          },
          (buffer, a, b) -> {
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            buffer.readBytes(out, b);
            return out.toString(ISO_8859_1);
          },
          (buffer, a, b) -> {
            ByteBuf copy = buffer.copy(a, b);
            try {
              return ByteBufUtil.hexDump(copy);
            } finally {
              copy.release();
            }
          },
          (buffer, a, b) -> buffer.slice(a, b).setInt(0, a),
          (buffer, a, b) -> buffer.nioBuffer(a, b),
          (buffer, a, b) -> buffer.internalNioBuffer(a, b).slice(),
          (buffer, a, b) -> buffer.indexOf(a, a + b, (byte) 'o'),
          (buffer, a, b) -> buffer.skipBytes(b).discardReadBytes(),
          (buffer, a, b) -> buffer.capacity(a));

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void everyResultMatches(boolean debug) {
    RandomGenerator random = new SplittableRandom(1);
    try (Heap heap = Heaps.create(HeapConfig.builder("oracle").option("debug", debug).build())) {
      for (int round = 0; round < 200; round++) {
        ByteBuf ours = new HeapByteBufAllocator(heap).directBuffer(0, 600);
        ByteBuf netty = Unpooled.directBuffer(0, 600);
        for (int step = 0; step < 100; step++) {
          int choice = random.nextInt(OPERATIONS.size());
          int a = random.nextInt(-1, 300);
          int b = random.nextInt(-1, 100);
          assertThat(outcome(choice, ours, a, b))
              .as("operation %s(%s, %s)", choice, a, b)
              .isEqualTo(outcome(choice, netty, a, b));
          // Capacity may grow by other steps, and what it adds is undefined.
          ours.capacity(netty.capacity());
          Stream.of(ours, netty)
              .forEach(buffer -> buffer.setZero(buffer.writerIndex(), buffer.writableBytes()));
          assertThat(ours.readerIndex()).isEqualTo(netty.readerIndex());
          assertThat(ByteBufUtil.getBytes(ours, 0, ours.writerIndex()))
              .isEqualTo(ByteBufUtil.getBytes(netty, 0, netty.writerIndex()));
        }
        ours.release();
        netty.release();
      }
      assertThat(heap.stats().liveBlocks()).isZero();
    }
  }

  private static Object outcome(int choice, ByteBuf buffer, int a, int b) {
    try {
      return OPERATIONS.get(choice).apply(buffer, a, b);
    } catch (IOException | IndexOutOfBoundsException | IllegalArgumentException e) {
      return "refused";
    }
  }
}
