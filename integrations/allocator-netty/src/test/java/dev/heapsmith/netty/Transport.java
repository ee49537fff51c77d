package dev.heapsmith.netty;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.uring.IoUring;
import io.netty.channel.uring.IoUringIoHandler;
import io.netty.channel.uring.IoUringServerSocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadFactory;

/** Netty's transports on Linux. */
enum Transport {
  NIO,
  EPOLL,
  IO_URING;

  // Never shut down: in Netty 4.2.21 the end of an io_uring loop can corrupt the C heap, with
  // Netty's own allocator too, and so abort the JVM.
  private static final Map<Transport, EventLoopGroup> LOOPS = new ConcurrentHashMap<>();

  /**
   * Returns a server on this transport's two event loops, or skips the test if the system lacks
   * this.
   */
  ServerBootstrap server() {
    return switch (this) {
      case NIO -> server(NioIoHandler.newFactory(), NioServerSocketChannel.class);
      case EPOLL -> {
        assumeTrue(Epoll.isAvailable());
        yield server(EpollIoHandler.newFactory(), EpollServerSocketChannel.class);
      }
      case IO_URING -> {
        assumeTrue(IoUring.isAvailable());
        yield server(IoUringIoHandler.newFactory(), IoUringServerSocketChannel.class);
      }
    };
  }

  /** A channel's handlers learn of its close in a later task, and may use the heap until then. */
  static void awaitQueuedTasks(ServerBootstrap server) {
    server.config().group().forEach(loop -> loop.submit(() -> {}).syncUninterruptibly());
  }

  private ServerBootstrap server(IoHandlerFactory io, Class<? extends ServerChannel> type) {
    ThreadFactory daemons = new DefaultThreadFactory(name(), true);
    EventLoopGroup loops =
        LOOPS.computeIfAbsent(this, _ -> new MultiThreadIoEventLoopGroup(2, daemons, io));
    return new ServerBootstrap().group(loops).channel(type);
  }
}
