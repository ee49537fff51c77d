package dev.heapsmith.netty;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.HeapConfig;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Loads on Netty's own decoders, which hold memory from one read to the next. */
@ParameterizedClass
@EnumSource(Transport.class)
record DecoderLoadTest(Transport transport) {
  private static final int MIB = 1 << 20;
  private static final List<Protocol> PROTOCOLS = List.of(Protocol.values());

  private void assertAllSucceed(int limit, int clients, Protocol protocol, int size)
      throws InterruptedException {
    try (LimitedServer server = new LimitedServer(transport, limit)) {
      try (Uploads uploads = new Uploads(server)) {
        for (int i = 0; i < clients; i++) {
          uploads.add(protocol, false, size);
        }
        uploads.assertAllSucceed();
      }
      server.awaitRecovery();
    }
  }

  @Test
  void everyShortLineArrives() throws InterruptedException {
    assertAllSucceed(4 * MIB, 100, Protocol.LINES, 200_000);
  }

  @ParameterizedTest
  @ValueSource(ints = {14, 40})
  void uploadsThatTogetherFillTheHeapAllSucceed(int clients) throws InterruptedException {
    assertAllSucceed(16 * MIB, clients, Protocol.HTTP, MIB);
  }

  @Test
  void framesThatTogetherExceedTheHeapAllSucceed() throws InterruptedException {
    assertAllSucceed(16 * MIB, 40, Protocol.LENGTH_FIELD, MIB);
  }

  /** HTTP/2 writes during the handshake, and TLS holds that back until the handshake is read. */
  @Test
  void tlsServesInTheLittleRoomThatOthersHaveLeft() throws InterruptedException {
    HeapConfig config = HeapConfig.builder("network").type("tlsf").maxSize(4 * MIB).build();
    try (LimitedServer server = new LimitedServer(transport, config)) {
      server.heap.malloc(4 * MIB - (360 << 10));
      for (Protocol protocol : List.of(Protocol.HTTP2, Protocol.LINES, Protocol.HTTP)) {
        try (Uploads uploads = new Uploads(server)) {
          uploads.add(protocol, true, 100_000);
          uploads.assertAllSucceed();
        }
        server.await("it is closed", server.connections::isEmpty);
      }
    }
  }

  /** For a longer run, set {@code -Dmixes=100}. */
  static LongStream seeds() {
    return LongStream.range(0, Long.getLong("mixes", 3));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aMixOfProtocolsSucceedsAndLeavesNothingBehind(long seed) throws InterruptedException {
    Random random = new Random(new Random(seed + transport.name().hashCode()).nextLong());
    int limit = random.nextInt(2 * MIB, 6 * MIB);
    String type = random.nextBoolean() ? "slab" : "tlsf";
    HeapConfig config = HeapConfig.builder("mix").type(type).maxSize(limit).build();
    try (LimitedServer server = new LimitedServer(transport, config)) {
      try (Uploads uploads = new Uploads(server)) {
        for (int left = random.nextInt(30, 80); left > 0; left--) {
          Protocol protocol = PROTOCOLS.get(random.nextInt(PROTOCOLS.size()));
          int bodies = random.nextInt(1, 4);
          int largest = limit / 16 / bodies;
          int[] sizes = random.ints(bodies, largest / 4, largest).toArray();
          uploads.add(protocol, random.nextInt(4) == 0, sizes);
        }
        uploads.assertAllSucceed();
        assertThat(server.errors).isEmpty();
      }
      server.awaitRecovery();
    }
  }
}
