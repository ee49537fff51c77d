package dev.heapsmith.spring;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import java.lang.reflect.Modifier;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.cfg.MapperConfig;
import tools.jackson.databind.introspect.Annotated;
import tools.jackson.databind.introspect.AnnotatedClass;
import tools.jackson.databind.introspect.NopAnnotationIntrospector;
import tools.jackson.databind.module.SimpleModule;

/**
 * Has Jackson note which class stands for a sealed type, unless the type's own annotations do. The
 * stored name only chooses among the classes that the type permits.
 */
@SuppressWarnings("serial") // It is never serialised.
final class SealedTypes extends SimpleModule {
  private static final JsonTypeInfo.Value BY_NAME =
      JsonTypeInfo.Value.construct(
          JsonTypeInfo.Id.SIMPLE_NAME, JsonTypeInfo.As.WRAPPER_ARRAY, null, null, false, null);

  @Override
  public void setupModule(SetupContext context) {
    context.appendAnnotationIntrospector(
        new NopAnnotationIntrospector() {
          @Override
          public JsonTypeInfo.@Nullable Value findPolymorphicTypeInfo(
              MapperConfig<?> config, Annotated part) {
            return part instanceof AnnotatedClass && needsName(part.getRawType()) ? BY_NAME : null;
          }
        });
  }

  /** Jackson has formats of its own for enums, and for the JDK's types such as {@code ZoneId}. */
  private static boolean needsName(Class<?> type) {
    return type.isSealed()
        && Modifier.isAbstract(type.getModifiers())
        && !type.isEnum()
        && !ClassShape.isOfJdk(type);
  }
}
