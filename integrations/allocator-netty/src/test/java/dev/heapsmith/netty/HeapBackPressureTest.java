package dev.heapsmith.netty;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.util.concurrent.GlobalEventExecutor;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** An echo server on loopback, under a small limit. */
@ParameterizedClass
@EnumSource(Transport.class)
class HeapBackPressureTest {
  private static final int LIMIT = 1 << 20;
  private static final int SOCKET_BUFFER = 64 << 10;

  private final Transport transport;
  private final ServerBootstrap server;
  private final Heap heap = Heaps.create(HeapConfig.builder("network").maxSize(LIMIT).build());
  private final HeapByteBufAllocator allocator = new HeapByteBufAllocator(heap);
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<Socket> clients = new ArrayList<>();
  private final BlockingQueue<Channel> accepted = new LinkedBlockingQueue<>();
  private final ChannelGroup channels = new DefaultChannelGroup(GlobalEventExecutor.INSTANCE);
  private final List<Throwable> errors = new CopyOnWriteArrayList<>();
  private final AtomicLong bytesRead = new AtomicLong();
  private final BlockingQueue<Long> bytesReadByClose = new LinkedBlockingQueue<>();
  private final AtomicLong readRounds = new AtomicLong();

  /**
   * Gets a permit whenever a round of reads ends with nothing passed on, or with its channel
   * stopped.
   */
  private final Semaphore stops = new Semaphore(0);

  HeapBackPressureTest(Transport transport) {
    this.transport = transport;
    server =
        transport
            .server()
            .childOption(ChannelOption.ALLOCATOR, allocator)
            .childOption(ChannelOption.ALLOW_HALF_CLOSURE, true)
            .childOption(ChannelOption.SO_SNDBUF, SOCKET_BUFFER);
  }

  @AfterEach
  void noLoopHasDied() throws IOException {
    for (Socket client : clients) {
      client.close();
    }
    threads.close();
    assertThat(server.config().group()).noneMatch(loop -> loop.isShuttingDown());
    assertThat(channels.close().awaitUninterruptibly(10, SECONDS)).isTrue();
    Transport.awaitQueuedTasks(server);
    heap.close();
  }

