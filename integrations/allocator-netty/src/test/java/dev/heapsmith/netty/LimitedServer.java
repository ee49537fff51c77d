package dev.heapsmith.netty;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.util.concurrent.GlobalEventExecutor;
import java.net.InetAddress;
import java.net.SocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** A server on loopback that is set up as the manual says, and closes a connection on any error. */
final class LimitedServer implements AutoCloseable {
  final Heap heap;
  final ChannelGroup connections = new DefaultChannelGroup(GlobalEventExecutor.INSTANCE);
  final List<Throwable> errors = new CopyOnWriteArrayList<>();

  private final HeapByteBufAllocator allocator;
  private final ServerBootstrap bootstrap;
  private final List<Channel> listeners = new ArrayList<>();

  LimitedServer(Transport transport, long limit) {
    this(transport, HeapConfig.builder("network").maxSize(limit).build());
  }

  LimitedServer(Transport transport, HeapConfig config) {
    bootstrap = transport.server();
    heap = Heaps.create(config);
    allocator = new HeapByteBufAllocator(heap);
    bootstrap.childOption(ChannelOption.ALLOCATOR, allocator);
  }

  /** Opens one more port, whose connections get these handlers. */
  SocketAddress listen(Consumer<ChannelPipeline> handlers) {
    Channel listener =
        bootstrap
            .clone()
            .childHandler(
                Protocol.initializer(
                    pipeline -> {
                      connections.add(pipeline.channel());
                      pipeline.addFirst(new HeapBackPressure(allocator));
                      handlers.accept(pipeline);
                      pipeline.addLast(new CloseOnError());
                    }))
            .bind(InetAddress.getLoopbackAddress(), 0)
            .syncUninterruptibly()
            .channel();
    listeners.add(listener);
    return listener.localAddress();
  }

  long usedBytes() {
    return heap.stats().usedBytes();
  }

  void await(String what, BooleanSupplier condition) throws InterruptedException {
    long start = System.nanoTime();
    while (!condition.getAsBoolean() && System.nanoTime() - start < SECONDS.toNanos(30)) {
      MILLISECONDS.sleep(5);
    }
    assertThat(condition.getAsBoolean())
        .as("%s; %d bytes used, %d open, errors: %s", what, usedBytes(), connections.size(), errors)
        .isTrue();
  }

  void awaitRecovery() throws InterruptedException {
    await("all closed and freed", () -> connections.isEmpty() && heap.stats().liveBlocks() == 0);
  }

  @Override
  public void close() {
    listeners.forEach(listener -> listener.close().syncUninterruptibly());
    assertThat(connections.close().awaitUninterruptibly(30, SECONDS)).isTrue();
    Transport.awaitQueuedTasks(bootstrap);
    heap.close();
  }

  private final class CloseOnError extends ChannelInboundHandlerAdapter {
    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      errors.add(cause);
      var _ = context.close();
    }
  }
}
