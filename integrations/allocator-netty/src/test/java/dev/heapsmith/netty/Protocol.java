package dev.heapsmith.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.FixedLengthFrameDecoder;
import io.netty.handler.codec.LengthFieldBasedFrameDecoder;
import io.netty.handler.codec.LineBasedFrameDecoder;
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
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2StreamChannelBootstrap;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import java.nio.ByteBuffer;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.zip.CRC32;

/** Ways to upload a body through Netty's own codecs. The server answers with its checksum. */
enum Protocol {
  /** Short lines, of which the server keeps none, and then an empty one. */
  LINES {
    @Override
    void serve(ChannelPipeline pipeline) {
      CRC32 sum = new CRC32();
      pipeline.addLast(
          new LineBasedFrameDecoder(200),
          on(
              ByteBuf.class,
              (channel, line) -> {
                if (line.isReadable()) {
                  sum.update(line.nioBuffer());
                } else {
                  reply(channel, channel.alloc().buffer(8).writeLong(sum.getValue()));
                  sum.reset();
                }
              }));
    }

    @Override
    void upload(Channel client, ByteBuf body, LongConsumer onAnswer) {
      ByteBuf lines = Unpooled.buffer(body.readableBytes() * 2);
      while (body.isReadable()) {
        lines.writeBytes(body, Math.min(100, body.readableBytes())).writeByte('\n');
      }
      var _ = client.writeAndFlush(lines.writeByte('\n'));
    }
  },

  LENGTH_FIELD {
    @Override
    void serve(ChannelPipeline pipeline) {
      pipeline.addLast(
          new LengthFieldBasedFrameDecoder(MAX_BODY, 0, 4, 0, 4),
          on(ByteBuf.class, (channel, body) -> reply(channel, answer(channel, body))));
    }

    @Override
    void upload(Channel client, ByteBuf body, LongConsumer onAnswer) {
      var _ = client.writeAndFlush(Unpooled.wrappedBuffer(Unpooled.copyInt(body.capacity()), body));
    }
  },

  HTTP {
    @Override
    void serve(ChannelPipeline pipeline) {
      serveRequests(pipeline.addLast(new HttpServerCodec()));
    }

    @Override
    void connect(ChannelPipeline pipeline, LongConsumer onAnswer) {
      takeResponses(pipeline.addLast(new HttpClientCodec()), onAnswer);
    }

    @Override
    void upload(Channel client, ByteBuf body, LongConsumer onAnswer) {
      var _ =
          client.writeAndFlush(
              sized(new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.POST, "/", body)));
    }
  },

  /** A stream for each body, so that a connection's bodies are interleaved. */
  HTTP2 {
    @Override
    void serve(ChannelPipeline pipeline) {
      pipeline.addLast(
          Http2FrameCodecBuilder.forServer().build(),
          new Http2MultiplexHandler(
              initializer(
                  stream ->
                      serveRequests(stream.addLast(new Http2StreamFrameToHttpObjectCodec(true))))));
    }

    @Override
    void connect(ChannelPipeline pipeline, LongConsumer onAnswer) {
      pipeline.addLast(
          Http2FrameCodecBuilder.forClient().gracefulShutdownTimeoutMillis(0).build(),
          new Http2MultiplexHandler(new ChannelInboundHandlerAdapter()));
    }

    @Override
    void upload(Channel client, ByteBuf body, LongConsumer onAnswer) {
      Channel stream = new Http2StreamChannelBootstrap(client).open().getNow();
      takeResponses(
          stream.pipeline().addLast(new Http2StreamFrameToHttpObjectCodec(false)), onAnswer);
      HTTP.upload(stream, body, onAnswer);
    }
  };

  private static final int MAX_BODY = 1 << 30;

  /** Adds the server's handlers. */
  abstract void serve(ChannelPipeline pipeline);

  /** Adds the client's handlers. */
  void connect(ChannelPipeline pipeline, LongConsumer onAnswer) {
    pipeline.addLast(
        new FixedLengthFrameDecoder(8),
        on(ByteBuf.class, (_, answer) -> onAnswer.accept(answer.readLong())));
  }

  /** Sends a body that has no line break in it. Runs on the client's event loop. */
  abstract void upload(Channel client, ByteBuf body, LongConsumer onAnswer);

  static long checksum(ByteBuf body) {
    CRC32 sum = new CRC32();
    for (ByteBuffer part : body.nioBuffers()) {
      sum.update(part);
    }
    return sum.getValue();
  }

  static ChannelHandler initializer(Consumer<ChannelPipeline> setUp) {
    return new ChannelInitializer<>() {
      @Override
      protected void initChannel(Channel channel) {
        setUp.accept(channel.pipeline());
      }
    };
  }

  static <T> ChannelHandler on(Class<T> type, BiConsumer<Channel, T> action) {
    return new SimpleChannelInboundHandler<T>(type) {
      @Override
      protected void channelRead0(ChannelHandlerContext context, T message) {
        action.accept(context.channel(), message);
      }
    };
  }

  private static void reply(Channel channel, Object message) {
    channel.writeAndFlush(message).addListener(ChannelFutureListener.FIRE_EXCEPTION_ON_FAILURE);
  }

  private static ByteBuf answer(Channel channel, ByteBuf body) {
    return channel.alloc().buffer(8).writeLong(checksum(body));
  }

  private static void serveRequests(ChannelPipeline pipeline) {
    pipeline.addLast(
        new HttpObjectAggregator(MAX_BODY),
        on(
            FullHttpMessage.class,
            (channel, request) ->
                reply(
                    channel,
                    sized(
                        new DefaultFullHttpResponse(
                            HttpVersion.HTTP_1_1,
                            HttpResponseStatus.OK,
                            answer(channel, request.content()))))));
  }

  private static void takeResponses(ChannelPipeline pipeline, LongConsumer onAnswer) {
    pipeline.addLast(
        new HttpObjectAggregator(8),
        on(FullHttpMessage.class, (_, response) -> onAnswer.accept(response.content().readLong())));
  }

  private static FullHttpMessage sized(FullHttpMessage message) {
    HttpUtil.setContentLength(message, message.content().readableBytes());
    return message;
  }
}
