package dev.heapsmith.netty;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import dev.heapsmith.HeapErrorHandler;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPipeline;
import io.netty.handler.codec.FixedLengthFrameDecoder;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Heaps that stay nearly full, because clients stall or leave, or their messages are large. */
@ParameterizedClass
@EnumSource(Transport.class)
@Execution(CONCURRENT)
class StalledClientsTest {
  private static final int LIMIT = 4 << 20;

  private final LimitedServer server;
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<Socket> sockets = new ArrayList<>();

  StalledClientsTest(Transport transport) {
    server = new LimitedServer(transport, LIMIT);
  }

  @AfterEach
  void close() throws IOException {
    closeClients();
    threads.close();
    server.close();
  }

  private void closeClients() throws IOException {
    for (Socket socket : sockets) {
      socket.close();
    }
  }

  private Socket connect(SocketAddress address) throws IOException {
    Socket socket = new Socket();
    sockets.add(socket);
    socket.setSoTimeout(30_000);
    socket.setReceiveBufferSize(16 << 10);
    socket.connect(address);
    return socket;
  }

  private Future<?> send(Socket socket, int bytes) {
    return threads.submit(
        () -> {
          socket.getOutputStream().write(new byte[bytes]);
          return null;
        });
  }

  private Socket beginUpload(SocketAddress address, int size) throws IOException {
    Socket socket = connect(address);
    String head = "POST / HTTP/1.1\r\nContent-Length: " + size + "\r\n\r\n";
    socket.getOutputStream().write(head.getBytes(US_ASCII));
    return socket;
  }

  private static void assertAnswered(Socket upload) throws IOException {
    assertThat(upload.getInputStream().readNBytes(12)).asString(US_ASCII).endsWith("200");
  }

  /** Opens an HTTP port, and counts the bytes that its decoders are given. */
  private SocketAddress listenForUploads(AtomicLong received) {
    return server.listen(pipeline -> Protocol.HTTP.serve(count(pipeline, received)));
  }

  private static ChannelPipeline count(ChannelPipeline pipeline, AtomicLong received) {
    return pipeline.addLast(
        "counter",
        Protocol.on(
            ByteBuf.class,
            (_, bytes) -> {
              int size = bytes.readableBytes();
              pipeline.context("counter").fireChannelRead(bytes.retain());
              received.addAndGet(size);
            }));
  }

  private void assertOthersAreServed(int size) throws InterruptedException {
    try (Uploads others = new Uploads(server)) {
      for (Protocol protocol : Protocol.values()) {
        others.add(protocol, false, 100, size);
      }
      others.assertAllSucceed();
    }
  }

  @Test
  void stalledUploadsLetOthersPassAndCanStillFinish() throws Exception {
    AtomicLong received = new AtomicLong();
    SocketAddress address = listenForUploads(received);
    int part = LIMIT / 5;
    for (int i = 0; i < 4; i++) {
      var _ = send(beginUpload(address, part + 1), part);
    }
    server.await("four fifths of the heap are held", () -> received.get() >= 4L * part);
    assertOthersAreServed(LIMIT / 100);
    for (Socket stalled : sockets) {
      var _ = send(stalled, 1);
      assertAnswered(stalled);
    }
  }

  @Test
  void clientsThatTrickleLetOthersPass() throws Exception {
    AtomicLong received = new AtomicLong();
    SocketAddress address = listenForUploads(received);
    int part = LIMIT / 5;
    for (int i = 0; i < 4; i++) {
      Socket trickler = beginUpload(address, LIMIT);
      var _ = threads.submit(() -> sendAndThenTrickle(trickler, part));
    }
    server.await("four fifths of the heap are held", () -> received.get() >= 4L * part);
    assertOthersAreServed(LIMIT / 100);
    assertThat(server.errors).isEmpty();
  }

  private static Void sendAndThenTrickle(Socket socket, int bytes) throws Exception {
    socket.getOutputStream().write(new byte[bytes]);
    while (!socket.isClosed()) {
      socket.getOutputStream().write(0);
      MILLISECONDS.sleep(100);
    }
    return null;
  }

  @Test
  void aHeapThatAnEvictingCacheHasFilledStillServes() throws Exception {
    Queue<Long> entries = new ConcurrentLinkedQueue<>(fillTheHeap());
    HeapErrorHandler evictOldest =
        HeapErrorHandler.evicting(
            () -> {
              Long oldest = entries.poll();
              if (oldest != null) {
                server.heap.free(oldest);
              }
              return oldest != null;
            });
    server.heap.reconfigure(config -> config.errorHandler(evictOldest));
    assertOthersAreServed(LIMIT / 16);
  }

