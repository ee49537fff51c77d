package dev.heapsmith.spring;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNullElseGet;

import com.google.common.base.Defaults;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.SequencedSet;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanUtils;
import org.springframework.objenesis.SpringObjenesis;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Finds the fields that a key's {@code equals} uses, by clearing each in a copy. If the others were
 * hashed too, an eviction by an equal key, such as an entity after an update, would miss the entry.
 */
final class KeyFields {
  private static final SpringObjenesis INSTANTIATOR = new SpringObjenesis();

  private KeyFields() {}

  /** Returns the fields' values, with null or zero for each that {@code equals} ignores. */
  static @Nullable Object[] comparedByEquals(Object key, List<Field> fields) {
    @Nullable Object[] values = valuesOf(key, fields);
    checkArgument(
        equalsCopy(key, fields, values),
        "a copy of a %s is not equal to it",
        key.getClass().getName());
    for (int i = 0; i < values.length; i++) {
      Object value = values[i];
      values[i] = Defaults.defaultValue(fields.get(i).getType());
      if (!equalsCopy(key, fields, values)) {
        values[i] = value;
      }
    }
    return values;
  }

  /** If no copy can be made with the elements, every field counts. */
  static @Nullable Object[] ofCollection(Object key, List<Field> fields) {
    @Nullable Object[] all = valuesOf(key, fields);
    return equalsCopy(key, fields, all) ? comparedByEquals(key, fields) : all;
  }

  private static @Nullable Object[] valuesOf(Object key, List<Field> fields) {
    return fields.stream().map(field -> ReflectionUtils.getField(field, key)).toArray();
  }

  private static boolean equalsCopy(Object key, List<Field> fields, @Nullable Object[] values) {
    try {
      return key.equals(copyOf(key, fields, values));
    } catch (RuntimeException needsTheClearedField) {
      return false;
    }
  }

  private static Object copyOf(Object key, List<Field> fields, @Nullable Object[] values) {
    Class<?> type = key.getClass();
    if (type.isRecord()) {
      // Reflection cannot set a record's fields.
      List<String> names = fields.stream().map(Field::getName).toList();
      return BeanUtils.instantiateClass(
          BeanUtils.getResolvableConstructor(type),
          Arrays.stream(type.getRecordComponents())
              .map(component -> values[names.indexOf(component.getName())])
              .toArray());
    }
    Object copy = requireNonNullElseGet(cloneOf(key), () -> INSTANTIATOR.newInstance(type));
    for (int i = 0; i < values.length; i++) {
      ReflectionUtils.setField(fields.get(i), copy, values[i]);
    }
    return copy;
  }

  /** The fields of a superclass from the JDK cannot be set, but its {@code clone} copies them. */
  private static @Nullable Object cloneOf(Object key) {
    Method clone = ClassUtils.getMethodIfAvailable(key.getClass(), "clone");
    return clone != null && ClassShape.isOfJdk(clone.getDeclaringClass())
        ? ReflectionUtils.invokeMethod(clone, key)
        : null;
  }

  /** Tells whether a set or a map is known to equal a copy of itself in another order. */
  static boolean ignoresOrder(Object key) {
    return switch (cloneOf(key)) {
      case LinkedHashSet<?> set -> set.isEmpty() || key.equals(rotated(set));
      case LinkedHashMap<?, ?> map -> map.isEmpty() || key.equals(rotated(map));
      case null, default -> false;
    };
  }

  private static <E> Object rotated(SequencedSet<E> set) {
    set.addLast(set.getFirst());
    return set;
  }

  private static <K, V> Object rotated(SequencedMap<K, V> map) {
    Map.Entry<K, V> first = map.firstEntry();
    map.putLast(first.getKey(), first.getValue());
    return map;
  }
}
