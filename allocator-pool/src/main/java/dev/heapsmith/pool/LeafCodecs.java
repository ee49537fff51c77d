package dev.heapsmith.pool;

import static com.google.common.base.Preconditions.checkArgument;
import static java.lang.foreign.ValueLayout.JAVA_BOOLEAN;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_CHAR;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The codecs of all but records. {@code path} names the component in errors. */
final class LeafCodecs {
  private static final Map<Class<?>, ValueLayout> PRIMITIVES =
      Stream.of(
              JAVA_BOOLEAN,
              JAVA_BYTE,
              JAVA_CHAR,
              JAVA_SHORT,
              JAVA_INT,
              JAVA_LONG,
              JAVA_FLOAT,
              JAVA_DOUBLE)
          .collect(Collectors.toUnmodifiableMap(ValueLayout::carrier, layout -> layout));

  private static final ValueLayout.OfLong UUID_HALF =
      JAVA_LONG_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);

  private LeafCodecs() {}

  static Codec uuid(String path) {
    return new Codec(
            MemoryLayout.sequenceLayout(2 * Long.BYTES, JAVA_BYTE),
            notNull(path),
            bound("writeUuid"),
            bound("readUuid"))
        .as(UUID.class);
  }

  static Codec array(Class<?> type, Codec element, int length, String path) {
    Accessor accessor = Accessor.of(element);
    long stride = element.layout().byteSize();
    return new Codec(
            MemoryLayout.sequenceLayout(length, element.layout()),
            bound("checkArray", path, accessor, length),
            bound("writeArray", accessor, stride),
            bound("readArray", accessor, stride, type.getComponentType(), length))
        .as(type);
  }

  static Codec primitive(Class<?> type) {
    ValueLayout layout = requireNonNull(PRIMITIVES.get(type));
    VarHandle access = layout.withByteAlignment(1).varHandle();
    return new Codec(
        layout,
        MethodHandles.empty(MethodType.methodType(void.class, type)),
        access.toMethodHandle(VarHandle.AccessMode.SET),
        access.toMethodHandle(VarHandle.AccessMode.GET));
  }

  static Codec enumeration(Class<?> type, String path) {
    return new Codec(
            JAVA_INT,
            notNull(path),
            bound("writeEnum"),
            bound("readEnum", path, type.getEnumConstants()))
        .as(type);
  }

  static Codec string(int capacity, String path) {
    return new Codec(
        MemoryLayout.sequenceLayout(capacity, JAVA_BYTE),
        bound("checkString", path, capacity),
        bound("writeString", capacity),
        bound("readString", capacity));
  }

  static MethodHandle notNull(String path) {
    return bound("checkNotNull", path);
  }

  /** Returns one of the methods below, with its first arguments given. */
  private static MethodHandle bound(String name, Object... arguments) {
    Method method =
        Arrays.stream(LeafCodecs.class.getDeclaredMethods())
            .filter(candidate -> candidate.getName().equals(name))
            .findFirst()
            .orElseThrow();
    try {
      return MethodHandles.insertArguments(MethodHandles.lookup().unreflect(method), 0, arguments);
    } catch (IllegalAccessException e) {
      throw new LinkageError(name, e);
    }
  }

  static void checkNotNull(String path, @Nullable Object value) {
    checkArgument(value != null, "%s is null, which memory cannot hold", path);
  }

  @SuppressWarnings("EnumOrdinal") // As C numbers them.
  static void writeEnum(MemorySegment segment, long offset, Enum<?> value) {
    segment.set(JAVA_INT_UNALIGNED, offset, value.ordinal());
  }

  static Object readEnum(String path, Object[] constants, MemorySegment segment, long offset) {
    int ordinal = segment.get(JAVA_INT_UNALIGNED, offset);
    checkArgument(
        ordinal >= 0 && ordinal < constants.length,
        "%s holds %s, which is none of its constants",
        path,
        ordinal);
    return constants[ordinal];
  }

  static void writeUuid(MemorySegment segment, long offset, UUID value) {
    segment.set(UUID_HALF, offset, value.getMostSignificantBits());
    segment.set(UUID_HALF, offset + Long.BYTES, value.getLeastSignificantBits());
  }

  static UUID readUuid(MemorySegment segment, long offset) {
    return new UUID(segment.get(UUID_HALF, offset), segment.get(UUID_HALF, offset + Long.BYTES));
  }

  static void checkArray(String path, Accessor element, int length, Object array) {
    checkNotNull(path, array);
    checkArgument(
        Array.getLength(array) == length,
        "%s has %s elements, and its capacity is %s",
        path,
        Array.getLength(array),
        length);
    for (int i = 0; array instanceof Object[] objects && i < length; i++) {
      element.check(objects[i]);
    }
  }

  static void writeArray(
      Accessor element, long stride, MemorySegment segment, long offset, Object array) {
    ValueLayout layout = bulkLayoutOf(array);
    if (layout != null) {
      MemorySegment.copy(array, 0, segment, layout, offset, Array.getLength(array));
    }
    for (int i = 0; layout == null && i < Array.getLength(array); i++) {
      element.write(segment, offset + i * stride, Array.get(array, i));
    }
  }

  static Object readArray(
      Accessor element,
      long stride,
      Class<?> elementType,
      int length,
      MemorySegment segment,
      long offset) {
    Object array = Array.newInstance(elementType, length);
    ValueLayout layout = bulkLayoutOf(array);
    if (layout != null) {
      MemorySegment.copy(segment, layout, offset, array, 0, length);
    }
    for (int i = 0; layout == null && i < length; i++) {
      Array.set(array, i, element.read(segment, offset + i * stride));
    }
    return array;
  }

  /** Returns the layout of the elements, if the JDK can copy them all at once. */
  private static @Nullable ValueLayout bulkLayoutOf(Object array) {
    ValueLayout layout =
        array instanceof boolean[] ? null : PRIMITIVES.get(array.getClass().getComponentType());
    return layout == null ? null : layout.withByteAlignment(1);
  }

  static void checkString(String path, int capacity, String text) {
    checkNotNull(path, text);
    long bytes = 0;
    for (int i = 0; i < text.length(); ) {
      int codePoint = text.codePointAt(i);
      checkArgument(
          codePoint != 0
              && (codePoint < Character.MIN_SURROGATE || codePoint > Character.MAX_SURROGATE),
          "%s has a zero or half a surrogate pair at index %s, which a C string cannot hold",
          path,
          i);
      bytes += utf8Length(codePoint);
      i += Character.charCount(codePoint);
    }
    if (bytes >= capacity) {
      throw new IllegalArgumentException(
          "%s needs %s bytes with its closing zero, and its capacity is %s"
              .formatted(path, bytes + 1, capacity));
    }
  }

  // By hand, because the JDK's encoders make an array for any text that is not ASCII.
  static void writeString(int capacity, MemorySegment segment, long offset, String text) {
    long at = offset;
    for (int i = 0; i < text.length(); ) {
      int codePoint = text.codePointAt(i);
      int trailing = utf8Length(codePoint) - 1;
      int lead = trailing == 0 ? 0 : 0xFF80 >> trailing;
      segment.set(JAVA_BYTE, at++, (byte) (lead | (codePoint >> (6 * trailing))));
      while (trailing-- > 0) {
        segment.set(JAVA_BYTE, at++, (byte) (0x80 | ((codePoint >> (6 * trailing)) & 0x3F)));
      }
      i += Character.charCount(codePoint);
    }
    while (at < offset + capacity) {
      segment.set(JAVA_BYTE, at++, (byte) 0);
    }
  }

  private static int utf8Length(int codePoint) {
    return codePoint < 0x80 ? 1 : codePoint < 0x800 ? 2 : codePoint < 0x10000 ? 3 : 4;
  }

  // Native code may fill the array to its end, with no zero.
  static String readString(int capacity, MemorySegment segment, long offset) {
    int length = 0;
    while (length < capacity && segment.get(JAVA_BYTE, offset + length) != 0) {
      length++;
    }
    return new String(segment.asSlice(offset, length).toArray(JAVA_BYTE), UTF_8);
  }
}
