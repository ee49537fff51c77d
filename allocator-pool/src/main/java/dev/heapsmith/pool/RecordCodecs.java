package dev.heapsmith.pool;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Suppliers;
import dev.heapsmith.core.Alignments;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.StructLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Derives a record's C layout, and joins its components' handles into one for the whole. */
final class RecordCodecs {
  /**
   * A component, at an offset in the outermost record. Its accessor is made once, if asked for.
   *
   * @param elements how often it recurs in an array, at a stride; 0 if it lies in none
   */
  record Member(long offset, Codec codec, Supplier<Accessor> accessor, int elements, long stride) {
    Member(long offset, Codec codec) {
      this(offset, codec, Suppliers.memoize(() -> Accessor.of(codec)), 0, 0);
    }

    Member movedBy(long bytes) {
      return new Member(offset + bytes, codec, accessor, elements, stride);
    }

    Member repeated(int count, long every) {
      return new Member(offset, codec, accessor, count, every);
    }

    Member element(int index) {
      if (elements == 0) {
        throw new IndexOutOfBoundsException(
            "this field is no array, so it has no element " + index);
      }
      return movedBy(Objects.checkIndex(index, elements) * stride).repeated(0, 0);
    }
  }

  /** A record's codec, and its components by path, such as {@code position.x}. */
  record Derived(Codec codec, Map<String, Member> members) {}

  private final MethodHandles.@Nullable Lookup lookup;
  private final Set<Class<?>> enclosing = new HashSet<>();

  RecordCodecs(MethodHandles.@Nullable Lookup lookup) {
    this.lookup = lookup;
  }

  Derived derive(Class<?> type, String path) {
    checkArgument(type.isRecord(), "%s is not a record", path);
    checkArgument(enclosing.add(type), "%s contains itself, so it has no size", path);
    Map<String, Member> members = new LinkedHashMap<>();
    List<MemoryLayout> layouts = new ArrayList<>();
    long size = 0;
    long alignment = 1;
    for (RecordComponent component : type.getRecordComponents()) {
      String name = component.getName();
      Derived part = derive(component, path + "." + name);
      MemoryLayout layout = part.codec().layout();
      long offset = pad(layouts, size, layout.byteAlignment());
      layouts.add(layout.withName(name));
      members.put(name, new Member(offset, part.codec()));
      part.members()
          .forEach(
              (inner, member) ->
                  members.put(
                      name + (inner.startsWith("[") ? "" : ".") + inner, member.movedBy(offset)));
      size = offset + layout.byteSize();
      alignment = Math.max(alignment, layout.byteAlignment());
    }
    pad(layouts, size, alignment);
    enclosing.remove(type);
    try {
      return new Derived(
          join(
              type, path, MemoryLayout.structLayout(layouts.toArray(MemoryLayout[]::new)), members),
          members);
    } catch (ReflectiveOperationException e) {
      throw new IllegalArgumentException(
          ("%s is out of reach: call Struct.of(type, MethodHandles.lookup()) from its module, or"
                  + " open %s to dev.heapsmith.pool")
              .formatted(path, type.getPackageName()),
          e);
    }
  }

  private Derived derive(RecordComponent component, String path) {
    Class<?> type = component.getType();
    Capacity capacity = capacityOf(component);
    if (type != String.class && !type.isArray()) {
      checkArgument(capacity == null, "%s has a @Capacity, but is no String or array", path);
      return deriveFixed(type, path);
    }
    int length = capacity == null ? 0 : capacity.value();
    String kind = type.isArray() ? "an array" : "a String";
    checkArgument(length > 0, "%s is %s, and needs a @Capacity above 0", path, kind);
    if (!type.isArray()) {
      return new Derived(LeafCodecs.string(length, path), Map.of());
    }
    Derived element = deriveFixed(type.getComponentType(), path + "[]");
    return new Derived(
        LeafCodecs.array(type, element.codec(), length, path), membersOfArray(element, length));
  }

