package dev.heapsmith.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.Heaps;
import dev.heapsmith.testkit.Concurrently;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousFileChannel;
import java.nio.channels.AsynchronousSocketChannel;
import java.nio.channels.FileChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BuffersTest {
  @AutoClose private final Heap heap = Heaps.open("buffers");

  @Test
  void buffersWorkWithFileSocketAndAsynchronousChannels(@TempDir Path folder) throws Exception {
    Path file = folder.resolve("data");
    ByteBuffer written = heap.allocateBuffer(8).putLong(0, 42);
    ByteBuffer read = heap.allocateBuffer(8);
    ByteBuffer received = heap.allocateBuffer(8);
    try (FileChannel out =
            FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        AsynchronousFileChannel in = AsynchronousFileChannel.open(file);
        ServerSocketChannel server =
            ServerSocketChannel.open()
                .bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        AsynchronousSocketChannel client = AsynchronousSocketChannel.open()) {
      out.write(written);
      in.read(read, 0).get();
      client.connect(server.getLocalAddress()).get();
      client.write(read.flip()).get();
      try (SocketChannel accepted = server.accept()) {
        accepted.read(received);
      }
    }
    assertThat(received.getLong(0)).isEqualTo(42);
    List.of(written, read, received).forEach(heap::free);
    assertThat(heap.stats().liveBlocks()).isZero();
  }

  @Test
  void closeWipesNothingThatPendingIoCanStillReach() throws Exception {
    ByteBuffer other = heap.allocateBuffer(8).putLong(0, 42);
    try (ServerSocketChannel server =
            ServerSocketChannel.open()
                .bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        SocketChannel client = SocketChannel.open(server.getLocalAddress());
        SocketChannel accepted = server.accept()) {
      ByteBuffer sent = heap.allocateBuffer(32 << 20);
      FutureTask<Integer> write = new FutureTask<>(() -> client.write(sent));
      Thread.ofPlatform().start(write);
      ByteBuffer received = ByteBuffer.allocate(sent.capacity());
      accepted.read(received.limit(1));
      heap.close();
      assertThat(other.getLong(0)).isEqualTo(42);
      for (received.limit(received.capacity()); received.hasRemaining(); ) {
        accepted.read(received);
      }
      write.get();
    }
    Concurrently.await("the memory has gone back", () -> heap.stats().reservedBytes() == 0);
  }
}
