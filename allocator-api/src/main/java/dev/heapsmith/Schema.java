package dev.heapsmith;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.spi.HeapDecorator;
import dev.heapsmith.spi.Option;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** The keys that one heap takes: every heap's, its strategy's and the decorators'. */
final class Schema {
  private final Map<String, Option<?>> options = new TreeMap<>();

  Schema(List<Option<?>> strategyOptions, List<HeapDecorator> decorators) {
    CommonKeys.ALL.forEach(this::add);
    strategyOptions.forEach(this::add);
    decorators.forEach(decorator -> decorator.options().forEach(option -> add(option.fixed())));
  }

  private void add(Option<?> option) {
    options.put(option.key(), option);
  }

  boolean has(String key) {
    return options.containsKey(key);
  }

  Set<String> keys() {
    return options.keySet();
  }

  /** Tells whether a key has another value than its default. */
  boolean isSet(String key, HeapConfig config) {
    return config.option(key).isPresent()
        && differ(
            requireNonNull(options.get(key)), config, HeapConfig.builder(config.name()).build());
  }

  void check(HeapConfig config) {
    String advice = "a " + config.type() + " heap takes " + String.join(", ", keys());
    config.settings().forEach((key, setting) -> check(key, setting, advice));
  }

  /** Checks one setting. The advice goes into the error for an unknown key. */
  void check(String key, Setting setting, String advice) {
    Option<?> option = options.get(key);
    if (option == null) {

      throw new HeapConfigException(
          "unknown key '%s' (%s): %s%s"
              .formatted(key, setting.origin(), advice, ShippedJars.hintFor(key)));
    }
    option.parse(setting.value(), setting.origin());
  }

  void checkChange(HeapConfig before, HeapConfig after) {
    for (Option<?> option : options.values()) {
      if (option.isFixed() && differ(option, before, after)) {
        throw new HeapConfigException(
            "heap '%s' cannot change %s while it lives".formatted(before.name(), option.key()));
      }
    }
    check(after);
  }

  private static boolean differ(Option<?> option, HeapConfig one, HeapConfig other) {
    return !option.in(one).equals(option.in(other));
  }
}
