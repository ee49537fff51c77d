package dev.heapsmith.spring;

import static java.util.Objects.requireNonNull;

import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.springframework.cache.interceptor.SimpleKey;
import org.springframework.util.ReflectionUtils;

/**
 * What a {@link Fingerprint} needs to know of a class.
 *
 * @param id a hash of its name, and of the names and types of the {@code fields}
 * @param fields its instance fields, apart from those that the JDK declares
 * @param isOpaque whether it has state in fields that the JDK declares, which cannot be read
 * @param ownerOfEquals the class that declares its {@code equals}
 * @param comparesAllFields whether its {@code equals} is known to ignore no field
 */
record ClassShape(
    HashCode id,
    List<Field> fields,
    boolean isOpaque,
    Class<?> ownerOfEquals,
    boolean comparesAllFields) {
  private static final ClassValue<ClassShape> SHAPES =
      new ClassValue<>() {
        @Override
        protected ClassShape computeValue(Class<?> type) {
          return describe(type);
        }
      };

  static ClassShape of(Class<?> type) {
    return SHAPES.get(type);
  }

  private static ClassShape describe(Class<?> type) {
    List<Field> fields = new ArrayList<>();
    ReflectionUtils.doWithFields(
        type, fields::add, field -> !Modifier.isStatic(field.getModifiers()));
    boolean isOpaque = fields.removeIf(field -> isOfJdk(field.getDeclaringClass()));
    fields.sort(Comparator.comparing(Field::getName));
    StringBuilder description = new StringBuilder(type.getName());
    for (Field field : fields) {
      field.setAccessible(true);
      description
          .append(';')
          .append(field.getName())
          .append(':')
          .append(field.getGenericType().getTypeName());
    }
    Method equals = requireNonNull(ReflectionUtils.findMethod(type, "equals", Object.class));
    // The compiler makes a record's equals final, and people hardly ever do.
    boolean isPlainRecord = type.isRecord() && Modifier.isFinal(equals.getModifiers());
    return new ClassShape(
        Hashing.sha256().hashUnencodedChars(description),
        List.copyOf(fields),
        isOpaque,
        equals.getDeclaringClass(),
        isPlainRecord || type == SimpleKey.class);
  }

  static boolean isOfJdk(Class<?> type) {
    ClassLoader loader = type.getClassLoader();
    return loader == null || loader == ClassLoader.getPlatformClassLoader();
  }
}
