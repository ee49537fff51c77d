package dev.heapsmith.netty;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.handles.Handles;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.nio.ReadOnlyBufferException;
import java.util.List;
import org.junit.jupiter.api.Test;

class PinBuffersTest {
  @Test
  void theBufferShowsThePinnedBytesUntilItsLastRelease() {
    try (Handles handles = Handles.create(HeapConfig.builder("pins").build())) {
      long handle = handles.malloc(5);
      handles.write(handle, 0, "hello".getBytes(UTF_8));
      ByteBuf buffer = PinBuffers.wrap(handles.pin(handle), ByteBufAllocator.DEFAULT);
      handles.free(handle);
      ByteBuf slice = buffer.retainedSlice(1, 3);
      assertThat(buffer.toString(UTF_8)).isEqualTo("hello");
      assertThatThrownBy(() -> buffer.setByte(0, 1)).isInstanceOf(ReadOnlyBufferException.class);
      buffer.release();
      assertThat(slice.toString(UTF_8)).isEqualTo("ell");
      assertThat(handles.openPins()).isOne();
      slice.release();
      assertThat(List.of(handles.openPins(), handles.stats().liveBlocks())).containsOnly(0L);
    }
  }
}
