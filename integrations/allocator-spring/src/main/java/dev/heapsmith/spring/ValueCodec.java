package dev.heapsmith.spring;

import java.lang.reflect.Type;

/**
 * Turns cached values into bytes and back. A bean of this type replaces the default, which uses
 * Jackson. Any thread may call it, and it never sees null.
 *
 * <p>The type is one that a cached method declares, without its {@code Optional}, future or
 * publisher; or else the value's own. It never comes from the stored bytes.
 */
public interface ValueCodec {
  /** Returns a value's bytes. If this throws, the value is not cached as that type. */
  byte[] encode(Object value, Type type);

  /** Returns the value of some bytes. If this throws, the entry counts as absent. */
  Object decode(byte[] bytes, Type type);

  /**
   * Tells whether this codec vouches for its results, also after a class has changed. By default it
   * does not, and each decoded value is compared with the original, field by field.
   */
  default boolean isExact() {
    return false;
  }
}
