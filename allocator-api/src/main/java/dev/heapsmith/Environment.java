package dev.heapsmith;

import java.util.Comparator;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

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
    for (Map.Entry<String, String> entry : System.getenv().entrySet()) {
      String variable = entry.getKey();
      if (variable.startsWith(PREFIX)) {
        String words = spelling(variable.substring(PREFIX.length()));
        Setting setting = new Setting(entry.getValue(), "environment variable " + variable, false);
        propertyOf(words, heapName, knownKeys.get())
            .ifPresent(property -> settings.put("heapsmith." + property, setting));
      }
    }
    return settings;
  }

  private static Optional<String> propertyOf(String given, String heapName, Set<String> keys) {
    // Spring writes maxSize as MAXSIZE.
    String words =
        keys.stream()
            .filter(known -> given.endsWith("-" + known.replace("-", "")))
            .findAny()
            .map(known -> given.substring(0, given.lastIndexOf('-') + 1) + known)
            .orElse(given);
    // A key with no heap's name is a mistake to report, but a build may well name our own version
    // so.
    if (keys.contains(words) && !words.equals("version")) {
      return Optional.of(words);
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
      return ours.map(name -> name.toLowerCase(Locale.ROOT) + "." + rest);
    }
    // Another heap's, or not for Heapsmith at all, as a service's address that Kubernetes sets.
    return key.map(known -> words.substring(0, words.length() - known.length() - 1) + "." + known)
        .filter(other -> !other.startsWith("."));
  }

  private static String spelling(String name) {
    return name.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "-");
  }
}
