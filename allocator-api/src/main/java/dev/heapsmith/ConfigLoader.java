package dev.heapsmith;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds one heap's settings in {@code heapsmith.properties} and all that lies over it. */
final class ConfigLoader {
  private static final String FILE_PROPERTY = "heapsmith.config";
  private static final String RESOURCE = "heapsmith.properties";
  private static final String PREFIX = "heapsmith.";
  private static final Pattern KEY = Pattern.compile("heapsmith\\.([^.]+)\\.(.+)");
  private static final int MAX_FILE_BYTES = 1 << 20;

  private static final Logger log = LoggerFactory.getLogger(Heaps.class);

  private ConfigLoader() {}

  static Map<String, Setting> settingsOf(
      String heapName, Map<String, String> given, Supplier<Set<String>> knownKeys) {
    Map<String, Setting> fromCaller = new HashMap<>();
    given.forEach(
        (key, value) -> add(fromCaller, key.strip(), value, key + " in the given properties"));
    Map<String, Setting> all = new HashMap<>(readFile());
    all.putAll(fromCaller);
    all.putAll(Environment.settings(heapName, knownKeys));
    all.putAll(readSystemProperties());
    Map<String, Setting> settings = new TreeMap<>();
    Set<String> names = new TreeSet<>();
    all.forEach(
        (property, setting) -> {
          Matcher key = KEY.matcher(property);
          if (!key.matches()) {
            throw new HeapConfigException(
                "unknown key (%s): write heapsmith.NAME.KEY or heapsmith.default.KEY, in UTF-8"
                    .formatted(setting.origin()));
          }
          names.add(key.group(1));
          if (key.group(1).equals("default")) {
            settings.putIfAbsent(
                key.group(2), new Setting(setting.value(), setting.origin(), true));
          } else if (key.group(1).equalsIgnoreCase(heapName)) {
            settings.put(key.group(2), setting);
          }
        });
    warnOfNearMiss(heapName, names);
    return settings;
  }

  private static void warnOfNearMiss(String heapName, Set<String> configured) {
    String name = heapName.toLowerCase(Locale.ROOT);
    for (String other : configured) {
      if (!configured.contains(name) && NearMisses.areClose(name, other)) {
        log.warn(
            "Nothing is configured for heap '{}', but something is for '{}': is one mistyped?",
            heapName,
            other);
      } else if (!other.equals(name)
          && !other.equals("default")
          && NearMisses.areClose("default", other)) {
        log.warn("Something is configured for a heap '{}': is that meant to be 'default'?", other);
      }
    }
  }

  private static Map<String, Setting> readSystemProperties() {
    Map<String, Setting> settings = new HashMap<>();
    for (String property : System.getProperties().stringPropertyNames()) {
      String key = property.toLowerCase(Locale.ROOT);
      String value = System.getProperty(property);
      // Others may use our prefix; but heapsmith.max-size, with no name, is meant for us.
      if (value != null
          && key.startsWith(PREFIX)
          && (KEY.matcher(key).matches()
              || CommonKeys.named(Setting.keyOf(property.substring(PREFIX.length())))
                  .isPresent())) {
        add(settings, property, value, "system property " + property);
      }
    }
    return settings;
  }

  private static Map<String, Setting> readFile() {
    String named = System.getProperty(FILE_PROPERTY);
    URL resource =
        named != null
            ? null
            : Catalog.classLoaders().reversed().stream()
                .map(loader -> loader.getResource(RESOURCE))
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
    if (named == null && resource == null) {
      return Map.of();
    }
    String file = String.valueOf(resource != null ? resource : named);
    try (InputStream in =
        resource != null ? resource.openStream() : Files.newInputStream(Path.of(file))) {
      byte[] bytes = in.readNBytes(MAX_FILE_BYTES + 1);
      if (bytes.length > MAX_FILE_BYTES) {
        throw new IOException("it is over the limit of " + Sizes.format(MAX_FILE_BYTES));
      }
      return parse(new String(bytes, UTF_8).replace("\uFEFF", ""), file);
    } catch (HeapConfigException e) {
      throw e;
    } catch (IOException | IllegalArgumentException e) {
      throw new HeapConfigException("cannot read the configuration file " + file + ": " + e, e);
    }
  }

  private static Map<String, Setting> parse(String text, String file) throws IOException {
    Map<String, Setting> settings = new HashMap<>();
    new Properties() {
      // Properties itself would let a repeated key hide the first without a word.
      @Override
      public synchronized @Nullable Object put(Object key, Object value) {
        add(settings, key.toString(), value.toString(), key + " in " + file);
        return null;
      }
    }.load(new StringReader(text));
    return settings;
  }

  private static void add(Map<String, Setting> settings, String key, String value, String origin) {
    Setting setting = new Setting(value, origin, false);
    int name = key.lastIndexOf('.') + 1;
    Setting earlier =
        settings.put(
            key.substring(0, name).toLowerCase(Locale.ROOT) + Setting.keyOf(key.substring(name)),
            setting);
    if (earlier != null && !earlier.value().equals(setting.value())) {
      throw new HeapConfigException(
          "%s is set twice, to '%s' and to '%s'"
              .formatted(origin, earlier.value(), setting.value()));
    }
  }
}
