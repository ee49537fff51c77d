package dev.heapsmith;

import java.util.Comparator;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads {@code HEAPSMITH_PAGE_CACHE_MAX_SIZE} as {@code heapsmith.page-cache.max-size}. */
final class Environment {
  private static final String PREFIX = "HEAPSMITH_";

  private Environment() {}

  /**
   * Returns the variables as properties. An underscore may stand for a dot or a hyphen, so the
   * known keys decide where a name ends.
   */
  static Map<String, Setting> settings(String heapName, Supplier<Set<String>> knownKeys) {
    Map<String, Setting> settings = new HashMap<>();
    System.getenv()
        .forEach(
            (variable, value) -> {
              String property =
                  variable.startsWith(PREFIX)
                      ? propertyOf(
                          spelling(variable.substring(PREFIX.length())), heapName, knownKeys.get())
                      : null;
              if (property != null) {
                settings.put(
                    "heapsmith." + property,
                    new Setting(value, "environment variable " + variable, false));
              }
            });
    return settings;
  }

  private static @Nullable String propertyOf(String given, String heapName, Set<String> keys) {
    // Spring writes maxSize as MAXSIZE.
    String words =
        keys.stream()
            .filter(known -> given.endsWith("-" + known.replace("-", "")))
            .findAny()
            .map(known -> given.substring(0, given.lastIndexOf('-') + 1) + known)
            .orElse(given);
    if (keys.contains(words)) {
      return words;
    }
    Optional<String> ours =
        Stream.of(heapName, "default")
            .filter(name -> words.startsWith(spelling(name) + "-"))
            .findFirst();
    String rest = ours.map(name -> words.substring(spelling(name).length() + 1)).orElse("");
    Optional<String> key =
        keys.stream()
            .filter(known -> words.endsWith("-" + known))
            .max(Comparator.comparingInt(String::length));
    if (ours.isPresent() && (keys.contains(rest) || key.isEmpty())) {
      return ours.orElseThrow().toLowerCase(Locale.ROOT) + "." + rest;
    }
    // Another heap's, or not for Heapsmith at all, as a service's address that Kubernetes sets.
    return key.map(known -> words.substring(0, words.length() - known.length() - 1) + "." + known)
        .filter(other -> !other.startsWith("."))
        .orElse(null);
  }

  private static String spelling(String name) {
    return name.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "-");
  }
}
