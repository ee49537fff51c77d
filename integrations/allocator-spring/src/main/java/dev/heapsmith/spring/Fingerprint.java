package dev.heapsmith.spring;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.hash.HashCode;
import com.google.common.hash.HashFunction;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import java.io.Serializable;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Currency;
import java.util.Date;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.SequencedMap;
import java.util.SequencedSet;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ObjectUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.SerializationUtils;

/**
 * Hashes an object by its classes and contents, alike in every run of the JVM. Each part is written
 * with its type and length, so different objects give the hash function different input.
 */
enum Fingerprint {
  /** Stands for a key, so it follows {@code equals}, and nobody can find two that collide. */
  KEY(Hashing.sha256()),
  /** Shows whether a decoded value is all that the original was. */
  VALUE(Hashing.murmur3_128());

  private static final int MAX_DEPTH = 200;
  private static final int NANOS_PER_MILLI = 1_000_000;

  /** Collections whose fields hold nothing but their elements. */
  private static final Pattern PLAIN_COLLECTION =
      Pattern.compile("(com\\.google\\.common|org\\.hibernate|kotlin)\\.");

  /** A collection counts by its kind, as in {@code equals}, whatever class implements that. */
  private enum Kind {
    NULL,
    LIST,
    SET,
    MAP,
    ENTRY,
    OBJECT,
    FIELDS_OF_COLLECTION
  }

  private final HashFunction function;

  Fingerprint(HashFunction function) {
    this.function = function;
  }

  /** Returns the hash, or throws {@link IllegalArgumentException} at a part that it cannot read. */
  HashCode of(Object object) {
    return hash(object, 0);
  }

  private HashCode hash(@Nullable Object object, int depth) {
    Hasher out = function.newHasher();
    write(object, out, depth);
    return out.hash();
  }

  private void write(@Nullable Object object, Hasher out, int depth) {
    Kind kind = kindOf(object);
    out.putInt(kind.name().hashCode());
    if (object == null) {
      return;
    }
    checkArgument(depth < MAX_DEPTH, "%s is part of a cycle, or lies too deep", object.getClass());
    switch (object) {
      case Set<?> set -> writeUnordered(set, out, depth + 1);
      case Map<?, ?> map -> writeUnordered(map.entrySet(), out, depth + 1);
      case Collection<?> list -> writeAll(list.toArray(), out, depth + 1);
      case Map.Entry<?, ?> entry ->
          writeAll(new Object[] {entry.getKey(), entry.getValue()}, out, depth + 1);
      default -> writeSingle(object, out, depth + 1);
    }
    if (object instanceof Collection || object instanceof Map) {
      if (this == VALUE) {
        writeCollectionState(object, out, depth + 1);
      } else {
        writeComparedFields(object, out, depth + 1);
      }
    }
  }

  /**
   * Writes the class and the fields of a collection that is more than its elements: a queue, or a
   * subclass whose {@code equals} compares a field of its own.
   */
  private void writeComparedFields(Object collection, Hasher out, int depth) {
    ClassShape shape = ClassShape.of(collection.getClass());
    boolean hasEquals = shape.ownerOfEquals() != Object.class;
    if (hasEquals && (ClassShape.isOfJdk(shape.ownerOfEquals()) || equalsItsElements(collection))) {
      return;
    }
    out.putInt(Kind.FIELDS_OF_COLLECTION.name().hashCode()).putBytes(shape.id().asBytes());
    if (!hasEquals) {
      writeCollectionState(collection, out, depth);
    } else {
      writeAll(KeyFields.ofCollection(collection, shape.fields()), out, depth);
      if (collection instanceof SequencedMap<?, ?> map && !KeyFields.ignoresOrder(map)) {
        writeAll(map.keySet().toArray(), out, depth);
      } else if (collection instanceof SequencedSet<?> set && !KeyFields.ignoresOrder(set)) {
        writeAll(set.toArray(), out, depth);
      }
    }
  }

  private static boolean equalsItsElements(Object collection) {
    return switch (collection) {
      case List<?> list -> list.equals(Collections.unmodifiableList(list));
      case Set<?> set -> set.equals(Collections.unmodifiableSet(set));
      case Map<?, ?> map -> map.equals(new LinkedHashMap<>(map));
      default -> false;
    };
  }

  private static Kind kindOf(@Nullable Object object) {
    return switch (object) {
      case null -> Kind.NULL;
      case Set<?> _ -> Kind.SET;
      case Map<?, ?> _ -> Kind.MAP;
      case Collection<?> _ -> Kind.LIST;
      case Map.Entry<?, ?> _ -> Kind.ENTRY;
      default -> Kind.OBJECT;
    };
  }

