package dev.heapsmith.pool;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Gives a {@code String} component of a {@link Struct} its room: a C {@code char} array that holds
 * the text in UTF-8 and a zero after it. Or gives an array component its length.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.RECORD_COMPONENT, ElementType.FIELD})
public @interface Capacity {
  /** The elements of the array. A text may have one byte less. */
  int value();
}
