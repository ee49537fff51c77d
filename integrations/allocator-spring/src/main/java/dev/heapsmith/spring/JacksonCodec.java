package dev.heapsmith.spring;

import java.lang.reflect.Type;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.ObjectReader;
import tools.jackson.databind.SerializationFeature;
import tools.jackson.databind.cfg.DateTimeFeature;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.jsontype.BasicPolymorphicTypeValidator;
import tools.jackson.databind.module.SimpleModule;

/** Writes JSON with a copy of the application's mapper. */
final class JacksonCodec implements ValueCodec {
  private final JsonMapper mapper;

  /** Kept, so that a hit need not resolve a generic type again. */
  private final Map<Type, ObjectReader> readers = new ConcurrentHashMap<>();

  JacksonCodec(JsonMapper applications) {
    mapper =
        applications
            .rebuild()
            // A validator with no rules refuses every class that the bytes name.
            .deactivateDefaultTyping()
            .polymorphicTypeValidator(BasicPolymorphicTypeValidator.builder().build())
            // A getter that derives its value is written, and has nowhere to be read to.
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            // The rest keeps what JSON would lose: zones, and the order of sets and maps.
            .disable(DateTimeFeature.ADJUST_DATES_TO_CONTEXT_TIME_ZONE)
            .enable(DateTimeFeature.WRITE_DATES_WITH_ZONE_ID)
            .disable(DateTimeFeature.WRITE_DATES_WITH_CONTEXT_TIME_ZONE)
            .disable(
                SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS, SerializationFeature.INDENT_OUTPUT)
            .addModule(
                new SimpleModule("heapsmith")
                    .addAbstractTypeMapping(Set.class, LinkedHashSet.class))
            .addModule(new SealedTypes())
            .build();
  }

  @Override
  public byte[] encode(Object value, Type type) {
    return mapper.writerFor(mapper.constructType(type)).writeValueAsBytes(value);
  }

  @Override
  public Object decode(byte[] bytes, Type type) {
    return readers.computeIfAbsent(type, this::readerFor).readValue(bytes);
  }

  private ObjectReader readerFor(Type type) {
    return mapper.readerFor(mapper.constructType(type));
  }
}
