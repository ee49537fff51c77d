package dev.heapsmith.pool;

import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link Codec}. Each codec gets a class of its own, in which its handles are constants,
 * because the JIT compiler inlines no others.
 */
abstract class Accessor {
  /** Throws if {@link #write} would not store all of a value. */
  abstract void check(@Nullable Object value);

  abstract void write(MemorySegment segment, long offset, Object value);

  abstract Object read(MemorySegment segment, long offset);

  static Accessor of(Codec codec) {
    // Named by its class, or a tool that minimises a jar would take it for unused.
    try (InputStream template =
        Accessor.class.getResourceAsStream(AccessorTemplate.class.getSimpleName() + ".class")) {
      return MethodHandles.lookup()
          .defineHiddenClassWithClassData(template.readAllBytes(), codec.as(Object.class), true)
          .lookupClass()
          .asSubclass(Accessor.class)
          .getDeclaredConstructor()
          .newInstance();
    } catch (IOException | ReflectiveOperationException e) {
      throw new LinkageError("cannot copy AccessorTemplate", e);
    }
  }
}