  /** Leaves out the elements of an array inside an element, which one index could not choose. */
  private static Map<String, Member> membersOfArray(Derived element, int length) {
    long stride = element.codec().layout().byteSize();
    Map<String, Member> members = new LinkedHashMap<>();
    members.put("[]", new Member(0, element.codec()).repeated(length, stride));
    element
        .members()
        .forEach(
            (inner, member) -> {
              if (member.elements() == 0) {
                members.put("[]." + inner, member.repeated(length, stride));
              }
            });
    return members;
  }

  /** Kotlin puts an annotation on the component's field alone. */
  private static @Nullable Capacity capacityOf(RecordComponent component) {
    return Stream.of(component.getDeclaringRecord().getDeclaredFields())
        .filter(
            field ->
                field.getName().equals(component.getName())
                    && field.isAnnotationPresent(Capacity.class))
        .map(field -> field.getAnnotation(Capacity.class))
        .findFirst()
        .orElse(component.getAnnotation(Capacity.class));
  }

  private Derived deriveFixed(Class<?> type, String path) {
    if (type.isRecord()) {
      return derive(type, path);
    } else if (type == UUID.class) {
      return new Derived(LeafCodecs.uuid(path), Map.of());
    }
    checkArgument(
        type.isPrimitive() || type.isEnum(),
        "%s is a %s; a struct holds primitives, enums, UUIDs, records, arrays of those, and strings",
        path,
        type.getTypeName());
    return new Derived(
        type.isEnum() ? LeafCodecs.enumeration(type, path) : LeafCodecs.primitive(type), Map.of());
  }

  private static long pad(List<MemoryLayout> layouts, long size, long alignment) {
    long aligned = Alignments.up(size, alignment);
    if (aligned > size) {
      layouts.add(MemoryLayout.paddingLayout(aligned - size));
    }
    return aligned;
  }

  private Codec join(Class<?> type, String path, StructLayout layout, Map<String, Member> members)
      throws ReflectiveOperationException {
    RecordComponent[] components = type.getRecordComponents();
    MethodHandle check = LeafCodecs.notNull(path).asType(MethodType.methodType(void.class, type));
    MethodHandle write =
        MethodHandles.empty(
            MethodType.methodType(void.class, MemorySegment.class, long.class, type));
    Constructor<?> constructor =
        type.getDeclaredConstructor(
            Arrays.stream(components).map(RecordComponent::getType).toArray(Class<?>[]::new));
    // Takes the components and then (segment, offset); each step below supplies the last component.
    MethodHandle read =
        MethodHandles.dropArguments(
            access(constructor).unreflectConstructor(constructor),
            components.length,
            MemorySegment.class,
            long.class);
    for (int i = components.length - 1; i >= 0; i--) {
      Member member = requireNonNull(members.get(components[i].getName()));
      Method accessor = components[i].getAccessor();
      MethodHandle get = access(accessor).unreflect(accessor);
      Codec part = member.codec();
      check =
          MethodHandles.foldArguments(MethodHandles.filterArguments(part.check(), 0, get), check);
      write =
          MethodHandles.foldArguments(
              write, MethodHandles.filterArguments(at(member, part.write()), 2, get));
      read = MethodHandles.foldArguments(read, i, at(member, part.read()));
    }
    return new Codec(layout, check, write, read);
  }

  private MethodHandles.Lookup access(Executable member) throws IllegalAccessException {
    if (member.trySetAccessible()) {
      return MethodHandles.lookup();
    } else if (lookup == null) {
      throw new IllegalAccessException(member.toString());
    }
    return MethodHandles.privateLookupIn(member.getDeclaringClass(), lookup);
  }

  private static MethodHandle at(Member member, MethodHandle access)
      throws ReflectiveOperationException {
    MethodHandle sum =
        MethodHandles.lookup()
            .findStatic(
                Long.class, "sum", MethodType.methodType(long.class, long.class, long.class));
    return MethodHandles.filterArguments(
        access, 1, MethodHandles.insertArguments(sum, 1, member.offset()));
  }
}
