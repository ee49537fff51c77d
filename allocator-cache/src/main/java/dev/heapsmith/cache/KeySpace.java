package dev.heapsmith.cache;

import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import com.google.common.primitives.Bytes;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The keys of one view. A named view's are stored behind two words: a marker that all named views
 * share, and a hash of the name. Both depend on the cache's secret seed, so no unnamed key begins
 * with the marker, by chance or by choice.
 */
final class KeySpace {
  private final HashFunction secret;
  private final byte[] marker;

  /** Empty for the unnamed keys. */
  private final byte[] prefix;

  private KeySpace(HashFunction secret, @Nullable String name) {
    this.secret = secret;
    marker = secret.hashBytes(new byte[0]).asBytes();
    prefix =
        name == null
            ? new byte[0]
            : Bytes.concat(marker, secret.hashBytes(Codec.STRING.encode(name)).asBytes());
  }

  static KeySpace unnamed(long seed) {
    return new KeySpace(Hashing.sipHash24(seed, 0), null);
  }

  KeySpace named(String name) {
    return new KeySpace(secret, name);
  }

  byte[] toStored(byte[] key) {
    return prefix.length == 0 ? key : Bytes.concat(prefix, key);
  }

  boolean has(byte[] stored) {
    return prefix.length == 0 ? !startsWith(stored, marker) : startsWith(stored, prefix);
  }

  /** Returns a stored key of any view as its user knows it. */
  byte[] withoutName(byte[] stored) {
    return startsWith(stored, marker)
        ? Arrays.copyOfRange(stored, 2 * Long.BYTES, stored.length)
        : stored;
  }

  private static boolean startsWith(byte[] bytes, byte[] start) {
    return bytes.length >= start.length
        && Arrays.equals(bytes, 0, start.length, start, 0, start.length);
  }
}
