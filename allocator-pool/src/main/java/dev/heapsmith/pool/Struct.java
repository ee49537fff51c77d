package dev.heapsmith.pool;

import static com.google.common.base.Preconditions.checkArgument;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.StructLayout;
import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A Java record laid out as a C compiler would lay out the same struct.
 *
 * {@snippet :
 * record Quote(@Capacity(8) String symbol, double price) {}
 * Struct<Quote> struct = Struct.of(Quote.class);
 * struct.place(segment, 0, new Quote("ACME", 1.5));
 * Quote quote = struct.read(segment, 0);
 * }
 *
 * <p>A component is a primitive, an enum (an {@code int} ordinal), a {@link UUID} (16 bytes, in the
 * order in which it is written), another such record, or a string or an array of any of these but
 * strings, with a {@link Capacity}. Every error is an {@link IllegalArgumentException} that names
 * it.
 *
 * @param <T> the record
 */
public final class Struct<T extends Record> {
  final Class<T> type;
  final Accessor accessor;
  private final StructLayout layout;
  private final Map<String, RecordCodecs.Member> members;

  private Struct(Class<T> type, MethodHandles.@Nullable Lookup lookup) {
    RecordCodecs.Derived derived = new RecordCodecs(lookup).derive(type, type.getSimpleName());
    this.type = type;
    this.layout = (StructLayout) derived.codec().layout();
    this.accessor = Accessor.of(derived.codec());
    this.members = derived.members();
  }

  /** Lays out a record. In a module it must be public in an exported package, or in an open one. */
  public static <T extends Record> Struct<T> of(Class<T> type) {
    return new Struct<>(type, null);
  }

  /** Lays out any record of the module that {@code MethodHandles.lookup()} was called in. */
  public static <T extends Record> Struct<T> of(Class<T> type, MethodHandles.Lookup lookup) {
    return new Struct<>(type, lookup);
  }

  /** Returns the layout, whose members have the components' names. */
  public StructLayout layout() {
    return layout;
  }

  /** Returns the size, padding included. */
  public long byteSize() {
    return layout.byteSize();
  }

  /** Constructs a value at any offset of any segment. If it throws, it has written nothing. */
  public void place(MemorySegment segment, long offset, T value) {
    Objects.checkFromIndexSize(offset, byteSize(), segment.byteSize());
    accessor.check(value);
    accessor.write(segment, offset, value);
  }

  /** Reads back what {@link #place} wrote. */
  public T read(MemorySegment segment, long offset) {
    Objects.checkFromIndexSize(offset, byteSize(), segment.byteSize());
    return type.cast(accessor.read(segment, offset));
  }

  RecordCodecs.Member member(String path, Class<?> expected) {
    RecordCodecs.Member member = members.get(path);
    checkArgument(
        member != null,
        "%s has no component %s; it has %s",
        type.getSimpleName(),
        path,
        members.keySet());
    checkArgument(
        member.codec().type() == expected,
        "%s.%s is a %s, not a %s",
        type.getSimpleName(),
        path,
        member.codec().type().getSimpleName(),
        expected.getSimpleName());
    return member;
  }
}