  /** Answers with a copy, as an encoder does, and so needs room of its own. */
  private final class Echo extends ChannelInboundHandlerAdapter {
    private boolean readInThisRound;

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      readInThisRound = true;
      ByteBuf bytes = (ByteBuf) message;
      bytesRead.addAndGet(bytes.readableBytes());
      try {
        context
            .write(allocator.buffer(bytes.readableBytes()).writeBytes(bytes))
            .addListener(ChannelFutureListener.FIRE_EXCEPTION_ON_FAILURE);
      } finally {
        bytes.release();
      }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
      context.flush();
      readRounds.incrementAndGet();
      if (!readInThisRound || !context.channel().config().isAutoRead()) {
        stops.release();
      }
      readInThisRound = false;
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
      if (event instanceof ChannelInputShutdownEvent) {
        context.writeAndFlush(allocator.buffer(0, 0)).addListener(ChannelFutureListener.CLOSE);
      }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
      bytesReadByClose.add(bytesRead.get());
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      if (errors.size() < 10) {
        errors.add(cause);
      }
    }
  }

  private SocketAddress start() {
    return start(true);
  }

  private SocketAddress start(boolean withBackPressure) {
    ChannelHandler pipeline =
        new ChannelInitializer<>() {
          @Override
          protected void initChannel(Channel channel) {
            channel.pipeline().addLast(new Echo());
            if (withBackPressure) {
              channel.pipeline().addFirst(new HeapBackPressure(allocator));
            }
            channels.add(channel);
            accepted.add(channel);
          }
        };
    Channel listening =
        server
            .childHandler(pipeline)
            .bind(InetAddress.getLoopbackAddress(), 0)
            .syncUninterruptibly()
            .channel();
    channels.add(listening);
    return listening.localAddress();
  }

  private Socket connect(SocketAddress address) throws IOException {
    Socket client = new Socket();
    clients.add(client);
    client.setReceiveBufferSize(SOCKET_BUFFER);
    client.setSoTimeout(10_000);
    client.connect(address);
    return client;
  }

  private static byte[] randomBytes(int count, long seed) {
    byte[] bytes = new byte[count];
    new Random(seed).nextBytes(bytes);
    return bytes;
  }

  private void sendAndShutDown(Socket client, byte[] bytes) {
    var _ =
        threads.submit(
            () -> {
              client.getOutputStream().write(bytes);
              client.shutdownOutput();
              return null;
            });
  }

  private void awaitStop() throws InterruptedException {
    assertThat(stops.tryAcquire(10, SECONDS)).as("stopped reading; errors: %s", errors).isTrue();
  }

  private ByteBuf fillTheHeap() {
    return allocator.buffer(LIMIT);
  }

  @Test
  void slowClientsLoseNoByteAndNoConnection() throws Exception {
    SocketAddress address = start();
    List<byte[]> sent = new ArrayList<>();
    for (int i = 0; i < 16; i++) {
      sent.add(randomBytes(LIMIT, i));
      sendAndShutDown(connect(address), sent.getLast());
    }
    awaitStop();
    List<Future<byte[]>> echoes =
        clients.stream()
            .map(client -> threads.submit(() -> client.getInputStream().readAllBytes()))
            .toList();
    for (int i = 0; i < echoes.size(); i++) {
      byte[] echo = echoes.get(i).get();
      assertThat(Arrays.mismatch(echo, sent.get(i)))
          .as("first wrong byte of %s; errors: %s", echo.length, errors)
          .isEqualTo(-1);
    }
    assertThat(errors).isEmpty();
    assertThat(heap.stats().liveBlocks()).isZero();
  }

  @Test
  void aClientThatNeverReadsLeavesRoomForOthers() throws Exception {
    SocketAddress address = start();
    sendAndShutDown(connect(address), new byte[64 * LIMIT]);
    awaitStop();
    Socket other = connect(address);
    sendAndShutDown(other, randomBytes(10_000, 1));
    assertThat(other.getInputStream().readAllBytes()).isEqualTo(randomBytes(10_000, 1));
  }

  @Test
  void aStoppedChannelIsIdleAndKeepsTheEndOfInputBehindItsBytes() throws Exception {
    ByteBuf filler = fillTheHeap();
    Socket client = connect(start());
    client.getOutputStream().write(randomBytes(30_000, 1));
    client.shutdownOutput();
    awaitStop();
    MILLISECONDS.sleep(150);
    assertThat(bytesRead).hasValue(0);
    assertThat(readRounds).hasValueLessThan(20);
    filler.release();
    assertThat(client.getInputStream().readAllBytes()).isEqualTo(randomBytes(30_000, 1));
  }

  @Test
  void answersThatWaitForAHalfClosedPeerAllArrive() throws Exception {
    server.childOption(ChannelOption.SO_SNDBUF, 4096).option(ChannelOption.SO_RCVBUF, LIMIT);
    ByteBuf filler = fillTheHeap();
    Socket client = connect(start());
    sendAndShutDown(client, randomBytes(200_000, 1));
    awaitStop();
    MILLISECONDS.sleep(50);
    filler.release();
    MILLISECONDS.sleep(50);
    assertThat(client.getInputStream().readAllBytes()).as("%s", errors).hasSize(200_000);
  }

  @Test
  void readingResumesWhenAnotherUserOfTheHeapFrees() throws Exception {
    long block = heap.malloc(LIMIT);
    Socket client = connect(start());
    client.getOutputStream().write(7);
    awaitStop();
    heap.free(block);
    assertThat(client.getInputStream().read()).isEqualTo(7);
  }

  @Test
  void aHeapThatRefusesBelowItsLimitStopsReadingToo() throws Exception {
    heap.freeze();
    Socket client = connect(start());
    client.getOutputStream().write(7);
    awaitStop();
    heap.unfreeze();
    assertThat(client.getInputStream().read()).isEqualTo(7);
    assertThat(errors).isEmpty();
  }

  @Test
  void aChannelThatReadsOnDemandStaysSo() throws Exception {
    server.childOption(ChannelOption.AUTO_READ, false);
    ByteBuf filler = fillTheHeap();
    Socket client = connect(start());
    Channel channel = accepted.take().read();
    client.getOutputStream().write(7);
    awaitStop();
    channel.read();
    filler.release();
    assertThat(client.getInputStream().read()).isEqualTo(7);
    client.getOutputStream().write(8);
    assertThat(client.getInputStream().read()).isEqualTo(8);
    assertThat(channel.config().isAutoRead()).isFalse();
  }

  @Test
  void aChannelThatClosesWhileStoppedPassesOnWhatItHasRead() throws Exception {
    ByteBuf filler = fillTheHeap();
    connect(start()).getOutputStream().write(7);
    awaitStop();
    accepted.take().close().sync();
    assertThat(bytesReadByClose.poll(10, SECONDS)).isEqualTo(1);
    filler.release();
  }

  @Test
  void aHandlerThatCouldNotWorkSaysWhy() throws Exception {
    Socket client = connect(start(false));
    client.getOutputStream().write(7);
    assertThat(client.getInputStream().read()).isEqualTo(7);
    Channel channel = accepted.take();
    for (HeapByteBufAllocator given : List.of(allocator, new HeapByteBufAllocator(heap))) {
      channel
          .eventLoop()
          .submit(() -> channel.pipeline().addFirst(new HeapBackPressure(given)))
          .sync();
    }
    assertThat(errors).hasSize(2);
    assertThat(errors.getFirst()).rootCause().hasMessageContaining("first read");
    assertThat(errors.getLast()).rootCause().hasMessageContaining("childOption");
  }

  @Test
  void closingTheHeapClosesStoppedAndReadingChannels() throws Exception {
    ByteBuf filler = fillTheHeap();
    SocketAddress address = start();
    Socket stopped = connect(address);
    Socket reading = connect(address);
    stopped.getOutputStream().write(7);
    awaitStop();
    heap.close();
    reading.getOutputStream().write(7);
    assertThat(stopped.getInputStream().read()).isEqualTo(-1);
    assertThat(reading.getInputStream().read()).isEqualTo(-1);
    assertThat(errors).isNotEmpty().allMatch(error -> error.getMessage().contains("is closed"));
    assertThat(filler.release()).isTrue();
  }

  @Test
  void withoutTheHandlerAClosedHeapEndsTheInputAndDoesNotSpin() throws Exception {
    assumeTrue(transport != Transport.IO_URING, "io_uring tells no handler of a failed allocation");
    server.childOption(ChannelOption.ALLOW_HALF_CLOSURE, false);
    Socket client = connect(start(false));
    Channel channel = accepted.take();
    heap.close();
    client.getOutputStream().write(7);
    assertThat(channel.closeFuture().await(10, SECONDS)).isTrue();
    assertThat(errors).singleElement().isInstanceOf(IllegalStateException.class);
  }
}