  @Test
  void anUploadThatCannotFitIsClosedWithTheReasonAndOthersGoOn() throws Exception {
    SocketAddress address = server.listen(Protocol.HTTP::serve);
    Socket small = beginUpload(address, 100_000);
    send(small, 99_999).get();
    var _ = send(beginUpload(address, 2 * LIMIT), 2 * LIMIT);
    server.await("one is closed", () -> !server.errors.isEmpty());
    assertThat(server.errors.getFirst())
        .isInstanceOf(IOException.class)
        .hasMessageContainingAll("holds the most", "max-size");
    var _ = send(small, 1);
    assertAnswered(small);
    assertOthersAreServed(LIMIT / 16);
  }

  @Test
  void shortRequestsDoNotKeepAFrameThatCannotFitWaiting() throws Exception {
    SocketAddress address = server.listen(Protocol.LENGTH_FIELD::serve);
    server.heap.malloc(LIMIT / 2);
    Socket pinger = connect(address);
    var _ = threads.submit(() -> pingUntilClosed(pinger));
    for (int i = 0; i < 3; i++) {
      Socket large = connect(address);
      new DataOutputStream(large.getOutputStream()).writeInt(LIMIT);
      var _ = send(large, LIMIT);
    }
    server.await("the large ones are closed", () -> server.errors.size() >= 3);
  }

  private static Void pingUntilClosed(Socket socket) throws Exception {
    while (!socket.isClosed()) {
      socket.getOutputStream().write(new byte[] {0, 0, 0, 1, 7});
      socket.getInputStream().skipNBytes(Long.BYTES);
      MILLISECONDS.sleep(20);
    }
    return null;
  }

  /** Opens a port for frames of one size, and counts the bytes that its decoders are given. */
  private SocketAddress listenForFrames(int size, AtomicLong received, AtomicLong frames) {
    return server.listen(
        pipeline ->
            count(pipeline, received)
                .addLast(
                    new FixedLengthFrameDecoder(size),
                    Protocol.on(ByteBuf.class, (_, _) -> frames.incrementAndGet())));
  }

  @Test
  void theEndOfAFrameWaitsForRoomAlthoughItsClientHasClosed() throws Exception {
    int part = 256 << 10;
    AtomicLong received = new AtomicLong();
    AtomicLong frames = new AtomicLong();
    Socket client = connect(listenForFrames(part + 1000, received, frames));
    var _ = send(client, part);
    server.await("the decoder's buffer is full", () -> received.get() == part);
    List<Long> filler = fillTheHeap();
    send(client, 1000).get();
    client.close();
    MILLISECONDS.sleep(100);
    filler.forEach(server.heap::free);
    server.awaitRecovery();
    assertThat(server.errors).isEmpty();
    assertThat(frames).hasValue(1);
  }

  @Test
  void manyClientsThatHaveLeftAFullHeapAreAllClosed() throws Exception {
    int clients = 60;
    int part = 16 << 10;
    AtomicLong received = new AtomicLong();
    SocketAddress address = listenForFrames(LIMIT, received, new AtomicLong());
    for (int i = 0; i < clients; i++) {
      send(connect(address), part).get();
    }
    server.await("each holds a part", () -> received.get() == (long) clients * part);
    fillTheHeap();
    for (Socket client : sockets) {
      send(client, 1000).get();
    }
    closeClients();
    server.await("all are closed", server.connections::isEmpty);
    assertThat(server.errors).noneMatch(error -> error.toString().contains("holds the most"));
  }

  private List<Long> fillTheHeap() {
    return Stream.generate(() -> server.heap.tryMalloc(10_000, 16))
        .takeWhile(block -> block != 0)
        .toList();
  }

  @Test
  void aStalledUploadIsClosedWhenAnotherNeedsItsRoom() throws Exception {
    AtomicLong received = new AtomicLong();
    int part = LIMIT / 10 * 7;
    var _ = send(beginUpload(listenForUploads(received), LIMIT), part);
    server.await("most of the heap is held", () -> received.get() >= part);
    try (Uploads other = new Uploads(server)) {
      other.add(Protocol.LENGTH_FIELD, false, LIMIT / 3);
      other.assertAllSucceed();
    }
    assertThat(server.errors.getFirst()).hasMessageContaining("holds the most");
  }

  @Test
  void anUploadOfNearlyTheWholeHeapLeavesRoomForSmallerOnesToFinish() throws Exception {
    try (Uploads uploads = new Uploads(server)) {
      uploads.add(Protocol.HTTP, false, LIMIT / 100 * 85);
      for (int i = 0; i < 12; i++) {
        uploads.add(Protocol.HTTP, false, LIMIT / 16);
      }
      uploads.assertAllSucceed();
    }
  }

