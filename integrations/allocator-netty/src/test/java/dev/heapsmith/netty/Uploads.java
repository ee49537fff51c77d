package dev.heapsmith.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.net.SocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;

/** Clients that upload at the same time, and check the server's answers. */
final class Uploads implements AutoCloseable {
  private static final EventLoopGroup LOOP =
      new MultiThreadIoEventLoopGroup(
          1, new DefaultThreadFactory("clients", true), NioIoHandler.newFactory());
  private static final byte[] TEXT = randomText(16 << 20);

  private record Port(Protocol protocol, boolean tls) {}

  private record Client(
      Protocol protocol, Channel channel, List<Integer> sizes, List<Long> answers) {
    boolean isDone() {
      return answers.size() == sizes.size() || !channel.isOpen();
    }
  }

  private final LimitedServer server;
  private final Map<Port, SocketAddress> addresses = new HashMap<>();
  private final List<Client> clients = new ArrayList<>();

  Uploads(LimitedServer server) {
    this.server = server;
  }

  private static byte[] randomText(int size) {
    byte[] text = new byte[size];
    new Random(1).nextBytes(text);
    for (int i = 0; i < size; i++) {
      text[i] = (byte) (text[i] | ' ');
    }
    return text;
  }

  /** Connects a client that will send bodies of these sizes, without waiting for the answers. */
  void add(Protocol protocol, boolean tls, int... sizes) {
    List<Long> answers = new CopyOnWriteArrayList<>();
    Channel channel =
        new Bootstrap()
            .group(LOOP)
            .channel(NioSocketChannel.class)
            // Each client sends a piece at a time, so that all messages are unfinished at once.
            .option(ChannelOption.SO_SNDBUF, 64 << 10)
            .option(ChannelOption.WRITE_SPIN_COUNT, 1)
            .handler(
                Protocol.initializer(
                    pipeline -> {
                      if (tls) {
                        addTls(pipeline, Tls.CONTEXTS.client());
                      }
                      protocol.connect(pipeline, answers::add);
                    }))
            .connect(addresses.computeIfAbsent(new Port(protocol, tls), this::listen))
            .syncUninterruptibly()
            .channel();
    clients.add(new Client(protocol, channel, Arrays.stream(sizes).boxed().toList(), answers));
  }

  private SocketAddress listen(Port port) {
    // On this thread, as making the certificate would hold up an event loop that tests share.
    SslContext tls = port.tls ? Tls.CONTEXTS.server() : null;
    return server.listen(
        pipeline -> {
          if (tls != null) {
            addTls(pipeline, tls);
          }
          port.protocol.serve(pipeline);
        });
  }

  private static void addTls(ChannelPipeline pipeline, SslContext context) {
    SslHandler handler = context.newHandler(pipeline.channel().alloc());
    handler.setHandshakeTimeoutMillis(0);
    pipeline.addLast(handler);
  }

  /** Sends all bodies, and asserts that each arrives unchanged. */
  void assertAllSucceed() throws InterruptedException {
    IdentityHashMap<Client, List<Long>> expected = new IdentityHashMap<>();
    Random random = new Random(1);
    List<Runnable> starts = new ArrayList<>();
    for (Client client : clients) {
      List<Long> checksums = new ArrayList<>();
      for (int size : client.sizes) {
        ByteBuf body = Unpooled.wrappedBuffer(TEXT, random.nextInt(TEXT.length - size), size);
        checksums.add(Protocol.checksum(body));
        starts.add(() -> client.protocol.upload(client.channel, body, client.answers::add));
      }
      expected.put(client, checksums);
    }
    LOOP.submit(() -> starts.forEach(Runnable::run)).sync();
    server.await("all uploads end", () -> clients.stream().allMatch(Client::isDone));
    expected.forEach(
        (client, checksums) ->
            assertThat(client.answers)
                .as("%s; errors: %s", client.protocol, server.errors)
                .containsExactlyInAnyOrderElementsOf(checksums));
  }

  @Override
  public void close() {
    clients.forEach(client -> client.channel.close().syncUninterruptibly());
  }
}
