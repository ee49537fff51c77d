package dev.heapsmith.spi;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.Sizes;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A configuration key, with its default and the way that its value is read.
 *
 * @param key in lower case, with no dots
 * @param defaultValue as a user would write it; empty if the option is required
 * @param description one line for listings
 * @param parser see {@link #of}
 * @param isFixed whether the value stays for a heap's life
 * @param <T> the type of the value
 */
public record Option<T>(
    String key,
    Optional<String> defaultValue,
    String description,
    Function<String, T> parser,
    boolean isFixed) {
  private static final Pattern DURATION = Pattern.compile("(\\d{1,9}(?:\\.\\d{1,9})?)\\h*([a-z]+)");

  /**
   * Declares an option.
   *
   * @param key in lower case, with no dots
   * @param defaultValue as a user would write it, or null if the option is required
   * @param parser throws {@link IllegalArgumentException}, saying what is valid, for a bad value
   */
  public static <T> Option<T> of(
      String key, @Nullable String defaultValue, String description, Function<String, T> parser) {
    return new Option<>(
        key.replace('_', '-'), Optional.ofNullable(defaultValue), description, parser, false);
  }

  /** Declares an option that is {@code true} or {@code false}. */
  public static Option<Boolean> flag(String key, boolean defaultValue, String description) {
    List<Boolean> values = List.of(true, false);
    return of(key, String.valueOf(defaultValue), description, text -> oneOf(values, text));
  }

  /** Declares a choice among an enum's constants, {@code TOP_DOWN} being {@code top-down}. */
  public static <E extends Enum<E>> Option<E> choice(
      String key, E defaultValue, String description) {
    List<E> values = List.of(defaultValue.getDeclaringClass().getEnumConstants());
    return of(key, spelling(defaultValue), description, text -> oneOf(values, text));
  }

  /** Declares a number of bytes in a range, written as {@link Sizes#parse} reads it. */
  public static Option<Long> size(
      String key, @Nullable String defaultValue, long min, long max, String description) {
    return of(key, defaultValue, description, text -> within(Sizes.parse(text), min, max));
  }

  /** Declares a whole number from 0 to {@code max}. */
  public static Option<Long> count(String key, long defaultValue, long max, String description) {
    return of(key, String.valueOf(defaultValue), description, text -> within(whole(text), 0, max));
  }

  /**
   * Declares a time such as {@code 250ms} or {@code 5min}; {@code never} is {@link
   * HeapConfig#NEVER}.
   */
  public static Option<Duration> duration(String key, String defaultValue, String description) {
    return of(key, defaultValue, description, Option::parseDuration);
  }

  /** Returns this option as one that {@code reconfigure} refuses to change. */
  public Option<T> fixed() {
    return new Option<>(key, defaultValue, description, parser, true);
  }

  /**
   * Reads a value.
   *
   * @param origin where the text was written, for the error
   * @throws HeapConfigException if it is not valid
   */
  public T parse(String text, String origin) {
    try {
      return parser.apply(text.strip());
    } catch (IllegalArgumentException e) {
      throw new HeapConfigException(
          "bad value '%s' for %s (%s): %s".formatted(text, key, origin, e.getMessage()), e);
    }
  }

  /**
   * Returns the value in a configuration, or else the default.
   *
   * @throws HeapConfigException if there is neither
   */
  public T in(HeapConfig config) {
    String heap = "heap '" + config.name() + "'";
    String text = config.option(key).or(this::defaultValue).orElse(null);
    if (text == null) {
      throw new HeapConfigException(
          "%s of type %s needs %s: %s".formatted(heap, config.type(), key, description));
    }
    return parse(text, heap);
  }

  private static <V> V oneOf(List<V> values, String text) {
    List<String> spellings = values.stream().map(Option::spelling).toList();
    int index = spellings.indexOf(spelling(text));
    if (index < 0) {
      throw new IllegalArgumentException("choose from " + String.join(", ", spellings));
    }
    return values.get(index);
  }

  private static String spelling(Object value) {
    return value.toString().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  private static long whole(String text) {
    if (!text.matches("\\d{1,18}")) {
      throw new IllegalArgumentException("write a whole number, with digits only");
    }
    return Long.parseLong(text);
  }

  private static Duration parseDuration(String text) {
    if (text.equalsIgnoreCase("never")) {
      return HeapConfig.NEVER;
    }
    Matcher time = DURATION.matcher(text.equals("0") ? "0s" : text.toLowerCase(Locale.ROOT));
    TimeUnit unit =
        switch (time.matches() ? time.group(2) : "") {
          case "ns" -> TimeUnit.NANOSECONDS;
          case "us" -> TimeUnit.MICROSECONDS;
          case "ms" -> TimeUnit.MILLISECONDS;
          case "s" -> TimeUnit.SECONDS;
          case "m", "min" -> TimeUnit.MINUTES;
          case "h" -> TimeUnit.HOURS;
          case "d" -> TimeUnit.DAYS;
          default ->
              throw new IllegalArgumentException(
                  "write a time like 250ms, 1s, 5min or 1h, or never");
        };
    double nanos = Double.parseDouble(time.group(1)) * unit.toNanos(1);
    return Duration.ofNanos(Math.min(Math.round(nanos), HeapConfig.NEVER.toNanos()));
  }

  private static long within(long value, long min, long max) {
    if (value < min || value > max) {
      throw new IllegalArgumentException(
          value < min ? "it must be at least " + min : "it must be at most " + max);
    }
    return value;
  }
}