  @Test
  void theServerRecoversWhenClientsLeaveInMidMessage() throws Exception {
    SocketAddress address = server.listen(Protocol.HTTP::serve);
    for (int i = 0; i < 20; i++) {
      var _ = send(beginUpload(address, LIMIT), LIMIT / 10);
    }
    server.await("the heap is nearly full", () -> server.usedBytes() >= LIMIT / 4 * 3);
    closeClients();
    server.awaitRecovery();
    assertOthersAreServed(LIMIT / 16);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 50_000})
  void aStoppedChannelNoticesThatItsPeerHasGone(int unreadBytes) throws Exception {
    server.heap.malloc(LIMIT);
    Socket client = connect(server.listen(Protocol.HTTP::serve));
    client.getOutputStream().write("a".repeat(unreadBytes).getBytes(US_ASCII));
    server.await("it is accepted", () -> !server.connections.isEmpty());
    client.close();
    server.await("it is closed", server.connections::isEmpty);
  }

  @Test
  void aRequestThatWaitsWhenItsPeerShutsDownIsAnswered() throws Exception {
    server.heap.malloc(LIMIT / 10 * 9);
    Socket client = beginUpload(server.listen(Protocol.HTTP::serve), 0);
    client.shutdownOutput();
    assertAnswered(client);
  }

  @Test
  void aHeapThatOthersHaveNearlyFilledStillServes() throws Exception {
    server.heap.malloc(LIMIT / 5 * 4);
    assertOthersAreServed(LIMIT / 50);
  }

  /** Opens a port that echoes, and whose sockets take few of the answers off the heap. */
  private SocketAddress listenAndEcho(AtomicLong received) {
    return server.listen(
        pipeline -> {
          pipeline.channel().config().setOption(ChannelOption.SO_SNDBUF, 16 << 10);
          pipeline.addLast(
              Protocol.on(
                  ByteBuf.class,
                  (channel, bytes) -> {
                    received.addAndGet(bytes.readableBytes());
                    var _ = channel.writeAndFlush(bytes.copy());
                  }));
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {70, 93})
  void aClientMaySendMostOfTheHeapBeforeItReads(int percent) throws Exception {
    int size = LIMIT / 100 * percent;
    AtomicLong received = new AtomicLong();
    Socket client = connect(listenAndEcho(received));
    var _ = send(client, size);
    server.await("all is read", () -> received.get() == size);
    assertThat(client.getInputStream().readNBytes(size).length).isEqualTo(size);
  }

  @Test
  void aClientThatNeverReadsIsClosedOnlyWhenOthersNeedTheReserve() throws Exception {
    var _ = send(connect(listenAndEcho(new AtomicLong())), 4 * LIMIT);
    server.await("it has used up the reserve", () -> server.usedBytes() > LIMIT / 100 * 93);
    SECONDS.sleep(3);
    assertThat(server.errors).isEmpty();
    assertOthersAreServed(LIMIT / 16);
    assertThat(server.errors.getFirst()).hasMessageContaining("holds the most");
  }

  @Test
  void aSlowWorkerKeepsRoomForItsAnswers() throws Exception {
    int size = LIMIT / 4;
    try (ExecutorService worker = Executors.newSingleThreadExecutor()) {
      SocketAddress address =
          server.listen(
              pipeline ->
                  pipeline.addLast(
                      Protocol.on(
                          ByteBuf.class,
                          (channel, bytes) -> {
                            bytes.retain();
                            var _ = worker.submit(() -> echoSlowly(channel, bytes));
                          })));
      List<Future<byte[]>> echoes = new ArrayList<>();
      for (int i = 0; i < 6; i++) {
        Socket client = connect(address);
        var _ = send(client, size);
        echoes.add(threads.submit(() -> client.getInputStream().readNBytes(size)));
      }
      for (Future<byte[]> echo : echoes) {
        assertThat(echo.get(30, SECONDS).length).isEqualTo(size);
      }
    }
    assertThat(server.heap.stats().peakUsedBytes()).isGreaterThan(LIMIT / 2);
    assertThat(server.errors).isEmpty();
  }

  private static Void echoSlowly(Channel channel, ByteBuf bytes) throws InterruptedException {
    try {
      MICROSECONDS.sleep(bytes.readableBytes() / 8);
      var _ = channel.writeAndFlush(bytes.copy());
      return null;
    } finally {
      bytes.release();
    }
  }
}
