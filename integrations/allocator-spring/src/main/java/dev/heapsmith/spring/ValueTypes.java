package dev.heapsmith.spring;

import com.google.common.hash.Hashing;
import com.google.common.primitives.Primitives;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.spring.CachedMethods.Declaration;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;

/**
 * The types that one cache's values are read as. An entry holds a number for its type, which can
 * only choose among those that the running application has declared, stored or asked for.
 */
final class ValueTypes {
  /** The type of a cached null. */
  static final Type NULL = Void.class;

  private static final int MAX_NESTING = 8;

  private final List<Class<?>> rawDeclared;
  private final List<Type> declared;
  private final String salt;
  private final Map<Type, Long> ids = new ConcurrentHashMap<>();
  private final Map<Long, Type> types = new ConcurrentHashMap<>();

  /**
   * The numbers depend on the cache's lifetime and on the methods that read it. So after a
   * deployment no entry outlives a shorter lifetime, or reaches a method whose type has changed.
   */
  ValueTypes(List<Declaration> methods, String lifetime) {
    declared = methods.stream().map(Declaration::type).distinct().toList();
    rawDeclared = declared.stream().<Class<?>>map(ValueTypes::rawClassOf).toList();
    salt =
        methods.stream()
            .filter(method -> method.operation() instanceof CacheableOperation)
            .map(method -> method.method() + ":" + method.type().getTypeName())
            .distinct()
            .sorted()
            .collect(Collectors.joining(";", lifetime + ";", ";"));
    declared.forEach(this::admit);
    rawDeclared.forEach(this::admitPermittedSubclasses);
    Primitives.allWrapperTypes().forEach(this::admit);
    List.of(NULL, String.class, byte[].class).forEach(this::admit);
  }

  private void admitPermittedSubclasses(Class<?> type) {
    if (type.isSealed()) {
      for (Class<?> subclass : type.getPermittedSubclasses()) {
        admit(subclass);
        admitPermittedSubclasses(subclass);
      }
    }
  }

  /** Lets entries be read as a type, and returns its number. */
  @CanIgnoreReturnValue
  long admit(Type type) {
    return ids.computeIfAbsent(
        type,
        _ -> {
          long id = Hashing.sha256().hashUnencodedChars(salt + type.getTypeName()).asLong();
          types.put(id, type);
          return id;
        });
  }

  void admitAllOf(ValueTypes earlier) {
    earlier.ids.keySet().forEach(this::admit);
  }

  @Nullable Type byId(long id) {
    return types.get(id);
  }

  /** Returns the types to try for a value: the declared ones, narrowest first, and then its own. */
  List<Type> candidatesFor(Object value) {
    return Stream.concat(
            declared.stream()
                .filter(type -> rawClassOf(type).isInstance(value))
                .sorted(Comparator.comparingLong(this::declaredSupertypes).reversed()),
            Stream.of(typeOf(value, 0).getType()))
        .distinct()
        .toList();
  }

  private long declaredSupertypes(Type type) {
    return rawDeclared.stream().filter(raw -> raw.isAssignableFrom(rawClassOf(type))).count();
  }

  private static Class<?> rawClassOf(Type type) {
    return Primitives.wrap(ResolvableType.forType(type).toClass());
  }

  /** Guesses a container's type arguments from its first element. */
  private static ResolvableType typeOf(@Nullable Object value, int depth) {
    return switch (depth > MAX_NESTING ? null : value) {
      case null -> ResolvableType.forClass(Object.class);
      case Set<?> set -> container(set, Set.class, typeOfFirst(set, depth));
      case Collection<?> list -> container(list, List.class, typeOfFirst(list, depth));
      case Map<?, ?> map ->
          container(
              map, Map.class, typeOfFirst(map.keySet(), depth), typeOfFirst(map.values(), depth));
      case Optional<?> optional ->
          container(optional, Optional.class, typeOf(optional.orElse(null), depth + 1));
      case Enum<?> constant -> ResolvableType.forClass(constant.getDeclaringClass());
      case Object other -> ResolvableType.forClass(other.getClass());
    };
  }

  private static ResolvableType typeOfFirst(Collection<?> elements, int depth) {
    return typeOf(elements.stream().filter(Objects::nonNull).findFirst().orElse(null), depth + 1);
  }

  /** Keeps a class that the application could cast to, such as {@code TreeMap}. */
  private static ResolvableType container(
      Object value, Class<?> kind, ResolvableType... arguments) {
    Class<?> own = value.getClass();
    if (!Modifier.isPublic(own.getModifiers()) || !ClassUtils.hasConstructor(own)) {
      return ResolvableType.forClassWithGenerics(kind, arguments);
    }
    return own.getTypeParameters().length == arguments.length
        ? ResolvableType.forClassWithGenerics(own, arguments)
        : ResolvableType.forClass(own);
  }
}