  private void writeAll(@Nullable Object[] elements, Hasher out, int depth) {
    out.putInt(elements.length);
    for (Object element : elements) {
      write(element, out, depth);
    }
  }

  private void writeUnordered(Set<?> elements, Hasher out, int depth) {
    out.putInt(elements.size());
    elements.stream()
        .map(element -> hash(element, depth).asBytes())
        .sorted(Arrays::compare)
        .forEachOrdered(out::putBytes);
  }

  /** Writes what a collection has beside its elements, which a codec is likely to drop. */
  private void writeCollectionState(Object collection, Hasher out, int depth) {
    out.putBoolean(
        (collection instanceof SortedSet<?> set && set.comparator() != null)
            || (collection instanceof SortedMap<?, ?> map && map.comparator() != null));
    List<Field> fields = ClassShape.of(collection.getClass()).fields();
    if (!fields.isEmpty()
        && !PLAIN_COLLECTION.matcher(collection.getClass().getName()).lookingAt()) {
      writeFields(collection, fields, out, depth);
    }
  }

  @SuppressWarnings("JavaUtilDate")
  private void writeSingle(Object object, Hasher out, int depth) {
    Class<?> type =
        switch (object) {
          case Enum<?> constant -> constant.getDeclaringClass();
          // A key from JDBC is of a subclass, and equals the plain date that later evicts it.
          case Date _ when this == KEY && ClassShape.isOfJdk(object.getClass()) -> Date.class;
          default -> object.getClass();
        };
    ClassShape shape = ClassShape.of(type);
    out.putBytes(shape.id().asBytes());
    switch (object) {
      case String text -> out.putInt(text.length()).putUnencodedChars(text);
      case Long _, Integer _, Short _, Byte _ -> out.putLong(((Number) object).longValue());
      case Double _, Float _ ->
          out.putLong(Double.doubleToLongBits(((Number) object).doubleValue()));
      case Boolean flag -> out.putBoolean(flag);
      case Character letter -> out.putChar(letter);
      case byte[] bytes -> out.putInt(bytes.length).putBytes(bytes);
      case Enum<?> constant -> write(constant.name(), out, depth);
      case Class<?> named -> write(named.getName(), out, depth);
      case Method method -> write(method.toGenericString(), out, depth);
      case Optional<?> optional -> write(optional.orElse(null), out, depth);
      case Currency _, Charset _, Path _, OptionalInt _, OptionalLong _, OptionalDouble _ ->
          write(object.toString(), out, depth);
      case Date date when ClassShape.isOfJdk(type) ->
          out.putLong(date.getTime())
              .putInt(date instanceof Timestamp exact ? exact.getNanos() % NANOS_PER_MILLI : 0);
      // Serialization would do for these too, but is far slower.
      case UUID id ->
          out.putLong(id.getMostSignificantBits()).putLong(id.getLeastSignificantBits());
      case BigDecimal number ->
          write(number.unscaledValue().toByteArray(), out.putInt(number.scale()), depth);
      case Instant time -> out.putLong(time.getEpochSecond()).putInt(time.getNano());
      case LocalDate date -> out.putLong(date.toEpochDay());
      case LocalDateTime time ->
          out.putLong(time.toLocalDate().toEpochDay()).putLong(time.toLocalTime().toNanoOfDay());
      case Object array when type.isArray() ->
          writeAll(ObjectUtils.toObjectArray(array), out, depth);
      default -> writeState(object, shape, out, depth);
    }
  }

  private void writeState(Object object, ClassShape shape, Hasher out, int depth) {
    checkArgument(
        this == VALUE || shape.ownerOfEquals() != Object.class,
        "%s does not override equals",
        object.getClass());
    if (shape.isOpaque()) {
      checkArgument(
          object instanceof Serializable, "the state of %s cannot be read", object.getClass());
      // These bytes are only hashed, and never read back.
      write(SerializationUtils.serialize(object), out, depth);
    } else if (this == VALUE || shape.comparesAllFields()) {
      writeFields(object, shape.fields(), out, depth);
    } else {
      writeAll(KeyFields.comparedByEquals(object, shape.fields()), out, depth);
    }
  }

  private void writeFields(Object object, List<Field> fields, Hasher out, int depth) {
    for (Field field : fields) {
      if (!Modifier.isTransient(field.getModifiers())) {
        write(ReflectionUtils.getField(field, object), out, depth);
      }
    }
  }
}
