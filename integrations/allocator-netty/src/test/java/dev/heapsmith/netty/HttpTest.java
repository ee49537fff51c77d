package dev.heapsmith.netty;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpMessage;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import java.net.InetAddress;
import java.net.Socket;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HttpTest {
  private static final int MAX_BODY = 4 << 20;

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf", "debug"})
  void aServerAndAClientOnLoopbackEndWithNoLiveBlock(String type) throws Exception {
    try (Heap heap = Heaps.create(HeapConfig.builder("http").type(type).build())) {
      ByteBufAllocator allocator = new HeapByteBufAllocator(heap);
      EventLoopGroup loops = new MultiThreadIoEventLoopGroup(2, NioIoHandler.newFactory());
      BlockingQueue<byte[]> replies = new LinkedBlockingQueue<>();
      try {
        Channel server =
            new ServerBootstrap()
                .group(loops)
                .channel(NioServerSocketChannel.class)
                .childOption(ChannelOption.ALLOCATOR, allocator)
                .childHandler(pipeline(HttpServerCodec::new, HttpTest::echo))
                .bind(InetAddress.getLoopbackAddress(), 0)
                .sync()
                .channel();
        Channel client =
            new Bootstrap()
                .group(loops)
                .channel(NioSocketChannel.class)
                .option(ChannelOption.ALLOCATOR, allocator)
                .handler(
                    pipeline(
                        HttpClientCodec::new,
                        (channel, body) -> replies.add(ByteBufUtil.getBytes(body))))
                .connect(server.localAddress())
                .sync()
                .channel();
        Random random = new Random(1);
        for (int size = 1; size < MAX_BODY; size *= 3) {
          byte[] body = new byte[size];
          random.nextBytes(body);
          client
              .writeAndFlush(
                  sized(
                      new DefaultFullHttpRequest(
                          HttpVersion.HTTP_1_1,
                          HttpMethod.POST,
                          "/echo",
                          allocator.buffer().writeBytes(body))))
              .sync();
          assertThat(replies.poll(30, SECONDS)).isEqualTo(body);
        }
      } finally {
        loops.shutdownGracefully(0, 10, SECONDS).sync();
      }
      assertThat(heap.stats().allocations()).isGreaterThan(50);
      assertThat(heap.stats().liveBlocks()).isZero();
    }
  }

  private static void echo(Channel channel, ByteBuf body) {
    channel
        .writeAndFlush(
            sized(
                new DefaultFullHttpResponse(
                    HttpVersion.HTTP_1_1, HttpResponseStatus.OK, body.retain())))
        .addListener(ChannelFutureListener.CLOSE_ON_FAILURE);
  }

  private static FullHttpMessage sized(FullHttpMessage message) {
    HttpUtil.setContentLength(message, message.content().readableBytes());
    return message;
  }

  private static ChannelHandler pipeline(
      Supplier<ChannelHandler> codec, BiConsumer<Channel, ByteBuf> onBody) {
    return new ChannelInitializer<>() {
      @Override
      protected void initChannel(Channel channel) {
        channel
            .pipeline()
            .addLast(
                codec.get(),
                new HttpObjectAggregator(MAX_BODY),
                new SimpleChannelInboundHandler<FullHttpMessage>() {
                  @Override
                  protected void channelRead0(
                      ChannelHandlerContext context, FullHttpMessage message) {
                    onBody.accept(channel, message.content());
                  }
                });
      }
    };
  }

  @Test
  void aServerWhoseHeapIsFullClosesTheConnectionAndDoesNotSpin() throws Exception {
    List<Throwable> errors = new CopyOnWriteArrayList<>();
    CountDownLatch closed = new CountDownLatch(1);
    ChannelHandler watcher =
        new ChannelInboundHandlerAdapter() {
          @Override
          public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            if (errors.size() < 100) {
              errors.add(cause);
            }
          }

          @Override
          public void channelInactive(ChannelHandlerContext context) {
            closed.countDown();
          }
        };
    try (Heap heap = Heaps.create(HeapConfig.builder("full").maxSize(4096).build())) {
      heap.malloc(4096);
      EventLoopGroup loops = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
      try (Socket client = new Socket()) {
        client.connect(
            new ServerBootstrap()
                .group(loops)
                .channel(NioServerSocketChannel.class)
                .childOption(ChannelOption.ALLOCATOR, new HeapByteBufAllocator(heap))
                .childHandler(watcher)
                .bind(InetAddress.getLoopbackAddress(), 0)
                .sync()
                .channel()
                .localAddress());
        client.getOutputStream().write(1);
        assertThat(closed.await(10, SECONDS)).isTrue();
      } finally {
        loops.shutdownGracefully(0, 10, SECONDS).sync();
      }
    }
    assertThat(errors).singleElement().isInstanceOf(OutOfMemoryError.class);
  }
}
