package dev.heapsmith.cache;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Utf8;
import com.google.common.primitives.Longs;
import java.util.function.Function;

/** Turns values into bytes and back. Keys are equal if their bytes are. */
public interface Codec<T> {
  /** UTF-8. It refuses a lone surrogate, which would give two strings the same bytes. */
  Codec<String> STRING = of(Codec::encodeString, bytes -> new String(bytes, UTF_8));

  /** Eight bytes, the highest first. */
  Codec<Long> LONG = of(Longs::toByteArray, Codec::decodeLong);

  /** The bytes themselves. */
  Codec<byte[]> BYTES = of(Function.identity(), Function.identity());

  /** Returns a value's bytes. */
  byte[] encode(T value);

  /** Returns the value of some bytes, which it may keep. */
  T decode(byte[] bytes);

  /** Returns a codec of two functions. */
  static <T> Codec<T> of(
      Function<? super T, byte[]> encoder, Function<byte[], ? extends T> decoder) {
    return new Codec<>() {
      @Override
      public byte[] encode(T value) {
        return encoder.apply(value);
      }

      @Override
      public T decode(byte[] bytes) {
        return decoder.apply(bytes);
      }
    };
  }

  private static byte[] encodeString(String text) {
    int _ = Utf8.encodedLength(text);
    return text.getBytes(UTF_8);
  }

  private static Long decodeLong(byte[] bytes) {
    checkArgument(bytes.length == Long.BYTES, "%s bytes are no long", bytes.length);
    return Longs.fromByteArray(bytes);
  }
}
